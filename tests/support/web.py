"""The web process without an engine: observations to serve, and a real server on a thread."""

import json
import threading
import time
from contextlib import contextmanager
from datetime import timedelta

import httpx
import pytest
from django.test import Client
from django.utils import timezone

from api.handler import Handler
from cdproject.celery import app as celery_app
from cdproject.flags import read_flags
from cdproject.server import Server
from notify.publish import publish
from reconcile.models import Application, Detail, Repository, Swarm
from seams.notify import Event
from tests.support.controller import TOKEN
from tests.support.waiting import eventually

BEARER = {"Authorization": f"Bearer {TOKEN}"}
COMMIT = "9f3c1ab" + "0" * 33
HEALTHY = {"state": "healthy", "services": {"healthy": 1, "total": 1}}


@pytest.fixture
def token(monkeypatch):
    monkeypatch.setenv("SWARMCLI_CD_ADMIN_TOKEN", TOKEN)


@pytest.fixture
def api(db, token):
    """A client with the admin token, which calls Django in this thread."""
    return Client(headers=BEARER, enforce_csrf_checks=True)


@pytest.fixture
def web(transactional_db, token):
    """A client with the admin token, of a real server."""
    with serving() as server, httpx.Client(base_url=f"http://{server.address}", headers=BEARER, timeout=30) as client:
        client.server = server
        yield client
    # No worker runs here, and the in-memory broker outlives the test.
    with celery_app.connection_for_write() as connection:
        connection.default_channel.queues.clear()


@contextmanager
def serving(**variables):
    server = Server(Handler(), read_flags({"SWARMCLI_CD_LISTEN": "127.0.0.1:0", **variables}))
    thread = threading.Thread(target=server.serve_until_stopped)
    thread.start()
    try:
        eventually(lambda: server.started)
        yield server
    finally:
        server.stop()
        thread.join()


def release(name, *keys):
    services = [
        {"name": f"{name}_{key}", "mode": "replicated", "running": 1, "desired": 1, "health": "healthy"} for key in keys
    ]
    deployed = {"name": name, "chart": "stack", "version": "0.1.0", "revision": 1}
    return deployed | {"action": "unchanged", "sync": "synced", "health": HEALTHY, "services": services}


def observed(name, releases=None, **fields):
    """An application as a successful pass leaves it, with the one service `web`."""
    summary = {"install": 0, "upgrade": 0, "unchanged": 1}
    url = f"https://git.example.com/team/{name}.git"
    defaults = {
        "spec": {"name": name, "source": {"repoURL": url.replace("//", "//user:password@")}},
        "public_spec": {"name": name, "source": {"repoURL": url}},
        "swarm": Swarm.objects.get_or_create(name="")[0],
        "repository": Repository.objects.create(name=name, url=url, due_at=timezone.now() + timedelta(hours=1)),
        "revision": "main",
        "interval": timedelta(minutes=3),
        "status": {"sync": {"state": "synced", "revision": COMMIT, "summary": summary}, "health": HEALTHY},
        "observed_at": timezone.now(),
    }
    application = Application.objects.create(name=name, **defaults | fields)
    revision = {"revision": 1, "chart": "stack", "version": "0.1.0", "status": "deployed"}
    revision |= {"created": "2026-07-22T09:41:10Z", "owner": f"cd/default/{name}:release/{name}"}
    Detail.objects.create(
        application=application,
        releases=releases or [release(name, "web")],
        diff={"planned": True, "releases": None},
        history=[{"name": name, "revisions": [revision]}],
    )
    return application


def event(application, type="sync-succeeded", **fields):
    return Event(application, "", type, timezone.now(), **fields)


def happened(application, type="sync-succeeded", **fields):
    publish([event(application, type, **fields)])


def frames(response):
    """Each server-sent event as a dict of its fields, with `data` parsed. Comments and bare ids are passed over."""
    fields, deadline = {}, time.monotonic() + 60
    for line in response.iter_lines():
        assert time.monotonic() < deadline, "the stream is alive, but has not sent what was expected"
        name, _, value = line.partition(": ")
        if name:
            fields[name] = json.loads(value) if name == "data" else value
        else:
            if "data" in fields:
                yield fields
            fields = {}
