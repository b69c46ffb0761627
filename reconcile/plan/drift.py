"""How a release that git has not changed differs from what is running."""

from collections.abc import Collection, Iterator

from reconcile.plan.prune import Leftover
from reconcile.plan.releases import ReleasePlan
from reconcile.plan.services import ServicePlan
from reconcile.plan.situation import Situation
from reconcile.status import ReleaseDrift, Resource, ServiceDrift

MOST_FIELDS = 20


def release_drift(
    plan: ReleasePlan, situation: Situation, leftovers: Collection[Leftover], doomed: Collection[Leftover]
) -> ReleaseDrift | None:
    """None if nothing was compared. A rollback, and what a sync would prune, show in either drift mode."""
    live = situation.application.drift_detection == "live" and plan.action == "unchanged"
    if live and plan.held:
        return {"state": "unknown", "message": "the chart renders differently every time, so it cannot be compared"}
    # After a rollback, a service may run secret material that the manifest no longer has.
    held_secrets = any(record.note("sensitive") for record in plan.live.records[:-1])
    services = [entry for service in plan.services for entry in _service(service, situation, live, held_secrets)]
    for each in leftovers if live else doomed if plan.action == "unchanged" else ():
        if each.release == plan.name and each.kind == "service":
            services.append({"name": each.name, "reason": "unexpected"})
            if each.proof:
                services[-1]["orphaned"] = True
    pruned = (each for each in doomed if each.release == plan.name and plan.action == "unchanged")
    resources: list[Resource] = [{"kind": each.kind, "name": each.name} for each in pruned if each.kind != "service"]
    if not (services or resources):
        return {"state": "none"} if live else None
    drift: ReleaseDrift = {"state": "detected"}
    if services:
        drift["services"] = services
    if resources:
        drift["resources"] = resources
    return drift


def _service(service: ServicePlan, situation: Situation, live: bool, held_secrets: bool) -> Iterator[ServiceDrift]:
    if not (service.rejected or (live and service.drifted)):
        return
    entry: ServiceDrift = {
        "name": service.name,
        "reason": "rolled-back" if service.rejected else "modified" if service.live else "missing",
    }
    if service.differences:
        rolled_back = service.live is not None and service.live.update.state.startswith("rollback")
        sensitive = service.subject.service.sensitive or (held_secrets and rolled_back)
        shown = ((each.name, each.shown(sensitive=sensitive)) for each in service.differences[:MOST_FIELDS])
        entry["fields"] = [{"field": name, "desired": desired, "live": live} for name, (desired, live) in shown]
    if len(service.differences) > MOST_FIELDS:
        entry["truncated"] = len(service.differences) - MOST_FIELDS
    if service.rejected:
        entry["message"] = f"{service.message}; commit a fix, or sync with --retry"
    elif service.deferred and service.name in situation.postponed:
        entry["message"] = "something else keeps changing it, so corrections are slowing down; see ignoreDifferences"
    elif service.deferred:
        entry["message"] = "it will be corrected when the update in progress ends"
    yield entry
