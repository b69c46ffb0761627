"""The order of an apply. Waves, `wait`, sequential rollouts and `depends_on` are all the same barrier."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from itertools import groupby

from reconcile.plan.releases import ReleasePlan
from reconcile.plan.services import ServicePlan

ROLLOUT_LABEL = "com.swarmcli.rollout"


@dataclass(frozen=True)
class Batch:
    """The services of one release that can be written now."""

    release: ReleasePlan
    services: tuple[ServicePlan, ...]


@dataclass(frozen=True)
class Frontier:
    """How far an apply has got. It is derived afresh from the records, so it survives a restart."""

    batches: tuple[Batch, ...] = ()
    blockers: tuple[ServicePlan, ...] = ()
    """Unconverged services that a barrier waits for."""
    may_advance: bool = False
    """A service that is still rolling out holds back a write within its own release."""

    @property
    def applied(self) -> bool:
        return not self.batches and not self.blockers


def frontier(releases: Sequence[ReleasePlan], *, wait: bool) -> Frontier:
    steps = _steps(releases, wait)
    for index, step in enumerate(steps):
        batches = []
        within: dict[str, ServicePlan] = {}
        for release in step:
            blocked = dict(_blocked(release)) if release.writes else {}
            ready = tuple(service for service in release.writes if service.key not in blocked)
            if ready or release.new_revision or release.owes_contents:
                batches.append(Batch(release, ready))
            within |= {blocked[each.key].name: blocked[each.key] for each in release.writes if each.key in blocked}
        blockers = within | {each.name: each for release in step for each in release.deferred}
        if wait or any(release.has_work for later in steps[index + 1 :] for release in later):
            blockers |= {
                each.name: each for release in step for each in release.services if each.rollout != "converged"
            }
        if batches or blockers:
            may_advance = any(each.rollout == "progressing" for each in within.values())
            return Frontier(tuple(batches), tuple(blockers.values()), may_advance)
    return Frontier()


def is_awaited(release: ReleasePlan, releases: Sequence[ReleasePlan], *, wait: bool) -> bool:
    return wait or any(other.release.wave > release.release.wave for other in releases)


def _steps(releases: Sequence[ReleasePlan], wait: bool) -> list[list[ReleasePlan]]:
    ordered = sorted(releases, key=lambda plan: plan.release.wave)
    if wait:
        return [[release] for release in ordered]
    return [list(wave) for _, wave in groupby(ordered, key=lambda plan: plan.release.wave)]


def _blocked(release: ReleasePlan) -> Iterator[tuple[str, ServicePlan]]:
    """Each service that may not be written yet, with the earliest unconverged one that it waits for."""
    holding: dict[str, ServicePlan] = {}
    for service in _in_order(release):
        awaited = holding if is_sequential(service) else service.subject.service.awaits
        if blocker := next((holding[key] for key in awaited if key in holding), None):
            holding[service.key] = blocker
            yield service.key, blocker
        elif service.rollout != "converged":
            holding[service.key] = service


def _in_order(release: ReleasePlan) -> Iterator[ServicePlan]:
    """Dependencies first, and sequential services as late as they can be: by name, and the controller's own last."""
    by_key = {service.key: service for service in release.services}
    sorter = TopologicalSorter({key: service.subject.service.awaits for key, service in by_key.items()})
    sorter.prepare()
    ready: list[tuple[bool, bool, str]] = []
    while sorter.is_active():
        for key in sorter.get_ready():
            heapq.heappush(ready, (by_key[key].subject.is_controller, is_sequential(by_key[key]), key))
        *_, key = heapq.heappop(ready)
        yield by_key[key]
        sorter.done(key)


def is_sequential(service: ServicePlan) -> bool:
    return service.subject.is_controller or service.wanted["Labels"].get(ROLLOUT_LABEL) == "sequential"
