"""Published ports that two services would both hold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from reconcile.desired import Json
from reconcile.observed import LiveService, Snapshot
from reconcile.plan.releases import ReleasePlan
from reconcile.plan.services import ServicePlan
from reconcile.plan.steps import is_sequential

Port = tuple[int, str]


@dataclass(frozen=True)
class Clash:
    taker: ServicePlan
    holder: LiveService
    port: Port
    fatal: bool
    """The Engine refuses it. Two host-mode ports are accepted, and clash only on one node."""


def published(spec: Json) -> dict[Port, str]:
    """Each fixed published port, with its mode."""
    return {
        (port["PublishedPort"], port.get("Protocol") or "tcp"): port.get("PublishMode") or "ingress"
        for port in (spec.get("EndpointSpec") or {}).get("Ports") or ()
        if port.get("PublishedPort")
    }


def clashes(releases: Sequence[ReleasePlan], snapshot: Snapshot) -> Iterator[Clash]:
    """Ports that this plan newly takes and another service holds at the time."""
    taken = {
        port: (service, mode)
        for release in releases
        for service in release.writes
        for port, mode in published(service.wanted).items()
        if not service.live or published(service.live.spec).get(port) != mode
    }
    takers = {service.name for service, _ in taken.values()}
    writes = {service.name: service for release in releases for service in release.writes}
    for holder in snapshot.services() if taken else ():
        for port, mode in published(holder.spec).items():
            if port not in taken or (taker := taken[port][0]).name == holder.name:
                continue
            if (giver := writes.get(holder.name)) and holder.name not in takers and _gives_first(giver, taker, port):
                continue
            yield Clash(taker, holder, port, "ingress" in (mode, taken[port][1]))


def givers_first(services: Sequence[ServicePlan]) -> list[ServicePlan]:
    def takes(service: ServicePlan) -> bool:
        return bool(published(service.wanted).keys() - (published(service.live.spec) if service.live else {}))

    return sorted(services, key=takes)


def _gives_first(giver: ServicePlan, taker: ServicePlan, port: Port) -> bool:
    """No barrier can put the write that frees the port after the one that takes it."""
    unordered = not giver.subject.service.awaits and not is_sequential(giver)
    return unordered and giver.subject.release == taker.subject.release and port not in published(giver.wanted)
