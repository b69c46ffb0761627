"""Where the demo deploys: a throwaway swarm, or a corner of the user's own."""

import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import docker
from docker.constants import DEFAULT_UNIX_SOCKET
from docker.context import ContextAPI
from docker.errors import APIError, DockerException

from devtools.demo.repository import EXAMPLE_IMAGE
from devtools.sandbox import Sandbox
from reconcile.desired import NAMESPACE_LABEL, Json
from reconcile.records import RELEASE_LABEL
from reconcile.swarm.controls import suspensions

PUBLIC_IMAGE = "busybox:1.37"
REMOVAL_SECONDS = 60


class DemoError(Exception):
    """The demo cannot go on, for a reason that its user can act on."""


@dataclass(frozen=True)
class Destination:
    docker_host: str
    image: str = EXAMPLE_IMAGE
    controller_id: str = "demo"
    stack_prefix: str = ""


@contextmanager
def throwaway_swarm() -> Iterator[Destination]:
    with Sandbox() as sandbox:
        yield Destination(sandbox.host)


def own_docker_host() -> str:
    """The engine that the user's `docker` command talks to."""
    if host := os.environ.get("DOCKER_HOST"):
        return host
    context = ContextAPI.get_context(os.environ.get("DOCKER_CONTEXT"))
    return ((context and context.Host) or DEFAULT_UNIX_SOCKET).replace("http+unix:", "unix:")


@contextmanager
def own_swarm(docker_host: str) -> Iterator[Destination]:
    """Random names set the demo's objects apart from everything else there, and only those are removed."""
    try:
        client = docker.from_env(environment=os.environ | {"DOCKER_HOST": docker_host})
        is_manager = client.info()["Swarm"]["ControlAvailable"]
    except (DockerException, OSError) as error:
        raise DemoError(f"Cannot reach {docker_host}. Start Docker, or set DOCKER_HOST.\n{error}") from None
    if not is_manager:
        raise DemoError(
            f"{docker_host} is not a swarm manager, and the demo will not change that. "
            "Set DOCKER_HOST to a manager, or run `docker swarm init` yourself."
        )
    name = f"demo-{secrets.token_hex(4)}"
    destination = Destination(docker_host, PUBLIC_IMAGE, controller_id=name, stack_prefix=f"{name}-")
    with closing(client):
        try:
            yield destination
        finally:
            _remove(client.api, destination)


def _remove(api: docker.APIClient, destination: Destination) -> None:
    deadline = time.monotonic() + REMOVAL_SECONDS
    try:
        while removals := list(_removals(api, destination)):
            if time.monotonic() > deadline:
                raise TimeoutError("some are still in use")
            for remove in removals:
                # A network stays in use until its tasks have ended.
                with suppress(APIError):
                    remove()
            time.sleep(0.2)
    except OSError as error:
        raise DemoError(f"Remove the stacks and configs named after {destination.controller_id}: {error}") from None


def _removals(api: Any, destination: Destination) -> Iterator[Callable[[], object]]:
    def is_ours(spec: Json) -> bool:
        labels = spec.get("Labels") or {}
        return any(labels.get(key, "").startswith(destination.stack_prefix) for key in (NAMESPACE_LABEL, RELEASE_LABEL))

    configs = api.configs()
    for found, remove in (
        (api.services(), api.remove_service),
        (api.secrets(), api.remove_secret),
        (configs, api.remove_config),
    ):
        yield from (partial(remove, each["ID"]) for each in found if is_ours(each["Spec"]))
    yield from (partial(api.remove_network, each["Id"]) for each in api.networks() if is_ours(each))
    for owner, config in suspensions(configs).items():
        if owner.controller == destination.controller_id:
            yield partial(api.remove_config, config)
