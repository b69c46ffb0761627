"""Only what is provably ours is deleted, and only when nothing is in doubt."""

import shutil
import signal
import time

import pytest
import yaml

from devtools.proxy import Proxy
from tests.support.controller import application
from tests.support.git import Repository
from tests.support.manifests import NOWHERE, idle, service, stack
from tests.support.waiting import eventually

NAMESPACE = "com.docker.stack.namespace"
EVERYTHING = {"prune": True, "pruneVolumes": True, "pruneResources": True}
WITH_DATA = stack({"volumes": {"data": None}}, web=service(volumes=["data:/data"]))


def volumes(swarm, prefix):
    return sorted(each["Name"] for each in swarm.api.volumes()["Volumes"] or () if each["Name"].startswith(prefix))


def releases(*names):
    return yaml.safe_dump({"releases": [{"name": name, "chart": "./chart"} for name in names]})


def chart(text):
    return {"chart/Chart.yaml": "name: chart\nversion: 1.0.0", "chart/templates/stack.yaml": text}


def app_set(controller):
    return controller.get("status")["appSet"]


@pytest.fixture
def pruning(own_controller, repository, name):
    """A controller with every prune switch on, and one application that stays."""
    repository.commit({"stays.yml": stack(web=idle()), "stack.yml": WITH_DATA})
    own_controller.flags += ["--prune", "--prune-volumes"]
    own_controller.declare(application(f"{name}-stays", repository, files=["stays.yml"]))
    return own_controller


def test_what_a_release_stops_declaring_is_shown_first_and_deleted_only_with_the_switch(
    controller, swarm, name, deploy
):
    top = {
        "configs": {"c": {"content": "c"}},
        "secrets": {"s": {"file": "s"}},
        "networks": {"n": None},
        "volumes": {"data": None},
    }
    old = service(configs=["c"], secrets=["s"], networks=["n"], volumes=["data:/data"])
    deploy(stack(top, web=idle(), old=old), {"s": "s"})
    controller.settled(name)
    swarm.api.create_config(f"{name}_stranger", b"x", labels={NAMESPACE: name})

    def leftovers():
        return {(each["kind"], each["state"], each["delete"]) for each in controller.diff(name)["leftovers"]}

    deploy(stack(web=idle()))
    controller.settled(name)
    kinds, stranger = ("service", "network", "config", "secret"), ("config", "unmanaged", False)
    assert leftovers() == {stranger, *((kind, "orphaned", False) for kind in kinds)}
    assert deploy(stack(web=idle()), policy=EVERYTHING | {"automated": False})["sync"]["state"] == "out-of-sync"
    assert leftovers() == {stranger, *((kind, "orphaned", True) for kind in kinds)}
    assert "old" in swarm.services(name)

    assert controller.do(name, "sync")["state"] == "succeeded"
    assert (leftovers(), controller.status(name)["sync"]["state"]) == ({stranger}, "synced")
    assert (list(swarm.services(name)), swarm.secrets(name), volumes(swarm, name)) == (["web"], [], [f"{name}_data"])


def test_what_a_rollback_would_need_is_kept(controller, swarm, name, deploy):
    deploy(stack({"configs": {"c": {"content": "c"}}}, web=idle(configs=["c"])), policy=EVERYTHING | {"historyMax": 1})
    deploy(stack(web=idle()))
    controller.settled(name)
    assert (len(swarm.configs(name)), len(swarm.records(name))) == (1, 2)

    deploy(stack(web=idle(user="1")))
    eventually(lambda: (swarm.configs(name), len(swarm.records(name))) == ([], 1))


def test_nothing_is_pruned_after_a_failed_rollout(controller, swarm, name, deploy):
    deploy(stack(old=idle()), policy=EVERYTHING | {"wait": True})
    deploy(stack(new=service(command=["false"], deploy={"restart_policy": {"condition": "none"}})))
    controller.until(name, health="degraded")
    controller.refresh(name)
    assert sorted(swarm.services(name)) == ["new", "old"]


def test_a_renamed_service_that_keeps_its_port_replaces_the_old_one(controller, swarm, name, deploy):
    deploy(stack(old=idle(ports=["19200:80"])), policy={"pruneResources": True})
    deploy(stack(new=idle(ports=["19200:80"])))
    controller.settled(name)
    assert list(swarm.services(name)) == ["new"]
    assert "sync-failed" not in controller.events(name)


def test_with_prune_first_the_old_release_has_stopped_before_the_new_one_starts(controller, swarm, name, deploy):
    text, policy = stack(web=service(stop_grace_period="3s")), {"prune": True, "pruneFirst": True}
    deploy(text, policy=policy)
    controller.settled(name)
    deploy(text, policy=policy, compose={"release": f"{name}-new"})
    eventually(lambda: swarm.services(f"{name}-new"))
    assert (swarm.running(name), swarm.services(name)) == (set(), {})


def test_a_network_that_stays_in_use_is_given_up_with_a_warning(controller, swarm, name, deploy):
    deploy(stack({"networks": {"n": {"attachable": True}}}, web=idle(), old=idle(networks=["n"])), policy=EVERYTHING)
    controller.settled(name)
    visitor = swarm.docker("run", "-d", "--stop-timeout", "0", "--network", f"{name}_n", "tiny:1").stdout.strip()
    deploy(stack(web=idle()))
    status = controller.until(name, lambda status: "prune-failed" in controller.events(name), sync="synced")
    assert any(f"network {name}_n could not be deleted" in each for each in status["warnings"])

    swarm.docker("rm", "-f", visitor)
    controller.do(name, "sync")
    eventually(lambda: [each["Name"] for each in swarm.networks(name)] == [f"{name}_default"])


def test_a_departed_application_goes_with_its_volumes_but_without_a_strangers_objects(pruning, swarm, repository, name):
    pruning.declare(application(name, repository))
    pruning.start().settled(name)
    label = f"{NAMESPACE}={name}"
    swarm.docker("service", "create", "-d", "--name", f"{name}_x", "--replicas", "0", "--label", label, "tiny:1")
    swarm.api.create_volume(f"{name}_theirs", labels={NAMESPACE: name})
    swarm.api.create_secret(f"{name}_theirs", b"x", labels={NAMESPACE: name})

    pruning.declare(without=[name])
    eventually(lambda: app_set(pruning).get("pruned") == [name])
    assert (list(swarm.services(name)), volumes(swarm, name)) == (["x"], [f"{name}_theirs"])
    assert (len(swarm.secrets(name)), swarm.networks(name), swarm.records(name)) == (1, [], [])


def test_a_renamed_application_keeps_its_stack_tasks_and_volumes(pruning, swarm, repository, name):
    keys = {"compose": {"release": name}, "policy": EVERYTHING}
    pruning.declare(application("before", repository, **keys))
    pruning.start().settled("before")
    tasks = swarm.running(name)

    pruning.declare(application("after", repository, **keys), without=["before"])
    pruning.settled("after")
    assert [each["owner"] for each in pruning.revisions("after")] == [
        f"cd/{name}/{each}:release/{name}" for each in ("after", "before")
    ]
    assert (swarm.running(name), volumes(swarm, name)) == (tasks, [f"{name}_data"])
    assert not app_set(pruning).get("orphaned")


def test_a_renamed_release_keeps_the_volume_that_its_manifest_still_names(controller, swarm, name, deploy):
    deploy(WITH_DATA, policy=EVERYTHING)
    controller.settled(name)
    text = stack({"volumes": {"data": {"name": f"{name}_data"}}}, web=idle(volumes=["data:/data"]))
    deploy(text, policy=EVERYTHING, compose={"release": f"{name}-new"}, allow={"volumes": [f"{name}_data"]})
    eventually(lambda: swarm.versions(name) == {})
    assert volumes(swarm, name) == [f"{name}_data"]


def test_a_release_that_moves_to_an_application_on_another_repository_is_not_deleted(
    controller, swarm, repository, name, tmp_path
):
    other = Repository(tmp_path / "other")
    repository.commit(chart(WITH_DATA) | {"r.yaml": releases(f"{name}-a", f"{name}-moved")})
    other.commit(chart(WITH_DATA) | {"r.yaml": releases(f"{name}-b")})
    keys = {"source": {"releaseFile": "r.yaml"}, "policy": EVERYTHING}
    controller.declare(application(f"{name}-a", repository, **keys), application(f"{name}-b", other, **keys))
    controller.settled(f"{name}-a")
    tasks = swarm.running(f"{name}-moved")

    other.commit({"r.yaml": releases(f"{name}-b", f"{name}-moved")})
    repository.commit({"r.yaml": releases(f"{name}-a")})
    controller.refresh(f"{name}-a")
    eventually(lambda: len(swarm.records(f"{name}-moved")) == 2)
    controller.settled(f"{name}-a")
    controller.settled(f"{name}-b")
    assert swarm.running(f"{name}-moved") == tasks


def test_going_back_to_an_older_commit_deletes_no_release(controller, swarm, repository, name):
    older = repository.commit(chart(stack(web=idle())) | {"r.yaml": releases(f"{name}-a")})
    repository.commit({"r.yaml": releases(f"{name}-a", f"{name}-b")})
    controller.declare(application(name, repository, source={"releaseFile": "r.yaml"}, policy=EVERYTHING))
    controller.settled(name)

    controller.do(name, "suspend")
    assert controller.do(name, "sync", revision=older)["state"] == "succeeded"
    controller.do(name, "resume")
    repository.git("reset", "--hard", older)
    assert any("older commit never deletes" in each for each in controller.refresh(name)["warnings"])
    assert list(swarm.services(f"{name}-b")) == ["web"]


def test_an_empty_truncated_or_invalid_app_set_and_a_silent_application_hold_the_prune(
    pruning, swarm, repository, name
):
    pruning.declare(application(name, repository))
    pruning.start().settled(name)
    written, whole = swarm.versions(name), pruning.app_set.read_text()

    for text in ("", whole[: whole.index("source:")], "applications: 7"):
        pruning.write_app_set(text)
        eventually(lambda: app_set(pruning)["stale"])
        pruning.declare()
    stays = pruning.applications[f"{name}-stays"]
    pruning.declare(without=list(pruning.applications))
    eventually(lambda: app_set(pruning).get("orphaned") == [name, f"{name}-stays"])
    pruning.declare(stays, application("silent", repository, source={"releaseFile": "absent.yaml"}))
    eventually(lambda: app_set(pruning).get("pruneHeldBy") == ["silent"])
    assert swarm.versions(name) == written

    pruning.declare(without=["silent"])
    eventually(lambda: swarm.versions(name) == {})


def test_a_prune_that_is_cut_short_by_a_failed_read_or_a_kill_resumes(pruning, swarm, repository, name):
    with Proxy(swarm.host) as proxy:
        pruning.environment["DOCKER_HOST"] = proxy.host
        pruning.declare(application(name, repository))
        pruning.start().settled(name)
        stays = swarm.versions(f"{name}-stays")

        proxy.cut("GET /volumes")
        pruning.declare(without=[name])
        eventually(lambda: proxy.cuts > 1)
        assert swarm.services(name)
        proxy.cut("DELETE /volumes")
        eventually(lambda: proxy.cuts)
        pruning.stop(signal.SIGKILL)
        assert (swarm.services(name), len(swarm.records(name)), volumes(swarm, name)) == ({}, 1, [f"{name}_data"])

        proxy.cut(None)
        pruning.start()
        eventually(lambda: app_set(pruning).get("pruned") == [name])
        assert (swarm.versions(name), volumes(swarm, name), swarm.versions(f"{name}-stays")) == ({}, [], stays)


def test_nothing_is_pruned_after_a_sync_that_timed_out(controller, swarm, name, deploy):
    deploy(stack(old=idle()), policy=EVERYTHING | {"wait": True, "timeout": "2s"})
    controller.settled(name)
    deploy(stack(new=service(deploy=NOWHERE)))
    eventually(lambda: "sync-failed" in controller.events(name))
    controller.refresh(name)
    assert sorted(swarm.services(name)) == ["new", "old"]


def test_a_suspension_stops_a_prune_that_has_begun(controller, swarm, name, deploy):
    old = service(stop_grace_period="4s", networks=["extra"])
    deploy(stack({"networks": {"extra": None}}, web=idle(), old=old), policy=EVERYTHING)
    controller.settled(name)
    deploy(stack(web=idle()))
    controller.do(name, "suspend")
    eventually(lambda: not swarm.running(name))
    controller.refresh(name)
    assert len(swarm.networks(name)) == 2


def test_a_slip_in_the_destination_is_no_departure(pruning, swarm, repository, name):
    pruning.declare(
        application(name, repository, files=["stays.yml"]), application(f"{name}-gone", repository, files=["stays.yml"])
    )
    pruning.start().settled(name)
    pruning.settled(f"{name}-gone")
    written = swarm.versions(name)

    pruning.declare(application(name, repository, destination={"swarm": "slip"}), without=[f"{name}-gone"])
    eventually(lambda: app_set(pruning).get("pruneHeldBy") == [name])
    renamed = application("renamed", repository, compose={"release": name}, destination={"swarm": "slip"})
    pruning.declare(renamed, without=[name])
    eventually(lambda: app_set(pruning).get("pruneHeldBy") == ["renamed"])
    assert swarm.versions(name) == written


def test_prune_first_is_held_up_by_neither_an_unrelated_commit_nor_a_network_in_use(
    controller, swarm, repository, name, deploy
):
    text = stack({"networks": {"default": {"attachable": True}}}, web=service(stop_grace_period="3s"))
    policy = {"prune": True, "pruneFirst": True}
    deploy(text, policy=policy)
    controller.settled(name)
    visitor = swarm.docker("run", "-d", "--network", f"{name}_default", "tiny:1").stdout.strip()
    deploy(text, policy=policy, compose={"release": f"{name}-new"})
    eventually(lambda: not swarm.services(name))
    deploy(text, {"README": "unrelated"})
    eventually(lambda: swarm.services(f"{name}-new"))
    swarm.docker("rm", "-f", visitor)


def test_a_rollback_past_a_new_release_leaves_it_running_even_with_prune_first(controller, swarm, repository, name):
    repository.commit(chart(stack(web=idle(user="1"))) | {"r.yaml": releases(f"{name}-a")})
    controller.declare(
        application(name, repository, source={"releaseFile": "r.yaml"}, policy={"prune": True, "pruneFirst": True})
    )
    controller.settled(name)
    commit = repository.commit(chart(stack(web=idle(user="2"))) | {"r.yaml": releases(f"{name}-a", f"{name}-b")})
    controller.refresh(name)
    controller.settled(name, revision=commit)
    assert controller.do(name, "rollback")["state"] == "succeeded"
    assert list(swarm.services(f"{name}-b")) == ["web"]


def test_going_back_deletes_no_release_when_the_mirror_lacks_the_newer_commit(own_controller, swarm, repository, name):
    controller = own_controller
    older = repository.commit(chart(WITH_DATA) | {"r.yaml": releases(f"{name}-a")})
    repository.commit({"r.yaml": releases(f"{name}-a", f"{name}-b")})
    controller.declare(application(name, repository, source={"releaseFile": "r.yaml"}, policy=EVERYTHING))
    controller.start().settled(name)
    repository.git("reset", "--hard", older)
    assert any("older commit never deletes" in each for each in controller.refresh(name)["warnings"])

    controller.stop()
    shutil.rmtree(controller.data)
    controller.start().declare()
    controller.settled(name)
    assert (list(swarm.services(f"{name}-b")), volumes(swarm, f"{name}-b")) == (["web"], [f"{name}-b_data"])

    second = int(time.time())
    eventually(lambda: time.time() > second + 1)
    repository.commit({}, "Move on without b")
    controller.refresh(name)
    eventually(lambda: not swarm.records(f"{name}-b"))
