"""What was changed on the swarm behind git's back, as desired against live."""

from cdproject.cli.screen import Screen, Style, Styled
from cdproject.cli.views.words import counted, heading, state
from reconcile.status import ReleaseStatus, ServiceDrift

ROLLED_BACK = "Swarm rolled this back. It is not pushed again until a commit changes it, or `app sync --retry`."


def show_drift(screen: Screen, releases: list[ReleaseStatus]) -> None:
    for release in releases:
        drift = release.get("drift")
        if not drift or drift["state"] == "none":
            continue
        screen.line()
        screen.line(heading(f"Drift in {release['name']}: "), state(drift["state"]))
        if message := drift.get("message"):
            screen.line("  ", message)
        for service in drift.get("services") or ():
            _show_service(screen, service)
        for resource in drift.get("resources") or ():
            screen.line(f"  {resource['kind']} {resource['name']}: ", state("orphaned"))


def _show_service(screen: Screen, service: ServiceDrift) -> None:
    screen.line(
        f"  service {service['name']}: ", state(service["reason"], "(orphaned)" * service.get("orphaned", False))
    )
    rows: list[tuple[str, str, str]] = []
    for field in service.get("fields") or ():
        rows.append((field["field"], Styled("desired", Style.DIM), Styled(field["desired"] or "(none)", Style.GREEN)))
        rows.append(("", Styled("live", Style.DIM), Styled(field["live"] or "(none)", Style.RED)))
    screen.rows(rows, indent=4)
    if truncated := service.get("truncated"):
        screen.line("    ", f"and {counted(truncated, 'more field')}")
    if message := service.get("message"):
        screen.line("    ", message)
    if service["reason"] == "rolled-back":
        screen.line("    ", ROLLED_BACK)
