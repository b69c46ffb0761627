"""What a `self: true` application may not do to the controller that applies it."""

import re
from collections.abc import Iterator, Sequence

from reconcile.charts.semver import Version
from reconcile.desired import Json
from reconcile.observed import Snapshot, container
from reconcile.plan import images
from reconcile.plan.feasibility import rolls_back
from reconcile.plan.guards import controller_stack
from reconcile.plan.releases import ReleasePlan

TOKEN = "SWARMCLI_CD_ADMIN_TOKEN"
DEFAULT_APP_SET = "/etc/swarmcli-cd/applications.yaml"
_STRICT_VERSION = re.compile(
    r"v?[0-9]{1,9}\.[0-9]{1,9}\.[0-9]{1,9}(-(?!0[0-9])[0-9A-Za-z-]+(\.(?!0[0-9])[0-9A-Za-z-]+)*)?"
)


def refusals(releases: Sequence[ReleasePlan], snapshot: Snapshot) -> Iterator[str]:
    """Each of these would take away the thing that performs the next reconcile."""
    if not (home := controller_stack(snapshot)):
        yield "self is true, but this controller does not run in a stack on that swarm"
        return
    (plan,) = releases
    if plan.name != home:
        yield f"self is true, so the release must be named {home}, as the controller's stack is, not {plan.name}"
        return
    running = next(each for each in snapshot.stack(home).services.values() if each.id == snapshot.own_service)
    if not any(each.name == running.name for each in plan.services):
        yield f"the manifest must keep the controller's own service, {running.name}"
    for service in plan.writes:
        if service.live is running and service.wanted["Mode"].get("Replicated", {}).get("Replicas") == 0:
            yield f"the manifest would leave {service.name}, the controller's own service, with no replica"
        # In the scaled-out layout the socket, the token and the app set are each some other service's.
        if service.live and _repository(service.live.spec) == _repository(running.spec):
            losses = _losses(service.live.spec, service.wanted)
            yield from (f"the manifest would leave {service.name} without {loss}" for loss in losses)
            yield from _downgrade(service.name, service.live.spec, service.wanted)


def _losses(live: Json, wanted: Json) -> Iterator[str]:
    for essential, has in (
        ("the Docker socket", _has_engine),
        ("the admin token", _has_token),
        ("an app set", _has_app_set),
        ("failure_action: rollback, which undoes a broken image", rolls_back),
    ):
        if has(live) and not has(wanted):
            yield essential


def _has_engine(spec: Json) -> bool:
    host = _environment(spec).get("DOCKER_HOST") or "unix:///var/run/docker.sock"
    return not host.startswith("unix://") or _is_mounted(spec, host.removeprefix("unix://"))


def _has_token(spec: Json) -> bool:
    environment = _environment(spec)
    return bool(environment.get(TOKEN)) or _is_mounted(spec, environment.get(f"{TOKEN}_FILE", ""))


def _has_app_set(spec: Json) -> bool:
    path = _flag(spec, "appset-dir") or _flag(spec, "config") or DEFAULT_APP_SET
    return bool(_flag(spec, "appset-repo")) or _is_mounted(spec, path)


def _downgrade(name: str, live: Json, wanted: Json) -> Iterator[str]:
    """An older build may not understand the app set, and then nothing would read the commit that corrects it."""
    old, new = (_tag(spec) for spec in (live, wanted))
    comparable = _repository(live) == _repository(wanted) and all(map(_STRICT_VERSION.fullmatch, (old, new)))
    if comparable and Version.parse(new).compare(Version.parse(old)) < 0:
        yield f"{name} would go back from {old} to {new}; downgrade the controller with docker stack deploy"


def _tag(spec: Json) -> str:
    return images.image(spec).partition("@")[0].rpartition("/")[2].partition(":")[2]


def _repository(spec: Json) -> str:
    return images.image(spec).partition("@")[0].removesuffix(f":{_tag(spec)}")


def _environment(spec: Json) -> dict[str, str]:
    return {name: value for name, _, value in (each.partition("=") for each in container(spec).get("Env") or ())}


def _flag(spec: Json, name: str) -> str:
    words = " ".join([*(container(spec).get("Command") or ()), *(container(spec).get("Args") or ())])
    found = re.search(rf"(?:^| )--?{name}[= ](\S+)", words)
    return found[1] if found else _environment(spec).get(f"SWARMCLI_CD_{name.upper().replace('-', '_')}", "")


def _is_mounted(spec: Json, path: str) -> bool:
    settings = container(spec)
    targets = [mount["Target"] for mount in settings.get("Mounts") or ()]
    for kind, folder in (("Configs", "/"), ("Secrets", "/run/secrets/")):
        files = (each["File"]["Name"] for each in settings.get(kind) or () if each.get("File"))
        targets += [name if name.startswith("/") else folder + name for name in files]
    # Something at the path, above it, or in the folder that it names.
    return bool(path) and any(
        f"{path}/".startswith(f"{each.rstrip('/')}/") or each.startswith(f"{path}/") for each in targets
    )
