"""A secret goes in by every route, things go wrong, and it must come out nowhere but on the swarm's services."""

import base64
import gzip
import json
import sys
from types import SimpleNamespace

import pytest
import yaml

from tests.support.controller import TOKEN, application
from tests.support.git import Repository
from tests.support.git_servers import Authority, HttpServer
from tests.support.identity import Guest, sso_controller
from tests.support.inboxes import Webhook
from tests.support.manifests import container, idle, service, stack
from tests.support.registry import Registry
from tests.support.waiting import eventually

PLANTED = "Zq7plantedXw"
RECORDING_THE_BROKER = """
import celery.signals, cdproject.cli.main

def keep(**sent):
    with open("broker", "a") as file:
        print({key: sent.get(key) for key in ("sender", "body", "headers", "retval")}, file=file)

celery.signals.before_task_publish.connect(keep)
celery.signals.task_postrun.connect(keep)
cdproject.cli.main.main()
"""
TEMPLATE = """
services:
  web:
    image: tiny:1
    environment: {PASSWORD: "{{ .Values.password | b64enc }}"}
    deploy: {replicas: 0}
"""


def secret(route):
    return f"{PLANTED}{route}"


def spellings():
    """As it is, in hex, and in base64 at each offset."""
    encoded = [base64.b64encode(b"." * offset + PLANTED.encode())[4:-4] for offset in range(3)]
    return [PLANTED.encode(), PLANTED.encode().hex().encode(), *encoded]


@pytest.fixture
def world(swarm, tmp_path, provider, key, name):
    authority = Authority(tmp_path)
    registry = Registry(swarm, tmp_path / "registry").start(secret("registry"))
    with HttpServer(tmp_path, authority, f"deploy:{secret('git')}") as git, Webhook() as hook, Webhook() as failing:
        failing.status = 500
        url = f"json://user:{secret('password')}@127.0.0.1:{failing.port}/{secret('path')}?+X-Key={secret('header')}"
        destinations = [{"name": "working", "url": hook.apprise_url()}, {"name": "failing", "url": url}]
        (tmp_path / "notifications.yaml").write_text(yaml.safe_dump({"destinations": destinations}))
        controller = sso_controller(tmp_path / name, swarm.host, provider)
        controller.command = [sys.executable, "-c", RECORDING_THE_BROKER]
        controller.flags += ["--log-level", "debug"]
        controller.environment |= key.environment | {
            "SSL_CERT_FILE": str(authority.file),
            "SWARMCLI_CD_NOTIFICATIONS_FILE": str(tmp_path / "notifications.yaml"),
            "SWARMCLI_CD_OIDC_CLIENT_SECRET": secret("client"),
        }
        mounted = {"git": git.login, "registry": registry.login(), "variables": f"MOUNTED={secret('mounted')}\n"}
        for file, text in mounted.items():
            (controller.secrets / file).write_text(text)
        try:
            with controller:
                yield SimpleNamespace(controller=controller, git=git, hook=hook, registry=registry)
        finally:
            registry.stop()


def replies(controller, names):
    paths = ["/", "/metrics", "/ui/controller", "/ui/audit", "/admin/notify/event/", "/admin/reconcile/operation/"]
    paths += [f"/api/v1/{each}" for each in ("status", "applications", "audit", "notifications", "nodes")]
    for name in names:
        paths += [f"/{way}/applications/{name}{tab}" for way in ("api/v1", "ui") for tab in ("", "/diff", "/history")]
        paths += [f"/ui/applications/{name}/events", f"/admin/reconcile/application/{name}/change/"]
    return {path: controller.http.get(path).raise_for_status().content for path in paths}


def stored(controller, swarm, names):
    files = [controller.log_file, controller.folder / "broker", *controller.data.rglob("*")]
    found = {str(file): file.read_bytes() for file in files if file.is_file()}
    for record in (record for name in names for record in swarm.records(name)):
        inflated = gzip.decompress(base64.b64decode(record["Spec"].pop("Data")))
        found[record["Spec"]["Name"]] = inflated + json.dumps(record["Spec"]).encode()
    return found


def test_no_secret_comes_out_whatever_goes_wrong(world, swarm, provider, key, tmp_path, name):
    controller, repository = world.controller, Repository(tmp_path / "infra")
    names = plain, charted = f"{name}-plain", f"{name}-chart"

    def assert_none_came_out():
        places = replies(controller, names) | stored(controller, swarm, names)
        places["notifications"] = json.dumps(world.hook.taken).encode()
        assert [place for place, data in places.items() if any(each in data for each in spellings())] == []

    def plain_stack(make=idle, **keys):
        keys = {"secrets": ["token"], "env_file": ["web.env"], "environment": {"MOUNTED": "${MOUNTED}"}} | keys
        image = f"{world.registry.address}/app:1"
        return stack({"secrets": {"token": {"file": "token.enc"}}}, web=make(image=image, **keys))

    def fail(application, files, expected):
        repository.commit(files)
        controller.refresh(application)
        controller.until(application, lambda status: expected in json.dumps(status))
        assert_none_came_out()

    world.registry.push("tiny:1", "app:1")
    repository.commit(
        {
            "stack.yml": plain_stack(service, command=["sh", "-c", "echo says $$MOUNTED $$PASSWORD; sleep 600"]),
            "token.enc": key.encrypt(secret("file"), "binary"),
            "web.env": key.encrypt(f"PASSWORD={secret('env')}\n", "dotenv"),
            "values.yaml": key.encrypt(f"password: {secret('values')}\n", "yaml"),
            "chart/Chart.yaml": "name: shop\nversion: 1.0.0\n",
            "chart/templates/stack.yaml": TEMPLATE,
        }
    )
    remote = SimpleNamespace(url=world.git.url("infra"))
    compose = {"files": ["stack.yml"], "envSecrets": ["variables"]}
    chart = {"path": "chart", "values": ["values.yaml"]}
    controller.declare(
        application(plain, remote, source={"credentials": "git", "compose": compose}, registryAuth="registry"),
        application(charted, remote, source={"credentials": "git", "chart": chart}, driftDetection="live"),
    )
    controller.settled(plain), controller.settled(charted)
    assert container(swarm.services(plain)["web"])["Env"] == [
        f"MOUNTED={secret('mounted')}",
        f"PASSWORD={secret('env')}",
    ]
    encoded = base64.b64encode(secret("values").encode()).decode()
    assert container(swarm.services(charted)["web"])["Env"] == [f"PASSWORD={encoded}"]
    assert any(each in encoded.encode() for each in spellings())
    logs = f"/api/v1/applications/{plain}/services/web/logs"
    eventually(lambda: "says [secret] [secret]" in controller.http.get(logs).text)

    controller.do(charted, "suspend")
    swarm.docker("service", "update", "--detach", "--no-resolve-image", "--env-add", "PASSWORD=x", f"{charted}_web")
    fail(charted, {}, '"detected"')
    fail(charted, {"values.yaml": key.encrypt(f"password: {secret('rotated')}\n", "yaml")}, '"upgrade": 1')
    fail(charted, {"chart/templates/stack.yaml": "{{ fail (.Values.password | b64enc) }}"}, "stack.yaml")
    fail(charted, {"chart/templates/stack.yaml": "services: [{{ .Values.password }}: ]]"}, "error")
    fail(plain, {"stack.yml": plain_stack(ports=["${MOUNTED}"])}, "ports")
    fail(plain, {"stack.yml": plain_stack(service, command=["/${MOUNTED}"])}, "no such file")
    fail(plain, {"web.env": key.encrypt(f"{secret('env')} oops={{{{{secret('env')}\n", "dotenv")}, "web.env")
    fail(plain, {"token.enc": key.encrypt(secret("file"), "binary").replace(b"data:", b"data:AAAA", 1)}, "token.enc")
    world.git.answer = lambda request: (500, f"no way for {request.login}")
    fail(plain, {}, "500")
    provider.broken_path = "/oauth2/token"
    with Guest(controller) as guest:
        assert guest.with_sso("owner").status_code == 502
    assert "500" in controller.get("notifications")["destinations"][1]["lastResult"]["error"]
    assert_none_came_out()
    assert "companion.notify" in (controller.folder / "broker").read_text()
    assert not any(TOKEN.encode() in data for data in stored(controller, swarm, names).values())
