"""A pass's findings in the shapes that the API serves."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import cast

from reconcile import status as shapes
from reconcile.models import Detail
from reconcile.observed import LiveStack
from reconcile.passes import conditions, operations, preview, removal
from reconcile.passes.context import Pass
from reconcile.plan import feasibility
from reconcile.plan.application import Plan
from reconcile.plan.drift import release_drift
from reconcile.plan.prune import Leftover
from reconcile.plan.releases import ReleasePlan
from reconcile.plan.services import ServicePlan
from reconcile.records import DEPLOYED, Record

MOST_WARNINGS = 100


@dataclass(frozen=True)
class Report:
    status: shapes.Status
    releases: list[shapes.ReleaseStatus]
    diff: shapes.Diff
    history: list[shapes.ReleaseHistory]
    observed: bool = True


def planned(run: Pass, plan: Plan) -> Report:
    doomed = pending_deletions(run, plan)
    releases = [_release(run, plan, each, doomed) for each in plan.releases]
    actions = Counter(each["action"] for each in releases)
    summary: shapes.SyncSummary = {
        "install": actions["install"],
        "upgrade": actions["upgrade"],
        "unchanged": actions["unchanged"],
    }
    drifts = [each["drift"] for each in releases if "drift" in each]
    if drifted := sum(each["state"] == "detected" for each in drifts):
        summary["drifted"] = drifted
    pruning = plan.doomed_releases and not removal.all_given_up(run)
    in_sync = all(each["sync"] == "synced" for each in releases) and not pruning
    status = _status(
        run, {"state": "synced" if in_sync else "out-of-sync", "revision": run.row.commit, "summary": summary}, releases
    )
    if drifts:
        status["drift"] = _drift_counts(drifts)
    if warnings := [run.masked(each) for each in dict.fromkeys([*_warnings(run, plan), *run.warnings])][:MOST_WARNINGS]:
        status["warnings"] = warnings
    history = [_history(each.live) for each in plan.releases]
    return Report(status, releases, preview.diff_of(run, plan, doomed, warnings), history)


def unplanned(run: Pass, *, observed: bool) -> Report:
    """With no plan the last sync verdict stands, unless it was the swarm that could not be read."""
    last = Detail.objects.filter(application=run.row).first() or Detail()
    sync = cast("shapes.Sync", {key: value for key, value in run.row.status["sync"].items() if key != "lastSync"})
    releases: dict[str, shapes.ReleaseStatus] = {each["name"]: each for each in last.releases}
    history = last.history
    if observed:
        stacks = [run.snapshot.stack(name) for name in run.snapshot.releases_of(run.owner)]
        stacks = [each for each in stacks if each.name in releases or not releases]
        for live in stacks:
            services = conditions.services_of(run, live, None, syncing=False)
            known = releases.get(live.name) or _recorded_release(live)
            releases[live.name] = known | {"services": services, "health": conditions.health_of(services)}
        history = [_history(live) for live in stacks] or history
    else:
        sync["state"] = "unknown"
        for release in releases.values():
            services = [_unknown(each) for each in release.get("services", ())]
            release |= {"sync": "unknown", "services": services, "health": conditions.health_of(services)}
    status = _status(run, sync, list(releases.values()), observed=observed)
    if drift := run.row.status.get("drift"):
        status["drift"] = drift if observed else {"state": "unknown", "services": 0}
    diff = last.diff | {"refused": run.error} if run.error else last.diff
    return Report(status, list(releases.values()), diff, history, observed)


def pending_deletions(run: Pass, plan: Plan) -> list[Leftover]:
    return [each for each in plan.doomed if not removal.given_up(run, each)]


def progress(run: Pass, service: ServicePlan) -> shapes.ServiceProgress:
    entry: shapes.ServiceProgress = {
        "release": service.subject.release,
        "name": service.name,
        "state": service.rollout,
        "running": service.health.running + service.health.completed,
        "desired": service.health.target,
    }
    return entry | {"message": run.masked(service.message)} if service.message else entry


def _status(
    run: Pass, sync: shapes.Sync, releases: list[shapes.ReleaseStatus], *, observed: bool = True
) -> shapes.Status:
    services = [service for release in releases for service in release.get("services", ())]
    status: shapes.Status = {"sync": sync, "health": conditions.health_of(services)}
    if run.last_sync:
        sync["lastSync"] = run.last_sync
    if run.error:
        status["error"] = run.error
    if run.suspensions if observed else run.row.status.get("suspended"):
        status["suspended"] = True
    if run.held:
        status["held"] = run.masked(run.held)
    if running := operations.running(run):
        last = running[-1]
        status["runningSync"] = {
            "id": last.pk,
            "revision": last.revision,
            "startedAt": shapes.timestamp(last.started_at or last.requested_at),
        }
        if last.actor:
            status["runningSync"]["actor"] = last.actor
    return status


def _release(run: Pass, plan: Plan, release: ReleasePlan, doomed: list[Leftover]) -> shapes.ReleaseStatus:
    services = conditions.services_of(
        run, release.live, release, syncing=bool(operations.running(run) and release.has_work)
    )
    drift = release_drift(release, plan.situation, plan.leftovers, doomed)
    in_sync = release.action == "unchanged" and not (drift and drift["state"] == "detected")
    status: shapes.ReleaseStatus = {
        "name": release.name,
        "chart": release.release.chart.name,
        "version": release.release.chart.version,
        "revision": release.live.record.revision if release.live.record else 0,
        "action": release.action,
        "sync": "synced" if in_sync else "out-of-sync",
        "health": conditions.health_of(services),
        "services": services,
    }
    if release.release.wave:
        status["wave"] = release.release.wave
    if compatibility := release.release.compatibility:
        status["compat"] = cast(
            "shapes.Compat", {key: value for key, value in asdict(compatibility).items() if value or key != "reason"}
        )
    if drift:
        status["drift"] = drift
        for entry in drift.get("services", ()):
            if "message" in entry:
                entry["message"] = run.masked(entry["message"])
            for field in entry.get("fields", ()):
                field |= {"field": run.masked(field["field"]), "live": run.masked(field["live"])}
    return status


def _recorded_release(live: LiveStack) -> shapes.ReleaseStatus:
    latest = _revision(live.records[-1], current=True)
    return {
        "name": live.name,
        "chart": latest["chart"],
        "version": latest["version"],
        "revision": latest["revision"],
        "action": "unchanged",
        "sync": "unknown",
        "health": conditions.health_of([]),
    }


def _unknown(service: shapes.ServiceStatus) -> shapes.ServiceStatus:
    return {
        "name": service["name"],
        "mode": service["mode"],
        "running": 0,
        "desired": service["desired"],
        "health": "unknown",
    }


def _drift_counts(drifts: list[shapes.ReleaseDrift]) -> shapes.Drift:
    states = {each["state"] for each in drifts}
    services = [service for each in drifts for service in each.get("services", ())]
    counts: shapes.Drift = {
        "state": "detected" if "detected" in states else "unknown" if "unknown" in states else "none",
        "services": len(services),
    }
    if resources := sum(len(each.get("resources", ())) for each in drifts):
        counts["resources"] = resources
    messages = [f"{each['name']}: {each['message']}" for each in services if "message" in each]
    if messages := messages + [each["message"] for each in drifts if "message" in each]:
        counts["message"] = messages[0]
    return counts


def _warnings(run: Pass, plan: Plan) -> Iterator[str]:
    for release in plan.releases:
        yield from release.release.stack.warnings
        yield from feasibility.warnings(release)
        if not release.release.reproducible:
            yield f"{release.name} renders differently every time, so only new inputs or a sync deploy it again"
        if unpinned := [each.name for each in release.services if each.progress and each.progress.unpinned]:
            yield f"{', '.join(unpinned)}: deployed by tag, as no registry gave a digest"
    why = plan.spared_because or "syncPolicy.prune would remove it"
    for name in plan.orphans if not plan.doomed_releases else ():
        yield f"the release {name} is no longer declared and keeps running; {why}"


def _history(live: LiveStack) -> shapes.ReleaseHistory:
    return {
        "name": live.name,
        "revisions": [_revision(each, current=each is live.records[-1]) for each in reversed(live.records)],
    }


def _revision(record: Record, *, current: bool) -> shapes.Revision:
    notes = {name: value for name in ("commit", "author", "subject", "actor") if (value := record.note(name))}
    known = {
        "revision": record.revision,
        "chart": record.labels.get("com.swarmcli.chart", ""),
        "version": record.labels.get("com.swarmcli.chart.version", ""),
        "status": "superseded" if record.status == DEPLOYED and not current else record.status,
        "created": record.labels.get("com.swarmcli.created", ""),
        "owner": record.stamp,
    }
    return cast("shapes.Revision", known | notes)
