"""The controller's own state."""

from collections.abc import Iterator
from typing import Any

from cdproject.cli.screen import Screen
from cdproject.cli.views.words import caution, problem, short, when

STALE = "the newest app set does not load, so the last good one is running"
NO_WORKER = "no worker is alive, so nothing is checked or deployed"


def show_status(screen: Screen, status: dict[str, Any]) -> None:
    app_set = status["appSet"]
    alive = status.get("workers", {}).get("alive")
    held_by = ", ".join(app_set.get("pruneHeldBy") or ())
    screen.fields(
        [
            ("Mode", app_set.get("mode")),
            ("Source", app_set.get("source")),
            ("Revision", short(app_set.get("revision"))),
            ("Loaded", when(app_set.get("loadedAt"))),
            ("Applications", str(status["applications"])),
            ("Workers", problem(NO_WORKER) if alive == 0 else alive and f"{alive} alive"),
            *(("Swarm", _swarm(swarm)) for swarm in status.get("swarms") or ()),
            ("Stale", caution(f"yes: {STALE}") if app_set.get("stale") else None),
            ("Error", problem(app_set.get("error"))),
            ("Orphaned", caution(", ".join(app_set.get("orphaned") or ()))),
            ("Pruned", ", ".join(app_set.get("pruned") or ())),
            ("Prune held", held_by and f"waiting for {held_by}"),
        ]
    )


def _swarm(swarm: dict[str, str]) -> str:
    name = swarm["name"] or "local"
    return problem(f"{name}: {swarm['error']}") if swarm.get("error") else f"{name}: reachable"


def troubles(status: dict[str, Any]) -> Iterator[str]:
    """What is wrong with the controller, and so makes whatever it says of an application doubtful."""
    app_set = status["appSet"]
    if app_set.get("error"):
        yield f"{STALE if app_set.get('stale') else 'the app set does not load'}:\n{app_set['error']}"
    if status.get("workers", {}).get("alive") == 0:
        yield NO_WORKER
    yield from (f"cannot read swarm {_swarm(swarm)}" for swarm in status.get("swarms") or () if swarm.get("error"))
