"""What is measured, for one shape of fleet."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.fleet.contenders import Baseline, Controller, create_directly, seconds, until
from benchmarks.fleet.workload import Fleet, Shape, commit
from devtools.proxy import Proxy
from devtools.sandbox import Sandbox
from devtools.servers import PASSWORD, PostgreSQL, Redis

CHECKS, EDITS = 5, 11
QUIET_SECONDS = 30
"""After a write, the controller watches the swarm more closely for about this long."""


@dataclass(frozen=True)
class Figure:
    name: str
    ours: float
    unit: str
    baseline: float | None = None


@contextmanager
def drained_swarm() -> Iterator[Sandbox]:
    with Sandbox() as swarm:
        swarm.drain()
        yield swarm


@contextmanager
def _servers(shape: Shape) -> Iterator[dict[str, str]]:
    if not shape.workers:
        yield {}
        return
    with PostgreSQL() as database, Redis() as broker:
        settings = {
            "DATABASE_URL": database.url,
            "BROKER_URL": broker.url,
            "DATABASE_PASSWORD": PASSWORD,
            "BROKER_PASSWORD": PASSWORD,
        }
        yield {f"SWARMCLI_CD_{name}": value for name, value in settings.items()}


@contextmanager
def installed(shape: Shape) -> Iterator[tuple[Controller, Sandbox, float]]:
    """A new controller that has installed a new fleet on a new swarm, and how long that took."""
    with tempfile.TemporaryDirectory() as folder, drained_swarm() as swarm, _servers(shape) as environment:
        controller = Controller(Path(folder), Fleet(Path(folder), shape), environment)
        try:
            controller.start(swarm.host)
            yield controller, swarm, _install(controller, controller.fleet)
        finally:
            controller.stop()


def measure(shape: Shape, installs: int, idle_seconds: int, soak_seconds: int) -> Iterator[Figure]:
    """The contenders take turns at installing, and the other measures follow the last round."""
    ours, theirs, floors = [], [], []
    for rounds_left in reversed(range(installs)):
        with drained_swarm() as swarm:
            floors.append(seconds(partial(create_directly, swarm.host, shape.stacks)))
        with tempfile.TemporaryDirectory() as folder, drained_swarm() as swarm:
            baseline = Baseline(Path(folder), Fleet(Path(folder), shape), swarm.host)
            theirs.append(seconds(partial(baseline.deploy, baseline.fleet.names)))
            check, by_hand = (0.0, 0.0) if rounds_left else _redeploy(baseline)
        with installed(shape) as (controller, swarm, took):
            ours.append(took)
            if not rounds_left:
                yield Figure("install all", median(ours), "s", median(theirs))
                yield Figure("install, the Engine alone", median(floors), "s")
                yield from _changes(controller, swarm, check, by_hand)
                yield from _idle(controller, idle_seconds)
                yield from _soak(controller, swarm, soak_seconds)
                yield from _restart(controller, swarm)


def _redeploy(baseline: Baseline) -> tuple[float, float]:
    """The seconds for all stacks when none has changed, and for one that has."""
    fleet = baseline.fleet

    def after_commit(changed: list[str]) -> float:
        fleet.change(changed)
        return seconds(lambda: baseline.deploy(changed or fleet.names))

    checks = [after_commit([]) for _ in range(3 if len(fleet.names) <= 200 else 1)]
    return median(checks), median(after_commit([name]) for name in fleet.names[:EDITS])


def _changes(controller: Controller, swarm: Sandbox, check: float, by_hand: float) -> Iterator[Figure]:
    fleet = controller.fleet
    for _ in range(fleet.shape.revisions - 1):
        _check(controller, fleet, fleet.names)
    yield Figure("check all, none changed", median(_check(controller, fleet, []) for _ in range(CHECKS)), "s", check)
    sample = fleet.names[:: max(1, len(fleet.names) // EDITS)][:EDITS]
    pushes = median(_push(controller, swarm, name) for name in sample)
    yield Figure("webhook to update", pushes * 1000, "ms", by_hand * 1000)
    yield Figure("hand edit to correction", median(_edit(swarm, name) for name in sample) * 1000, "ms", by_hand * 1000)


def _install(controller: Controller, fleet: Fleet) -> float:
    commit(controller.app_set, {"applications.yaml": fleet.app_set()})
    return seconds(lambda: controller.push([controller.app_set])) + seconds(lambda: controller.await_sync({}))


def _check(controller: Controller, fleet: Fleet, changed: list[str]) -> float:
    commits = fleet.change(changed)
    return seconds(lambda: controller.push(commits)) + seconds(lambda: controller.await_sync(commits))


def _environment(swarm: Sandbox, name: str) -> list[str]:
    api: Any = swarm.manager.api
    found: list[str] = api.inspect_service(f"{name}_web")["Spec"]["TaskTemplate"]["ContainerSpec"]["Env"]
    return found


def _push(controller: Controller, swarm: Sandbox, name: str) -> float:
    before, commits = _environment(swarm, name), controller.fleet.change([name])
    took = seconds(lambda: controller.push(commits)) + seconds(
        lambda: until(lambda: _environment(swarm, name) != before, 0.003)
    )
    controller.await_sync(commits)
    return took


def _edit(swarm: Sandbox, name: str) -> float:
    api: Any = swarm.manager.api
    live = api.inspect_service(f"{name}_cache")
    edited = live["Spec"] | {"Mode": {"Replicated": {"Replicas": 7}}}
    api.post(
        f"{api.base_url}/services/{live['ID']}/update?version={live['Version']['Index']}", json=edited
    ).raise_for_status()
    took = seconds(
        lambda: until(lambda: api.inspect_service(live["ID"])["Spec"]["Mode"] == live["Spec"]["Mode"], 0.003)
    )
    time.sleep(0.2)
    return took


def _idle(controller: Controller, duration: int) -> Iterator[Figure]:
    if duration:
        time.sleep(QUIET_SECONDS)
        before = controller.cpu_seconds()
        time.sleep(duration)
        yield Figure("idle CPU", (controller.cpu_seconds() - before) / duration * 100, "% of a core")
    yield Figure("memory", controller.megabytes(), "MB")


def _soak(controller: Controller, swarm: Sandbox, duration: int) -> Iterator[Figure]:
    """A commit to one stack every few seconds."""
    names, began = controller.fleet.names, time.monotonic()
    samples: list[float] = []
    while time.monotonic() < began + duration:
        _push(controller, swarm, names[len(samples) % len(names)])
        samples.append(controller.megabytes())
        time.sleep(3)
    for quarter in range(4) if len(samples) >= 4 else ():
        part = samples[quarter * len(samples) // 4 : (quarter + 1) * len(samples) // 4]
        yield Figure(f"memory, soak quarter {quarter + 1}", median(part), "MB")


def _restart(controller: Controller, swarm: Sandbox) -> Iterator[Figure]:
    """Behind a proxy that counts the Engine's calls."""
    controller.stop()
    with Proxy(swarm.host) as proxy:
        commits = controller.fleet.change([])
        started = seconds(lambda: controller.start(proxy.host))
        yield Figure("start to first answer", started, "s")
        yield Figure("start to all checked", started + seconds(lambda: controller.await_sync(commits)), "s")
        yield Figure("Engine calls until then", len(proxy.requests), "")
        proxy.requests.clear()
        _check(controller, controller.fleet, [])
        yield Figure("Engine calls in a check", len(proxy.requests), "")
        yield Figure("Engine writes in a check", sum(not each.startswith("GET") for each in proxy.requests), "")
        proxy.requests.clear()
        _push(controller, swarm, controller.fleet.names[0])
        yield Figure("Engine calls in a push", len(proxy.requests), "")
        yield Figure("Engine writes in a push", sum(not each.startswith("GET") for each in proxy.requests), "")
        controller.stop()
