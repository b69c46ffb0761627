"""Variables, configs and secrets, from git to the swarm."""

import base64
import gzip
from pathlib import Path

from devtools.proxy import Proxy
from tests.support.controller import Controller, application
from tests.support.manifests import container, guarded, idle, service, stack
from tests.support.waiting import eventually

FILES = {"configs": {"page": {"file": "page.txt", "labels": {"role": "page"}}}}


def test_each_application_has_its_own_variables_and_its_own_branch(controller, swarm, repository, name):
    text = stack(web=idle(environment={"C": "${COLOUR}", "B": "${BRANCH}"}))
    repository.commit({"stack.yml": text, ".env": "COLOUR=teal\nBRANCH=main"})
    repository.commit({".env": "COLOUR=teal\nBRANCH=next"}, branch="next")
    source = {"revision": "next", "compose": {"files": ["stack.yml"], "env": {"COLOUR": "red"}}}
    controller.declare(application(name, repository), application(f"{name}-next", repository, source=source))
    controller.settled(name)
    controller.settled(f"{name}-next")
    assert container(swarm.services(name)["web"])["Env"] == ["B=main", "C=teal"]
    assert container(swarm.services(f"{name}-next")["web"])["Env"] == ["B=next", "C=red"]


def test_a_commit_to_one_folder_leaves_the_others_untouched(controller, swarm, repository, name):
    repository.commit({f"{folder}/stack.yml": stack(web=idle()) for folder in "ab"})
    controller.declare(*(application(f"{name}-{each}", repository, files=[f"{each}/stack.yml"]) for each in "ab"))
    controller.settled(f"{name}-b")
    before, events = swarm.versions(f"{name}-b"), controller.events(f"{name}-b")

    commit = repository.commit({"a/stack.yml": stack(web=idle(user="1"))})
    controller.refresh(f"{name}-a")
    controller.settled(f"{name}-b", revision=commit)
    assert (swarm.versions(f"{name}-b"), controller.events(f"{name}-b")) == (before, events)


def test_an_unaffected_application_reads_as_after_a_pass_and_a_change_behind_a_symlink_is_seen(
    controller, swarm, repository, name
):
    repository.commit({"stack.yml": stack(web=idle(user="${WHO}")), ".env": Path("shared/env"), "shared/env": "WHO=1"})
    controller.declare(application(name, repository), application(f"{name}-asks", repository))
    controller.settled(name)
    commit = repository.commit({"README": "unrelated"})
    controller.refresh(f"{name}-asks")
    carried = controller.settled(name, revision=commit)
    assert carried | {"observedAt": None} == controller.refresh(name) | {"observedAt": None}

    commit = repository.commit({"shared/env": "WHO=2"})
    controller.refresh(f"{name}-asks")
    controller.settled(name, revision=commit)
    assert container(swarm.services(name)["web"])["User"] == "2"


def test_an_edited_config_restarts_only_its_users_and_old_versions_go_when_no_rollback_needs_them(
    controller, swarm, name, deploy
):
    text = stack(FILES, web=service(configs=["page"]), other=service())

    def versions():
        found = swarm.configs(name)
        return {base64.b64decode(each["Spec"]["Data"]): "role" in each["Spec"]["Labels"] for each in found}

    deploy(text, {"page.txt": "one"})
    controller.settled(name)
    other = swarm.services(name)["other"]["Version"]
    deploy(text, {"page.txt": "two"})
    controller.settled(name)
    eventually(lambda: versions() == {b"one": False, b"two": True})

    deploy(text, {"page.txt": "three"})
    eventually(lambda: versions() == {b"two": False, b"three": True})
    deploy(text, {"page.txt": "two"})
    eventually(lambda: versions() == {b"two": True, b"three": False})
    assert container(swarm.services(name)["web"])["Configs"][0]["File"]["Name"] == "page"
    assert swarm.services(name)["other"]["Version"] == other


def test_the_old_secret_still_exists_when_swarm_rolls_a_rotation_back(controller, swarm, name, deploy):
    web = guarded(secrets=["key"], command=["sh", "-c", "grep -q good /run/secrets/key && exec sleep 999"])
    text = stack({"secrets": {"key": {"file": "key.txt"}}}, web=web)
    deploy(text, {"key.txt": "good"})
    controller.settled(name)
    (old,) = swarm.secrets(name)

    deploy(text, {"key.txt": "bad"})
    controller.until(
        name, lambda status: status["releases"][0]["services"][0].get("updateState") == "rollback_completed"
    )
    controller.refresh(name)
    assert container(swarm.services(name)["web"])["Secrets"][0]["SecretID"] == old["ID"]
    eventually(lambda: len(swarm.running(name)) == 1)


def test_secret_material_reaches_the_service_and_nothing_else(controller, swarm, repository, name, deploy):
    first, second = "hunter2-first", "hunter2-second"
    mounted = controller.secrets / name
    mounted.write_text(f"PASSWORD={first}\n")
    web = service(command=["sh", "-c", "echo ${PASSWORD}; exec sleep 999"], labels={"l": "${PASSWORD}"})
    text = stack(web=web | {"environment": {"P": "${PASSWORD}"}}, broken=service(entrypoint=["${PASSWORD}"]))
    deploy(text, compose={"envSecrets": [name]}, driftDetection="live", policy={"automated": False})
    failure = controller.do(name, "sync")
    assert "[secret]" in failure["error"]
    assert container(swarm.services(name)["web"])["Env"] == [f"P={first}"]

    swarm.docker("service", "update", "-d", "--container-label-add", "l=other", f"{name}_web")
    drifted = controller.until(name, lambda status: status["drift"]["state"] == "detected")
    logs = eventually(lambda: (found := controller.cli("app", "logs", name, "web").stdout) and found)
    assert "[secret]" in logs
    mounted.write_text(f"PASSWORD={second}\n")
    rotated = controller.refresh(name)
    assert rotated["sync"]["summary"]["upgrade"] == 1

    records = [
        (each["Spec"]["Labels"], gzip.decompress(base64.b64decode(each["Spec"]["Data"])))
        for each in swarm.records(name)
    ]
    stored = [path.read_bytes() for path in controller.data.rglob("*") if path.is_file()]
    shown = [failure, drifted, rotated, logs, controller.diff(name), controller.log(), records, stored]
    assert "hunter2" not in repr(shown)


def test_ciphertext_is_never_deployed(swarm, name, deploy):
    text = stack({"secrets": {"key": {"file": "key.age"}}}, web=idle(secrets=["key"]))
    status = deploy(text, {"key.age": "-----BEGIN AGE ENCRYPTED FILE-----\nAAAA\n"})
    assert "key.age is encrypted with age" in status["error"]
    assert swarm.versions(name) == {}


def test_a_refusal_that_quotes_secret_material_is_masked(controller, name, deploy):
    (controller.secrets / name).write_text("FOLDER=hunter2\n")
    status = deploy(stack(web=idle(volumes=["/srv/${FOLDER}:/x"])), compose={"envSecrets": [name]})
    assert "/srv/[secret]" in status["error"]
    assert "hunter2" not in repr([controller.refresh(name), controller.diff(name)])


def test_a_release_whose_secret_was_refused_is_not_synced(controller, swarm, repository, name):
    text = stack({"secrets": {"key": {"file": "files/key.txt"}}}, web=idle(secrets=["key"]))
    repository.commit({"chart/Chart.yaml": "name: c\nversion: 1.0.0", "chart/templates/stack.yaml": text})
    repository.commit({"chart/files/key.txt": "new", "stack.yml": text, "files/key.txt": "old"})
    swarm.docker("stack", "deploy", "-d", "-c", repository.path / "stack.yml", name)
    source = {"chart": {"path": "chart"}}
    controller.declare(application(name, repository, source=source, adopt=True, policy={"automated": False}))
    assert "exists with other content" in controller.do(name, "sync")["error"]
    state = controller.refresh(name)["sync"]["state"]
    assert (state, controller.do(name, "sync")["state"]) == ("out-of-sync", "failed")


def test_a_config_that_an_interruption_left_unwritten_is_written(tmp_path, swarm, repository, name):
    repository.commit({"stack.yml": stack(web=idle())})
    with Proxy(swarm.host) as proxy, Controller(tmp_path / "controller", proxy.host, name) as controller:
        controller.declare(application(name, repository))
        controller.settled(name)
        creations = []

        def cut_the_second(request):
            if request.startswith("POST /configs/create"):
                creations.append(request)
                if len(creations) == 2:
                    raise OSError

        proxy.before = cut_the_second
        top = {"configs": {"shared": {"name": f"{name}_shared", "file": "page.txt"}}}
        commit = repository.commit({"stack.yml": stack(top, web=idle()), "page.txt": "one"})
        controller.refresh(name)
        controller.settled(name, revision=commit)
        assert len(creations) >= 2
        assert [base64.b64decode(each["Spec"]["Data"]) for each in swarm.configs(name)] == [b"one"]
