"""One application: where it comes from, how it stands, and its releases and services."""

from collections.abc import Iterator
from typing import Any

from cdproject.cli.screen import Screen
from cdproject.cli.views.drift import show_drift
from cdproject.cli.views.words import at, caution, heading, problem, short, state, when
from reconcile.status import ReleaseStatus, ServiceStatus, Status

RELEASE_HEADERS = ("RELEASE", "CHART", "VERSION", "REV", "WAVE", "ACTION", "SYNC", "HEALTH")
SERVICE_HEADERS = ("SERVICE", "MODE", "REPLICAS", "HEALTH", "UPDATE", "MESSAGE")

Fields = Iterator[tuple[str, str | None]]


def show_application(screen: Screen, view: dict[str, Any]) -> None:
    spec, status = view["spec"], view["status"]
    releases: list[ReleaseStatus] = status.get("releases") or []
    screen.line(heading(spec["name"]))
    screen.fields(
        [
            *_declared(spec),
            *_standing(status),
            *_concerns(status, releases),
            ("Observed", when(status.get("observedAt"))),
        ],
        indent=2,
    )
    if releases:
        waves = len({release.get("wave", 0) for release in releases}) > 1
        screen.line()
        screen.table(RELEASE_HEADERS, [_release(release, waves=waves) for release in releases])
    if services := [_service(service) for release in releases for service in release.get("services") or ()]:
        screen.line()
        screen.table(SERVICE_HEADERS, services)
    show_drift(screen, releases)


def _declared(spec: dict[str, Any]) -> Fields:
    source = spec["source"]
    chart = source.get("chart") or {}
    yield "Source", f"{source['repoURL']} @ {source['revision']}"
    yield "Stack files", ", ".join((source.get("compose") or {}).get("files") or ())
    yield "Chart", " ".join(chart[key] for key in ("path", "ref", "version") if chart.get(key))
    yield "Release file", source.get("releaseFile")
    yield "Project", spec.get("project")
    yield "Swarm", (spec.get("destination") or {}).get("swarm")
    yield "Self", "yes: this is the controller's own stack" if spec.get("self") else None
    yield "Depends on", ", ".join(spec.get("dependsOn") or ())
    yield "Policy", "automated" if (spec.get("syncPolicy") or {}).get("automated") else "manual"


def _standing(status: Status) -> Fields:
    sync, health = status["sync"], status["health"]
    yield "Sync", state(sync["state"], at(sync.get("revision")).strip())
    yield "Health", state(health["state"], "({healthy}/{total} services)".format_map(health["services"]))
    yield "", health.get("message")
    if drift := status.get("drift"):
        yield "Drift", state(drift["state"])
        yield "", drift.get("message")
    if running := status.get("runningSync"):
        actor = f", asked by {running['actor']}" if running.get("actor") else ""
        yield "Syncing", caution(f"{short(running['revision'])} since {when(running['startedAt'])}{actor}")
    # A sync is recorded as succeeded once all is written, which is no verdict while its rollout goes on.
    if (last := sync.get("lastSync")) and not (
        running and last["succeeded"] and last["revision"] == running["revision"]
    ):
        outcome = "succeeded" if last["succeeded"] else "failed"
        yield "Last sync", state(outcome, f"{at(last['revision'])}, {when(last['finishedAt'])}".strip(" ,"))
        yield "", last.get("error") if last.get("error") != status.get("error") else None


def _concerns(status: Status, releases: list[ReleaseStatus]) -> Fields:
    if status.get("suspended"):
        yield "Suspended", caution("yes: nothing is deployed automatically until `app resume`")
    else:
        yield "Held", caution(status.get("held"))
    yield "Error", problem(status.get("error"))
    for warning in status.get("warnings") or ():
        yield "Warning", caution(warning)
    for release in releases:
        if (compat := release.get("compat")) and compat["status"] != "ok":
            reason = compat.get("reason") or f"needs chart engine {compat['required']}, this is {compat['engine']}"
            yield "Compatibility", state(compat["status"], f"({release['name']}): {reason}")


def _release(release: ReleaseStatus, *, waves: bool) -> list[str]:
    return [
        release["name"],
        release["chart"] if release["version"] else "",
        release["version"],
        str(release["revision"] or "-"),
        str(release.get("wave", 0)) if waves else "",
        state(release["action"]),
        state(release["sync"]),
        state(release["health"]["state"]),
    ]


def _service(service: ServiceStatus) -> list[str]:
    completed = service.get("completed")
    update = service.get("updateState", "")
    return [
        service["name"],
        service["mode"],
        f"{completed}/{service['desired']} done" if completed else f"{service['running']}/{service['desired']}",
        state(service["health"]),
        "" if update == "completed" else update,
        service.get("message", ""),
    ]
