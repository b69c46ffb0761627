"""Barriers, and the truth about how a rollout ended."""

import shutil
import signal

import pytest

from tests.support.controller import application
from tests.support.manifests import NOWHERE, container, guarded, idle, job, service, stack
from tests.support.waiting import eventually

AFTER_MIGRATION = {"migrate": {"condition": "service_completed_successfully"}}


def last_sync(status):
    return status["sync"].get("lastSync", {})


def failure(controller, name):
    return last_sync(controller.until(name, lambda status: last_sync(status).get("error")))["error"]


def test_a_failed_migration_holds_its_dependants_until_a_commit_fixes_it(own_controller, swarm, repository, name):
    controller = own_controller
    repository.commit({"stack.yml": stack(migrate=job("exit 3"), web=idle(depends_on=AFTER_MIGRATION))})
    controller.declare(application(name, repository))
    controller.start()
    assert failure(controller, name) == f"{name}_migrate: failed with no retry left: task: non-zero exit (3)"

    controller.refresh(name)
    controller.stop(signal.SIGKILL)
    shutil.rmtree(controller.data)
    controller.start()
    eventually(lambda: controller.get("applications")["applications"])
    assert f"waiting for {name}_migrate" in controller.refresh(name)["held"]
    assert controller.do(name, "sync")["state"] == "failed"
    assert list(swarm.services(name)) == ["migrate"]
    assert len(swarm.api.tasks(filters={"service": f"{name}_migrate"})) == 1

    repository.commit({"stack.yml": stack(migrate=job("true"), web=idle(depends_on=AFTER_MIGRATION))})
    controller.refresh(name)
    controller.settled(name)
    assert [each["status"] for each in controller.revisions(name)] == ["deployed", "failed"]


@pytest.mark.parametrize("lose_data", [False, True])
def test_an_interrupted_sync_resumes_at_its_own_commit(own_controller, swarm, repository, name, tmp_path, lose_data):
    controller = own_controller
    migrate = job("until [ -e /gate/open ]; do sleep 0.2; done", volumes=[f"{tmp_path}:/gate"])
    reviewed = repository.commit({"stack.yml": stack(migrate=migrate, web=idle(depends_on=AFTER_MIGRATION))})
    controller.declare(application(name, repository, policy={"automated": False}, allow={"hostPaths": [str(tmp_path)]}))
    controller.start().until(name, sync="out-of-sync")
    controller.outcome(name, controller.ask(name, "sync"), states=["applying"])
    eventually(lambda: swarm.running(name))

    controller.stop(signal.SIGKILL)
    if lose_data:
        shutil.rmtree(controller.data)
    newer = repository.commit({"stack.yml": stack(migrate=migrate, web=idle(image="tiny:2"))})
    (tmp_path / "open").touch()
    controller.start()
    eventually(lambda: controller.get("applications")["applications"])
    status = controller.until(name, lambda status: last_sync(status).get("succeeded"), revision=newer)
    assert (status["sync"]["state"], last_sync(status)["revision"]) == ("out-of-sync", reviewed)
    assert container(swarm.services(name)["web"])["Image"] == "tiny:1"
    assert len(swarm.records(name)) == 1


def test_sequential_services_go_one_at_a_time_after_the_rest(controller, swarm, name, deploy):
    def sequential():
        return job("sleep 1") | {"deploy": job("")["deploy"] | {"labels": {"com.swarmcli.rollout": "sequential"}}}

    deploy(stack(a=sequential(), b=sequential(), z=job("sleep 1"), loose=idle(depends_on=["b"])))
    controller.settled(name)
    services = swarm.services(name)
    ended = {key: swarm.api.tasks(filters={"service": services[key]["ID"]})[0]["UpdatedAt"] for key in "zab"}
    assert services["loose"]["CreatedAt"] < ended["z"] < services["a"]["CreatedAt"]
    assert ended["a"] < services["b"]["CreatedAt"]


def test_a_one_shot_completes_once_and_a_failing_one_fails_at_once(controller, swarm, name, deploy):
    once = service(command=["true"], deploy={"restart_policy": {"condition": "on-failure"}})
    deploy(stack(once=once), driftDetection="live")
    assert controller.settled(name)["releases"][0]["services"][0]["completed"] == 1
    deploy(stack(once=once, other=idle()))
    controller.settled(name)
    assert len(swarm.api.tasks(filters={"service": f"{name}_once"})) == 1

    deploy(stack(once=once | {"command": ["sh", "-c", "true"]}, other=idle()))
    assert last_sync(controller.settled(name))["succeeded"]
    deploy(stack(once=service(command=["false"], deploy={"restart_policy": {"condition": "none"}}), other=idle()))
    assert "non-zero exit (1)" in failure(controller, name)
    controller.until(name, health="degraded")


@pytest.mark.parametrize("mode", ["manifest", "live"])
def test_a_spec_that_swarm_rolled_back_is_reported_and_never_pushed_again(controller, swarm, name, deploy, mode):
    good, bad = stack(web=guarded(), other=idle()), stack(web=guarded(command=["false"]), other=idle())
    deploy(good, driftDetection=mode)
    controller.settled(name)
    deploy(bad)
    assert failure(controller, name) == f"{name}_web: Swarm rolled the update back: task: non-zero exit (1)"
    status = controller.until(name, sync="out-of-sync", health="degraded")
    assert [each["reason"] for each in status["releases"][0]["drift"]["services"]] == ["rolled-back"]
    version = swarm.services(name)["web"]["Version"]

    assert controller.do(name, "sync")["state"] == "failed"
    deploy(stack(web=guarded(command=["false"]), other=idle(user="1")))
    assert container(swarm.services(name)["other"])["User"] == "1"
    if mode == "live":
        swarm.docker("service", "update", "-d", "--user", "2", f"{name}_other")
        eventually(lambda: container(swarm.services(name)["other"])["User"] == "1")
    assert swarm.services(name)["web"]["Version"] == version

    assert "rolled the update back" in controller.do(name, "sync", retry=True)["error"]
    controller.until(name, health="degraded")
    assert swarm.services(name)["web"]["Version"] != version
    version = swarm.services(name)["web"]["Version"]
    deploy(good)
    controller.settled(name)
    assert swarm.services(name)["web"]["Version"] == version
    assert controller.events(name).count("health-recovered") == 1


def test_an_unschedulable_service_fails_on_time_with_the_reason_and_holds_nobody(controller, repository, name, deploy):
    repository.commit({"other.yml": stack(web=idle())})
    controller.declare(application(f"{name}-other", repository, files=["other.yml"]))
    deploy(stack(web=service(deploy=NOWHERE)), policy={"wait": True, "timeout": "3s"})
    controller.settled(f"{name}-other")
    error = failure(controller, name)
    assert error.startswith(f"timed out after 3s: {name}_web: ")
    assert "no suitable node (scheduling constraints not satisfied" in error
    assert "no suitable node" in controller.until(name, health="degraded")["health"]["message"]
    assert "sync-succeeded" not in controller.events(name)

    deploy(stack(web=service()))
    assert last_sync(controller.settled(name))["succeeded"]


def test_a_start_first_update_that_cannot_get_its_host_port_is_not_done(controller, swarm, name, deploy):
    web = service(
        ports=[{"target": 80, "published": 19001, "mode": "host"}], deploy={"update_config": {"order": "start-first"}}
    )
    deploy(stack(web=web), policy={"automated": False, "timeout": "12s"})
    assert controller.do(name, "sync")["state"] == "succeeded"
    deploy(stack(web=web | {"image": "tiny:2"}))
    done = controller.cli("app", "sync", name, "--wait")
    assert done.returncode == 1
    assert "host-mode port already in use" in done.stdout + done.stderr
    assert not last_sync(controller.status(name))["succeeded"]


def test_a_crash_loop_is_degraded_even_while_a_task_is_up(controller, name, deploy):
    deploy(stack(web=service(command=["sh", "-c", "sleep 2; exit 7"], deploy={"restart_policy": {"delay": "100ms"}})))
    assert "tasks keep failing: task: non-zero exit (7)" in failure(controller, name)
    controller.until(name, lambda status: status["releases"][0]["services"][0]["running"] == 1, health="degraded")


def test_retry_runs_a_failed_job_again(controller, name, deploy, tmp_path):
    text = stack(migrate=job("test -e /gate/open", volumes=[f"{tmp_path}:/gate"]), web=idle(depends_on=AFTER_MIGRATION))
    deploy(text, allow={"hostPaths": [str(tmp_path)]})
    failure(controller, name)
    (tmp_path / "open").touch()
    assert controller.do(name, "sync", retry=True)["state"] == "succeeded"
    controller.settled(name)
    assert [each["status"] for each in controller.revisions(name)] == ["deployed"]


def test_an_application_waits_for_those_it_depends_on_unless_a_person_syncs(controller, swarm, repository, name):
    repository.commit({"stack.yml": stack(web=idle())})
    database = application(f"{name}-db", repository, policy={"automated": False})
    dependants = [application(each, repository, dependsOn=[database["name"]]) for each in (name, f"{name}-asked")]
    controller.declare(database, *dependants)
    assert controller.refresh(name)["held"] == f"waiting for {name}-db to be synced and healthy"
    assert controller.do(f"{name}-asked", "sync")["state"] == "succeeded"
    assert swarm.versions(name) == {}

    controller.do(f"{name}-db", "sync")
    controller.settled(name)


def test_a_stack_that_is_removed_comes_back_at_once(controller, swarm, name, deploy):
    deploy(stack(web=service(stop_grace_period="3s")))
    controller.settled(name)
    swarm.docker("stack", "rm", name)
    assert "error" not in controller.do(name, "sync")
    assert len(swarm.running(name)) == 1


def test_a_hand_edit_does_not_turn_a_stuck_rollout_into_a_success(controller, swarm, name, deploy):
    deploy(stack(web=service(deploy=NOWHERE)), policy={"automated": False, "timeout": "4s"}, driftDetection="live")
    operation = controller.ask(name, "sync")
    controller.until(name, lambda status: "no suitable node" in status["health"].get("message", ""))
    swarm.docker("service", "update", "-d", "--label-add", "by=hand", f"{name}_web")
    assert "no suitable node" in controller.outcome(name, operation)["error"]
    assert "by" in swarm.services(name)["web"]["Spec"]["Labels"]


def test_a_revert_by_hand_does_not_turn_a_stuck_rollout_into_a_success(controller, swarm, name, deploy):
    deploy(stack(web=service(user="1")), policy={"automated": False, "timeout": "15s"})
    assert controller.do(name, "sync")["state"] == "succeeded"
    deploy(stack(web=service(user="2", deploy=NOWHERE)))
    operation = controller.ask(name, "sync")
    controller.until(name, lambda status: "no suitable node" in status["health"].get("message", ""))
    undo = ("--user", "1", "--constraint-rm", *NOWHERE["placement"]["constraints"])
    swarm.docker("service", "update", "-d", *undo, f"{name}_web")
    outcome = controller.outcome(name, operation)["state"]
    record = swarm.records(name)[-1]["Spec"]["Labels"]["com.swarmcli.status"]
    assert (container(swarm.services(name)["web"])["User"], outcome, record) == ("1", "failed", "failed")
    controller.ask(name, "sync", retry=True)
    eventually(lambda: container(swarm.services(name)["web"])["User"] == "2")


def test_a_rejected_spec_is_not_pushed_again_when_a_sibling_gets_a_secret(controller, swarm, name, deploy):
    deploy(stack(web=guarded(), other=idle()))
    controller.settled(name)
    bad = guarded(command=["false"])
    deploy(stack(web=bad, other=idle()))
    eventually(lambda: "sync-failed" in controller.events(name))
    started = eventually(
        lambda: (found := swarm.services(name)["web"]["UpdateStatus"])["State"] == "rollback_completed" and found
    )
    top = {"secrets": {"key": {"file": "key.txt"}}}
    deploy(stack(top, web=bad, other=idle(secrets=["key"])), {"key.txt": "a-long-password"})
    eventually(lambda: controller.events(name).count("sync-failed") == 2)
    assert swarm.services(name)["web"]["UpdateStatus"]["StartedAt"] == started["StartedAt"]


def test_a_dependant_waits_when_one_app_set_changes_both_entries(controller, swarm, repository, name):
    placed = {"placement": {"constraints": ["node.role == ${ROLE}"]}}
    repository.commit({"db.yml": stack(db=service(deploy=placed)), "stack.yml": stack(web=idle(user="${WHO}"))})

    def declare(role, who):
        controller.declare(
            application(f"{name}-db", repository, files=["db.yml"], compose={"env": {"ROLE": role}}),
            application(name, repository, compose={"env": {"WHO": who}}, dependsOn=[f"{name}-db"]),
        )

    declare("manager", "1")
    controller.settled(name)
    declare("worker", "2")
    controller.until(f"{name}-db", lambda status: "no suitable node" in status["health"].get("message", ""))
    controller.refresh(name)
    assert container(swarm.services(name)["web"])["User"] == "1"
    declare("manager", "2")
    eventually(lambda: container(swarm.services(name)["web"])["User"] == "2")
