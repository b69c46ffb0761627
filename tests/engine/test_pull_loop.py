"""A commit becomes running services, and nothing is written that does not differ."""

import shutil
import signal

import yaml

from devtools.proxy import Proxy
from tests.support.controller import Controller, application
from tests.support.manifests import container, idle, service, stack
from tests.support.waiting import eventually


def test_a_commit_is_deployed_and_the_next_one_changes_only_the_service_that_it_names(
    controller, swarm, repository, name
):
    first = repository.commit({"stack.yml": stack(a=service(), b=service())}, "Add the stack")
    controller.declare(application(name, repository))
    status = controller.settled(name, revision=first)
    assert status["health"]["services"] == {"healthy": 2, "total": 2}
    assert status["sync"]["lastSync"]["succeeded"]
    before, tasks = swarm.services(name), swarm.running(name)

    second = repository.commit({"stack.yml": stack(a=service(image="tiny:2"), b=service())}, "Upgrade a")
    controller.refresh(name)
    controller.settled(name, revision=second)

    after = swarm.services(name)
    assert container(after["a"])["Image"] == "tiny:2"
    assert after["b"]["Version"] == before["b"]["Version"]
    assert len(tasks & swarm.running(name)) == 1
    history = [
        (each["revision"], each["status"], each["commit"], each["subject"]) for each in controller.revisions(name)
    ]
    assert history == [(2, "deployed", second, "Upgrade a"), (1, "superseded", first, "Add the stack")]
    assert controller.revisions(name)[0]["owner"] == f"cd/shared/{name}:release/{name}"
    assert controller.events(name) == ["drift-detected", "sync-started", "sync-succeeded"] * 2


def test_a_manual_application_waits_for_a_sync(controller, swarm, repository, name):
    repository.commit({"stack.yml": stack(web=service())})
    controller.declare(application(name, repository, policy={"automated": False}))
    controller.until(name, sync="out-of-sync", health="missing")
    assert controller.refresh(name)["sync"]["summary"] == {"install": 1, "upgrade": 0, "unchanged": 0}
    assert swarm.versions(name) == {}

    assert controller.cli("app", "sync", name, "--wait").returncode == 0
    assert len(swarm.running(name)) == 1
    assert controller.diff(name)["releases"] is None

    repository.commit({"stack.yml": stack(web=service(environment={"COLOUR": "teal"}), extra=service())})
    status = controller.refresh(name)
    assert (status["sync"]["state"], status["health"]["state"]) == ("out-of-sync", "healthy")
    (release,) = controller.diff(name)["releases"]
    assert "+      COLOUR: teal\n" in release["diff"]
    assert sorted(release["services"], key=lambda each: each["name"]) == [
        {"name": f"{name}_extra", "action": "create", "fields": [], "effect": "start"},
        {"name": f"{name}_web", "action": "update", "fields": ["env[COLOUR]"], "effect": "restart"},
    ]
    assert list(swarm.services(name)) == ["web"]


def test_nothing_is_written_by_later_passes_a_restart_or_the_loss_of_the_data_folder(
    own_controller, swarm, repository, name
):
    top = {"configs": {"page": {"file": "page.txt"}}, "secrets": {"password": {"file": "password.txt"}}}
    files = {"stack.yml": stack(top, web=service(configs=["page"], secrets=["password"]), bare={"image": "tiny:1"})}
    commit = repository.commit(files | {"page.txt": "hello", "password.txt": "correct horse"})
    own_controller.declare(application(name, repository, driftDetection="live"))
    own_controller.start().settled(name)
    written = swarm.versions(name)

    for _ in range(10):
        own_controller.refresh(name)
    assert own_controller.stop(signal.SIGTERM) == 0
    own_controller.start().refresh(name)
    own_controller.stop()
    shutil.rmtree(own_controller.data)
    own_controller.start()
    eventually(lambda: own_controller.get("applications")["applications"])
    status = own_controller.settled(name, revision=commit)

    assert status["drift"]["state"] == "none"
    assert swarm.versions(name) == written
    assert own_controller.events(name) == []
    assert [each["revision"] for each in own_controller.revisions(name)] == [1]


def test_a_mirror_that_is_lost_between_two_reads_is_fetched_again_with_no_failure(tmp_path, swarm, repository, name):
    repository.commit({"stack.yml": stack(web=idle())})
    with Proxy(swarm.host) as proxy, Controller(tmp_path / "controller", proxy.host, name) as controller:

        def wipe_once(request):
            if request.startswith("GET /distribution"):
                proxy.before = lambda _: None
                shutil.rmtree(controller.data / "mirrors")

        proxy.before = wipe_once
        controller.declare(application(name, repository))
        controller.settled(name)
        assert proxy.before is not wipe_once
        assert controller.events(name) == ["drift-detected", "sync-started", "sync-succeeded"]


def test_a_network_and_a_secret_that_the_snapshot_missed_are_used_as_they_are(tmp_path, swarm, repository, name):
    top = {"secrets": {"key": {"external": True, "name": f"{name}_key"}}}
    repository.commit({"stack.yml": stack(top, web=idle(secrets=["key"]))})
    label = f"com.docker.stack.namespace={name}"
    with Proxy(swarm.host) as proxy, Controller(tmp_path / "controller", proxy.host, name) as controller:
        controller.declare(application(name, repository, policy={"automated": False}))
        controller.until(name, lambda status: "does not exist" in status.get("error", ""))
        swarm.api.create_secret(f"{name}_key", b"x", labels=dict([label.split("=")]))

        def overtake(request):
            if request.startswith("POST /configs/create"):
                proxy.before = lambda _: None
                swarm.docker("network", "create", "--driver", "overlay", "--label", label, f"{name}_default")

        proxy.before = overtake
        assert controller.do(name, "sync")["state"] == "succeeded"
        assert len(swarm.networks(name)) == len(swarm.records(name)) == len(swarm.services(name)) == 1


def test_a_commit_is_not_deployed_under_the_entry_that_it_replaces(own_controller, swarm, repository, name):
    def commit(text, **env):
        entry = application(name, repository, compose={"env": env})
        return repository.commit({"stack.yml": text, "a.yml": yaml.safe_dump({"applications": [entry]})})

    commit(stack(web=idle(environment={"MODE": "live"})))
    own_controller.location = ["--appset-repo", repository.url, "--appset-revision", "main", "--appset-path", "a.yml"]
    own_controller.flags += ["--appset-interval", "3m"]
    own_controller.start()
    eventually(lambda: own_controller.get("status")["appSet"].get("revision"))
    own_controller.settled(name)
    written = swarm.services(name)["web"]["Version"]

    moved = commit(stack(web=idle(environment={"MODE": "${MODE:-test}"})), MODE="live")
    own_controller.refresh(name)
    eventually(lambda: own_controller.get("status")["appSet"].get("revision") == moved)
    own_controller.refresh(name)
    own_controller.settled(name, revision=moved)
    assert swarm.services(name)["web"]["Version"] == written

    broken = repository.commit({"stack.yml": stack(web=idle(user="2")), "a.yml": "applications: ["})
    own_controller.refresh(name)
    own_controller.settled(name, revision=broken)
