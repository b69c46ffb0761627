"""Bad input gives one clear message, writes nothing and stalls nobody."""

import pytest
import yaml

from tests.support.controller import application
from tests.support.git import Repository
from tests.support.manifests import idle, stack
from tests.support.waiting import eventually


@pytest.mark.parametrize(
    ("keys", "files", "message"),
    [
        ({"source": {"repoURL": "/nowhere/at/all", "compose": {"files": ["stack.yml"]}}}, {}, "/nowhere/at/all"),
        ({"source": {"revision": "mian", "compose": {"files": ["stack.yml"]}}}, {}, "mian"),
        ({"files": ["absent.yml"]}, {}, "absent.yml"),
        ({"files": ["bad.yml"]}, {"bad.yml": "services:\n  web: [\n"}, "bad.yml:3: invalid YAML"),
        ({"files": ["bad.yml"]}, {"bad.yml": "services:\n  web:\n    imgae: x\n"}, "bad.yml:3: services.web.imgae"),
        ({"compose": {"envSecrets": ["absent"]}}, {}, "the secret absent is not mounted"),
        ({"registryAuth": "absent"}, {}, "the secret absent is not mounted"),
        ({"destination": {"swarm": "mars"}}, {}, "destination.swarm is mars"),
        ({"ignoreDifferences": [{"fields": ["replica"]}]}, {}, "replica, which is no field"),
    ],
)
def test_a_faulty_application_says_why_and_the_others_go_on(controller, swarm, repository, name, keys, files, message):
    repository.commit({"stack.yml": stack(web=idle())} | files)
    controller.declare(application(name, repository, **keys), application(f"{name}-good", repository))

    assert message in controller.until(name, lambda status: "error" in status)["error"]
    controller.settled(f"{name}-good")
    failed = controller.do(name, "sync")
    assert (failed["state"], message in failed["error"]) == ("failed", True)
    assert swarm.versions(name) == {}
    assert controller.events(name).count("reconcile-failed") == 1


def test_a_broken_commit_or_a_lost_remote_keeps_the_verdict_and_health_stays_current(
    controller, swarm, repository, name, deploy
):
    deploy(stack(web=idle()), driftDetection="live")
    good = controller.settled(name)["sync"]["revision"]
    status = deploy("services: [")
    assert (status["sync"]["state"], status["sync"]["revision"]) == ("synced", good)
    assert "invalid YAML" in status["error"]

    assert "error" not in deploy(stack(web=idle()))
    repository.path.rename(repository.path.with_name("gone"))
    assert repository.url in controller.refresh(name)["error"]
    swarm.remove_services(name)
    controller.until(name, health="missing")
    assert swarm.services(name) == {}

    repository.path.with_name("gone").rename(repository.path)
    controller.refresh(name)
    assert "error" not in controller.settled(name)


def test_the_last_good_app_set_keeps_running_across_a_restart(own_controller, swarm, repository, name):
    repository.commit({"stack.yml": stack(web=idle())})
    own_controller.declare(application(name, repository))
    own_controller.start().settled(name)

    own_controller.write_app_set("applications:\n  - nmae: x\n")
    own_controller.restart()
    app_set = eventually(lambda: (found := own_controller.get("status")["appSet"])["stale"] and found)
    assert "applications.yaml:2" in app_set["error"]
    commit = repository.commit({"stack.yml": stack(web=idle(), more=idle())})
    own_controller.refresh(name)
    own_controller.settled(name, revision=commit)

    own_controller.declare(without=[name])
    eventually(lambda: own_controller.get("status")["appSet"].get("orphaned") == [name])
    assert sorted(swarm.services(name)) == ["more", "web"]
    eventually(lambda: not any((own_controller.data / "mirrors").iterdir()))


def test_an_app_set_in_git_may_arrive_after_the_start(own_controller, repository, name, tmp_path):
    repository.commit({"stack.yml": stack(web=idle())})
    own_controller.location = ["--appset-repo", tmp_path / "set", "--appset-revision", "main", "--appset-path", "a.yml"]
    own_controller.start()
    app_set = eventually(lambda: (found := own_controller.get("status")["appSet"]).get("error") and found)
    assert (app_set["mode"], app_set["stale"]) == ("git", False)

    text = yaml.safe_dump({"applications": [application(name, repository)]})
    commit = Repository(tmp_path / "set").commit({"a.yml": text})
    eventually(lambda: own_controller.get("status")["appSet"].get("revision") == commit)
    own_controller.settled(name)


def test_a_static_app_set_must_be_readable_at_the_start(own_controller, repository, name):
    own_controller.location = ["--config", own_controller.app_set]
    own_controller.write_app_set("applications: {}")
    with pytest.raises(RuntimeError, match=r"applications\.yaml:1"):
        own_controller.start()
    assert own_controller.process.returncode == 1

    repository.commit({"stack.yml": stack(web=idle())})
    own_controller.process = None
    own_controller.declare(application(name, repository))
    own_controller.start().settled(name)


def test_a_stopped_daemon_is_unknown_and_a_suspension_asked_for_meanwhile_holds(alone, repository):
    swarm, controller = alone
    repository.commit({"stack.yml": stack(web=idle())})
    controller.declare(application("shop", repository), application("blog", repository))
    controller.settled("shop")
    controller.settled("blog")

    swarm.manager.stop()
    status = controller.until("shop", sync="unknown", health="unknown", timeout=20)
    assert "the Docker Engine at" in status["error"]
    assert "the Docker Engine at" in controller.cli("app", "list").stdout
    suspension = controller.ask("shop", "suspend")
    commit = repository.commit({"stack.yml": stack(web=idle(), more=idle())})
    assert controller.do("blog", "sync")["state"] == "failed"

    swarm.manager.start()
    assert "error" not in controller.settled("blog", revision=commit)
    assert controller.outcome("shop", suspension)["state"] == "succeeded"
    assert controller.until("shop", sync="out-of-sync", health="healthy")["suspended"]
    assert list(swarm.services("shop")) == ["web"]
    assert "health-degraded" not in controller.events("shop")
