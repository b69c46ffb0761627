"""Both stack files, deployed from an image of our Dockerfile."""

import json
import subprocess

import yaml

from tests.support.controller import ROOT, TOKEN, Controller, application
from tests.support.images import IMAGE, build_image, derive
from tests.support.manifests import container, idle, stack
from tests.support.swarm import Swarm
from tests.support.waiting import eventually

SECRETS = {
    "token": TOKEN,
    "secret-key": "a-key",
    "database-password": "a-database-password",
    "broker-password": "a-broker-password",
    "flower-login": "ops:sesame",
}
OFTEN = {"interval": "2s"}


class Deployed(Controller):
    """A controller inside the swarm, whose API can be reached only from its node's network."""

    def __init__(self, swarm, port):
        self.swarm, self.url = swarm, f"http://{swarm.manager.address}:{port}"

    def get(self, path):
        wget = ["busybox", "wget", "-Yoff", "-qO-", "--header", f"Authorization: Bearer {TOKEN}"]
        done = subprocess.run(self.swarm.manager.inside(*wget, f"{self.url}/api/v1/{path}"), capture_output=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)


def adapted(file, swarm, repository, port):
    """The stack file on the sandbox's socket, with the repository mounted, the API published and less patience."""
    text = (ROOT / "compose" / file).read_text().replace("30s", "5s").replace("interval: 10s", "interval: 2s")
    document = yaml.safe_load(text.replace("- /var/run/docker.sock:", f"- {swarm.host.removeprefix('unix://')}:"))
    services = document["services"]
    assert not any("ports" in each for each in services.values())
    (services.get("controller") or services["worker"])["volumes"].append(f"{repository.path}:{repository.path}:ro")
    api = services.get("controller") or services["web"]
    api |= {"ports": [{"target": 8080, "published": port, "mode": "host"}], "healthcheck": {"interval": "2s"}}
    return document


def deploy(swarm, name, document, *applications):
    swarm.docker(
        "config", "create", "swarmcli-cd-applications", "-", input=yaml.safe_dump({"applications": applications})
    )
    swarm.docker("stack", "deploy", "--resolve-image", "never", "-c", "-", name, input=yaml.safe_dump(document))


def test_both_stacks_reconcile_from_inside_and_the_embedded_one_upgrades_itself(tmp_path, repository):
    """One test, so that the image is built once however the tests are spread."""
    with Swarm() as swarm:
        build_image(swarm, tmp_path)
        for name, value in SECRETS.items():
            swarm.docker("secret", "create", f"swarmcli-cd-{name}", "-", input=value)
        try:
            the_scaled_out_stack_reconciles(swarm, repository)
            swarm.remove_services()
            swarm.docker("config", "rm", "swarmcli-cd-applications")
            the_embedded_stack_upgrades_itself(swarm, repository)
        finally:
            print(swarm.docker("ps", "--all").stdout, logs(swarm)[-20_000:])


def logs(swarm):
    return "".join(swarm.api.logs(each["Id"]).decode() for each in swarm.api.containers(all=True))


def the_scaled_out_stack_reconciles(swarm, repository):
    commit = repository.commit({"stack.yml": stack(web=idle())})
    swarm.docker("node", "update", "--label-add", "swarmcli-cd.database=true", swarm.manager.name)
    deploy(swarm, "scaled", adapted("stack-scaled.yml", swarm, repository, 8081), application("shop", repository))
    controller = Deployed(swarm, 8081)
    controller.settled("shop", revision=commit, timeout=180)
    # A task runs only once its health check has passed.
    eventually(lambda: len(swarm.running("scaled")) == 7)
    assert controller.get("status")["workers"] == {"alive": 2}
    assert "Mounts" not in container(swarm.services("scaled")["web"])
    (redis,) = swarm.api.containers(filters={"name": "scaled_redis"})
    assert "NOAUTH" in swarm.docker("exec", redis["Id"], "redis-cli", "ping").stdout


def the_embedded_stack_upgrades_itself(swarm, repository):
    derive(swarm, "swarmcli-cd:0.1.1", IMAGE, "LABEL upgraded=true")
    derive(swarm, "swarmcli-cd:0.1.2", IMAGE, "RUN rm /opt/swarmcli-cd/lib/*/site-packages/cdproject/workers.py")
    document = adapted("stack.yml", swarm, repository, 8082)

    def commit(**changes):
        changed = document | {"services": {"controller": document["services"]["controller"] | changes}}
        return repository.commit({"self.yml": yaml.safe_dump(changed)})

    def running():
        return [each["Image"] for each in swarm.api.containers(filters={"name": "cd_controller"})]

    first = commit()
    itself = application("cd", repository, files=["self.yml"], policy=OFTEN, self=True)
    deploy(swarm, "cd", document, itself, application("blog", repository))
    controller = Deployed(swarm, 8082)
    controller.settled("blog", revision=first)
    controller.settled("cd", revision=first)
    assert "PreviousSpec" not in swarm.services("cd")["controller"]

    controller.settled("cd", revision=commit(image="swarmcli-cd:0.1.1"), timeout=120)
    assert running() == ["swarmcli-cd:0.1.1"]
    assert "event=self-update-issued" in logs(swarm)
    assert controller.revisions("cd")[0]["status"] == "deployed"

    for words, changes in {
        "go back from 0.1.1": {},
        "the Docker socket": {"image": "swarmcli-cd:0.1.1", "volumes": []},
    }.items():
        commit(**changes)
        controller.until("cd", lambda status, words=words: words in status.get("error", ""))

    broken = commit(image="swarmcli-cd:0.1.2")
    status = controller.until(
        "cd",
        lambda status: status["sync"]["lastSync"]["revision"] == broken,
        sync="out-of-sync",
        health="degraded",
        timeout=120,
    )
    assert not status["sync"]["lastSync"]["succeeded"]
    assert "rolled" in status["sync"]["lastSync"]["error"]
    assert running() == ["swarmcli-cd:0.1.1"]
