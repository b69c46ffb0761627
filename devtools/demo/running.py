"""Starting the demo's controller, and bringing its applications to the states worth showing."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import Any, Self

import httpx

from devtools.demo import repository
from devtools.demo.swarms import DemoError, Destination, throwaway_swarm

USUAL_PORT = 8080
INTERVAL = "2s"
PATIENCE_SECONDS = 180
READY = {
    "hello": ("synced", "healthy"),
    "shop": ("out-of-sync", "healthy"),
    "greeter": ("synced", "healthy"),
    "mailer": ("synced", "degraded"),
}
"""The sync state and the health that each application has when the demo is ready."""


class Demo:
    """A context manager. On entry every application is as READY says; on exit nothing is left."""

    url: str
    token: str
    repository: Path
    docker_host: str

    def __init__(self, swarm: AbstractContextManager[Destination] | None = None) -> None:
        self._swarm = swarm or throwaway_swarm()

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            destination = cleanup.enter_context(self._swarm)
            folder = Path(tempfile.mkdtemp(prefix="swarmcli-cd-demo-"))
            cleanup.callback(shutil.rmtree, folder)
            self.token, self.docker_host = secrets.token_hex(16), destination.docker_host
            self.repository, self.log = folder / "repository", folder / "controller.log"
            repository.create(self.repository, destination.image, destination.stack_prefix)
            self._controller = self._start_controller(destination, folder / "data")
            cleanup.callback(self._controller.wait)
            cleanup.callback(self._controller.terminate)
            self._await("the controller to listen", self._address)
            self.url = f"http://{self._address()}"
            self._set_the_scene()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def wait(self) -> None:
        """Block for as long as the controller runs."""
        self._controller.wait()
        raise self._failure("The controller stopped")

    def _start_controller(self, destination: Destination, data: Path) -> subprocess.Popen[bytes]:
        flags = {
            "appset-repo": self.repository,
            "appset-revision": "main",
            "appset-path": "applications.yaml",
            "appset-interval": INTERVAL,
            "reconcile-interval": INTERVAL,
            "controller-id": destination.controller_id,
            "data": data,
            "listen": f"127.0.0.1:{_port()}",
            "log-format": "json",
        }
        # The user's own SWARMCLI_CD_ variables may name a real database or turn pruning on.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("SWARMCLI_CD_")}
        environment |= {"DOCKER_HOST": self.docker_host, "SWARMCLI_CD_ADMIN_TOKEN": self.token}
        with self.log.open("wb") as log:
            return subprocess.Popen(
                [sys.executable, "-m", "cdproject.cli", "controller", *(f"--{k}={v}" for k, v in flags.items())],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _address(self) -> str | None:
        records = [json.loads(line) for line in self.log.read_text().split("\n")[:-1] if line.startswith("{")]
        return next((record["addr"] for record in records if record["msg"] == "listening"), None)

    def _set_the_scene(self) -> None:
        headers = {"Authorization": f"Bearer {self.token}"}
        with httpx.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=30, trust_env=False) as api:

            def await_state(name: str, sync: str, health: str) -> None:
                def reached() -> bool:
                    reply = api.get(f"applications/{name}")
                    return reply.is_success and _state(reply.json()["status"]) == (sync, health)

                self._await(f"{name} to be {sync} and {health}", reached)

            await_state("shop", "out-of-sync", "missing")
            api.post("applications/shop/sync").raise_for_status()
            await_state("shop", "synced", "healthy")
            repository.change_shop(self.repository)
            for name, (sync, health) in READY.items():
                await_state(name, sync, health)

    def _await(self, what: str, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self._controller.poll() is None and time.monotonic() < deadline:
            if condition():
                return
            time.sleep(0.2)
        raise self._failure(f"Gave up waiting for {what}")

    def _failure(self, message: str) -> DemoError:
        return DemoError(
            "\n".join([f"{message}. The controller's log ends:", *self.log.read_text().splitlines()[-10:]])
        )


def _state(status: dict[str, Any]) -> tuple[str, str] | None:
    return None if "runningSync" in status else (status["sync"]["state"], status["health"]["state"])


def _port() -> int:
    """The usual one if it is free, and otherwise 0, for any."""
    try:
        socket.create_server(("127.0.0.1", USUAL_PORT)).close()
    except OSError:
        return 0
    return USUAL_PORT
