"""All applications, a row each, with the reasons for any trouble beneath."""

from collections import defaultdict
from collections.abc import Iterator

from cdproject.cli.screen import GAP, Screen
from cdproject.cli.views.words import caution, counted, heading, short, state
from reconcile.status import Status

HEADERS = ("NAME", "SYNC", "DRIFT", "HEALTH", "SERVICES", "REVISION", "RECONCILE", "NOTE")
MOST_NAMES = 5


def show_list(screen: Screen, statuses: dict[str, Status]) -> None:
    if not statuses:
        screen.line("No applications. Declare them in the app set; `swarmcli-cd status` shows where that is.")
        return
    failing = any(status.get("error") for status in statuses.values())
    rows = [_row(name, status, failing=failing) for name, status in statuses.items()]
    cramped = screen.width is not None and _width(rows) > screen.width
    screen.table(HEADERS, [[*row[:-1], ""] for row in rows] if cramped else rows)

    affected: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for name, status in statuses.items():
        notes = dict.fromkeys(_notes(status) if cramped else (), "")
        for reason in (notes | dict(_reasons(status))).items():
            affected[reason].append(name)
    for (what, why), names in affected.items():
        if screen.width and len(names) > MOST_NAMES:
            names = [*names[: MOST_NAMES - 1], f"and {len(names) - MOST_NAMES + 1:,} more"]
        screen.line()
        screen.line(heading(f"{', '.join(names)}: {what}"))
        if why:
            screen.line("  ", why)


def _width(rows: list[list[str]]) -> int:
    """What the table needs with its notes. Without that room they go beneath it."""
    columns = zip(HEADERS, zip(*rows, strict=True), strict=True)
    return sum(max(len(header), *map(len, cells)) + GAP for header, cells in columns if any(cells)) - GAP


def _row(name: str, status: Status, *, failing: bool) -> list[str]:
    services = status["health"]["services"]
    return [
        name,
        state(status["sync"]["state"]),
        state(drift["state"]) if (drift := status.get("drift")) else "",
        state(status["health"]["state"]),
        f"{services['healthy']}/{services['total']}",
        short(status["sync"].get("revision")) or "-",
        state("failed" if status.get("error") else "ok") if failing else "",
        caution(",".join(_notes(status))),
    ]


def _notes(status: Status) -> Iterator[str]:
    if status.get("runningSync"):
        yield "syncing"
    if status.get("suspended"):
        yield "suspended"
    elif status.get("held"):
        yield "held"
    if warnings := status.get("warnings"):
        yield counted(len(warnings), "warning")


def _reasons(status: Status) -> Iterator[tuple[str, str]]:
    last = status["sync"].get("lastSync")
    if error := status.get("error"):
        yield "reconcile failed", error
    elif last and not last["succeeded"] and status["sync"]["state"] != "synced":
        yield "the last sync failed", last.get("error", "")
    elif status["health"]["state"] == "degraded" and (message := status["health"].get("message")):
        yield "degraded", message
    if (held := status.get("held")) and not status.get("suspended"):
        yield "held", held
