"""Times every route, page and command against a running controller and its fleet."""

import os
import re
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median

import httpx

from benchmarks.fleet.contenders import COMMAND, SECRET, Controller, seconds, until
from benchmarks.fleet.measures import installed
from benchmarks.fleet.workload import Shape, commit, git
from cdproject.cli.commands import COMMANDS

SIZES = (10, 1000)
REQUESTS, RUNS = 21, 5
IDLE = "services:\n  web: &idle {{image: tiny:1, user: '{}', deploy: {{replicas: 0}}}}\n  worker: *idle\n  cache: *idle"
"""The sample application has no task, so that its operations end although the swarm is drained."""
ARGUMENTS = {"app list": "", "app logs": "{app} web", "app restart": "{app} web", "diff": "--base HEAD~"}
SERVERS = ("controller", "web", "worker", "beat", "flower")
PUBLIC = (
    "GET /healthz GET /ui/bootstrap.json GET /assets/{path...} GET /ui/login "
    "POST /ui/login POST /ui/logout POST /webhooks/git"
)
PATHS = {
    "/admin/{path...}": "/admin/reconcile/application/",
    "/assets/{path...}": "/assets/dashboard/base.css",
    "/ui/applications/{app}/rollback": "/ui/applications/{app}/rollback?release={app}&number=2",
}


def report() -> None:
    few, many = (dict(_measure(size)) for size in SIZES)
    print(f"\n{'median ms, by applications':66}{SIZES[0]:8}{SIZES[1]:8}   ratio")
    for name in few:
        print(f"{name:66}{few[name] * 1000:8.1f}{many[name] * 1000:8.1f}{many[name] / few[name]:8.1f}")


def _measure(size: int) -> Iterator[tuple[str, float]]:
    with installed(Shape(stacks=size)) as (controller, _, _):
        fleet = controller.fleet
        app, home = fleet.names[0], fleet.repositories[0]
        for user in (1, 2):
            files = {f"{app}/stack.yml": IDLE.format(user), "applications.yaml": fleet.app_set()}
            commits = {home: commit(home, files)}
            controller.push(commits)
            controller.await_sync(commits)
        git(home, "remote", "add", "origin", str(home))
        yield from _routes(controller, app)
        yield from _commands(controller, app)


def _routes(controller: Controller, app: str) -> Iterator[tuple[str, float]]:
    """The controller logs the guarded ones. A write is timed until it is accepted, a stream until it begins."""
    listed = next(line for line in controller.log.read_text().splitlines() if "msg=routes" in line)
    operation = controller.http.post(f"/api/v1/applications/{app}/refresh").json()["id"]
    with httpx.Client(base_url=controller.http.base_url, trust_env=False) as visitor:

        def send(method: str, path: str) -> None:
            client, form = controller.http, None
            if path in ("/ui/login", "/ui/logout"):
                proof = visitor.cookies.get("swarmcli_cd_csrf") or visitor.get("/ui/login").cookies["swarmcli_cd_csrf"]
                client, form = visitor, {"token": SECRET, "csrfmiddlewaretoken": proof} if method == "POST" else None
            with client.stream(method, path, data=form) as reply:
                assert not reply.is_error, f"{method} {path}: {reply.read().decode()}"
                next(reply.iter_bytes()) if "event-stream" in reply.headers["Content-Type"] else reply.read()

        for method, pattern in sorted(re.findall(r"(GET|POST) (/[^\s,\"\\\]]*)", f"{listed} {PUBLIC}")):
            path = PATHS.get(pattern, pattern).format(app=app, service=f"{app}_web", id=operation)
            if pattern == "/webhooks/git":
                yield (
                    f"POST {pattern}",
                    _median(controller, partial(controller.push, controller.fleet.repositories), RUNS),
                )
            # The admin's actions are the API's writes.
            elif (method, pattern) != ("POST", "/admin/{path...}"):
                repeats = REQUESTS if method == "GET" else RUNS
                yield f"{method} {pattern}", _median(controller, partial(send, method, path), repeats)


def _commands(controller: Controller, app: str) -> Iterator[tuple[str, float]]:
    """Whole processes. The offline ones read a checkout of every application."""
    environment = controller.environment | {"SWARMCLI_CD_SERVER": str(controller.http.base_url), "HOME": os.devnull}
    run = partial(
        subprocess.run, env=environment, cwd=controller.fleet.repositories[0], capture_output=True, check=True
    )
    for command in (each for each in COMMANDS if each not in SERVERS):
        arguments = ARGUMENTS.get(command, "{app}" if command.startswith("app ") else "").format(app=app)
        yield command, _median(controller, partial(run, [COMMAND, *command.split(), *arguments.split()]), RUNS)


def _median(controller: Controller, action: Callable[[], object], repeats: int) -> float:
    def once() -> float:
        until(lambda: "runningSync" not in controller.get(f"applications/{controller.fleet.names[0]}")["status"])
        return seconds(action)

    return median(once() for _ in range(repeats))
