"""What a person can ask for."""

import fcntl
import shutil
from concurrent.futures import ThreadPoolExecutor

from tests.support.controller import application
from tests.support.manifests import NOWHERE, container, idle, service, stack
from tests.support.waiting import eventually


def user(swarm, name):
    return container(swarm.services(name)["web"])["User"]


def test_a_sync_of_a_revision_deploys_exactly_that_commit(controller, swarm, repository, name):
    reviewed = repository.commit({"stack.yml": stack(web=idle(user="1"))})
    elsewhere = repository.commit({"stack.yml": stack(web=idle(user="666"))}, branch="unreviewed")
    newest = repository.commit({"stack.yml": stack(web=idle(user="2"))})
    controller.declare(application(name, repository, policy={"automated": False}))

    assert controller.do(name, "sync", revision=elsewhere)["state"] == "failed"
    done = controller.do(name, "sync", revision=reviewed[:10])
    assert (done["state"], done["revision"], user(swarm, name)) == ("succeeded", reviewed, "1")
    controller.until(name, sync="out-of-sync", health="healthy", revision=newest)


def test_an_automated_application_takes_an_older_commit_only_while_suspended(
    controller, swarm, repository, name, deploy
):
    older = deploy(stack(web=idle(user="1")))["sync"]["revision"]
    deploy(stack(web=idle(user="2")))
    assert "suspend it first" in controller.do(name, "sync", revision=older)["error"]

    controller.do(name, "suspend")
    assert controller.do(name, "sync", revision=older)["state"] == "succeeded"
    assert (controller.refresh(name)["suspended"], user(swarm, name)) == (True, "1")
    controller.do(name, "resume")
    controller.settled(name)
    assert user(swarm, name) == "2"


def test_a_suspension_survives_the_loss_of_the_database_and_a_rename(own_controller, swarm, repository, name):
    controller = own_controller
    repository.commit({"stack.yml": stack(web=idle(user="1"))})
    keys = {"driftDetection": "live", "compose": {"release": name}}
    controller.declare(application("before", repository, **keys))
    controller.start().settled("before")
    assert controller.do("before", "suspend")["state"] == "succeeded"
    repository.commit({"stack.yml": stack(web=idle(user="2"))})
    written = swarm.versions(name)

    controller.stop()
    shutil.rmtree(controller.data)
    controller.start().declare(application("after", repository, **keys), without=["before"])
    status = controller.refresh("after")
    assert (status["suspended"], status["sync"]["state"], swarm.versions(name)) == (True, "out-of-sync", written)

    controller.do("after", "resume")
    controller.settled("after")
    assert user(swarm, name) == "2"


def test_a_rollback_suspends_and_deploys_the_recorded_commit_with_its_settings(controller, swarm, name, deploy):
    assert deploy(stack(web=idle(user="${WHO}")), compose={"env": {"WHO": "1"}})
    first = controller.settled(name)["sync"]["revision"]
    assert "no earlier successful deploy" in controller.do(name, "rollback")["error"]
    assert "suspended" not in controller.status(name)
    for who in "23":
        deploy(stack(web=idle(user="${WHO}", hostname=f"v{who}")), compose={"env": {"WHO": who}})
        controller.settled(name)

    assert controller.do(name, "rollback")["state"] == "succeeded"
    assert (controller.refresh(name)["suspended"], user(swarm, name)) == (True, "2")
    assert controller.do(name, "rollback", number=1)["revision"] == first
    assert (user(swarm, name), container(swarm.services(name)["web"]).get("Hostname")) == ("1", None)
    newest = controller.revisions(name)[0]
    assert (newest["revision"], newest["commit"], newest["actor"]) == (5, first, "admin")


def test_a_rollback_is_held_to_todays_allow(controller, swarm, name, deploy):
    deploy(stack(web=idle(volumes=["/etc:/host"])), allow={"hostPaths": ["/etc"]})
    controller.settled(name)
    deploy(stack(web=idle()), allow={})
    controller.settled(name)
    assert "hostPaths" in controller.do(name, "rollback")["error"]
    assert "Mounts" not in container(swarm.services(name)["web"])


def test_a_restart_replaces_the_tasks_and_is_no_drift(controller, swarm, name, deploy):
    deploy(stack(web=service()), driftDetection="live")
    controller.settled(name)
    before = swarm.running(name)
    assert controller.do(name, "services/web/restart")["state"] == "succeeded"
    after = swarm.running(name)
    assert len(after) == 1
    assert after != before

    deploy(stack(web=service(deploy={"labels": {"a": "1"}})))
    assert controller.settled(name)["drift"]["state"] == "none"
    assert swarm.running(name) == after
    assert "live-drift-detected" not in controller.events(name)


def test_an_application_is_fetched_on_its_own_interval(controller, swarm, repository, name, deploy):
    deploy(stack(web=idle(user="1")), policy={"interval": "10s"})
    repository.commit({"stack.yml": stack(web=idle(user="2"))})
    eventually(lambda: user(swarm, name) == "2", timeout=30)


def test_a_sync_under_a_new_name_keeps_the_suspension(controller, swarm, repository, name):
    older = repository.commit({"stack.yml": stack(web=idle(user="1"))})
    repository.commit({"stack.yml": stack(web=idle(user="2"))})
    controller.declare(application(name, repository))
    controller.settled(name)
    controller.do(name, "suspend")
    controller.declare(application(f"{name}-new", repository, compose={"release": name}), without=[name])
    controller.do(f"{name}-new", "sync", revision=older)
    assert (controller.refresh(f"{name}-new").get("suspended"), user(swarm, name)) == (True, "1")


def test_declaring_anothers_release_gives_no_right_to_resume_it(controller, repository, name, deploy):
    chart = {"c/Chart.yaml": "name: c\nversion: 1.0.0", "c/templates/stack.yaml": stack(web=idle())}
    deploy(stack(web=idle()), chart | {"r.yaml": f"releases: [{{name: {name}, chart: ./c}}]"})
    controller.do(name, "suspend")
    controller.declare(application(f"{name}-rival", repository, source={"releaseFile": "r.yaml"}))
    controller.refresh(f"{name}-rival")
    controller.do(f"{name}-rival", "resume")
    assert controller.refresh(name)["suspended"]


def test_a_rollback_passes_over_a_revision_that_never_came_up(controller, swarm, name, deploy):
    deploy(stack(web=idle(user="1")))
    controller.settled(name)
    for stuck in "23":
        deploy(stack(web=service(user=stuck, deploy=NOWHERE)))
    assert (controller.do(name, "rollback")["state"], user(swarm, name)) == ("succeeded", "1")


def test_a_rollback_leaves_an_image_that_someone_else_owns(controller, swarm, name, deploy):
    ours, theirs = f"tiny:1@sha256:{'a' * 64}", f"tiny:2@sha256:{'b' * 64}"
    deploy(stack(web=idle(image=ours, user="1")), ignoreDifferences=[{"fields": ["image"]}])
    swarm.docker("service", "update", "-d", "--no-resolve-image", "--image", theirs, f"{name}_web")
    deploy(stack(web=idle(image=ours, user="2")))
    controller.settled(name)
    assert (controller.do(name, "rollback")["state"], user(swarm, name)) == ("succeeded", "1")
    assert container(swarm.services(name)["web"])["Image"] == theirs


def test_syncs_that_arrive_together_all_get_their_fetch(controller, repository, name):
    repository.commit({"stack.yml": stack(web=idle())})
    names = [f"{name}-{number}" for number in range(12)]
    controller.declare(*(application(each, repository, policy={"automated": False}) for each in names))
    with ThreadPoolExecutor(len(names)) as pool:
        assert {done["state"] for done in pool.map(lambda each: controller.do(each, "sync"), names)} == {"succeeded"}


def test_a_sync_of_a_reviewed_plan_fails_if_the_entry_changes_while_it_waits(own_controller, swarm, repository, name):
    repository.commit({"stack.yml": stack(web=idle(user="${WHO}"))})

    def entry(who):
        return application(name, repository, compose={"env": {"WHO": who}}, policy={"automated": False})

    own_controller.declare(entry("reviewed"))
    own_controller.start()
    eventually(lambda: own_controller.get("applications")["applications"])
    own_controller.until(name, sync="out-of-sync")
    (lock,) = (own_controller.data / "mirrors").glob("*.lock")
    with lock.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        waiting = own_controller.ask(name, "sync", entry=own_controller.diff(name)["entry"])
        own_controller.declare(entry("unseen"))
    assert "has changed since that plan" in own_controller.outcome(name, waiting)["error"]
    assert swarm.versions(name) == {}
