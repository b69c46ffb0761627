"""What is wrong and why, in the order in which a person should hear it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from django.template.defaultfilters import pluralize

from api.shapes import ControllerStatus
from reconcile.status import Status


@dataclass(frozen=True)
class Notice:
    tone: Literal["bad", "warn", "busy", "paused"]
    title: str
    text: str


def of_controller(status: ControllerStatus) -> Iterator[Notice]:
    if not status["workers"]["alive"]:
        yield Notice(
            "bad", "No worker is alive", "Nothing is checked or deployed, and every status may be out of date."
        )
    if error := status["appSet"].get("error"):
        stale = "The app set is stale, so the last good one is running"
        yield Notice("bad", stale if status["appSet"]["stale"] else "The app set does not load", error)
    for swarm in status.get("swarms", ()):
        if "error" in swarm:
            yield Notice("bad", f"Cannot read the swarm {swarm['name']}".strip(), swarm["error"])


def of_application(status: Status) -> Iterator[Notice]:
    health, error = status["health"], status.get("error")
    if error:
        yield Notice("bad", "Reconcile failed", error)
    if (failure := sync_failure(status)) and failure != error:
        yield Notice("bad", "Sync failed", failure)
    if health["state"] in ("degraded", "missing") and (cause := health.get("message", "")) not in failure:
        yield Notice("bad", health["state"].capitalize(), cause)
    if status.get("suspended"):
        yield Notice("paused", "Suspended", "Nothing is deployed, corrected or pruned unless a person asks.")
    elif held := status.get("held"):
        yield Notice("warn", "Held", held)
    if (drift := status.get("drift")) and drift["state"] == "detected":
        count = drift["services"] + drift.get("resources", 0)
        differ = f"{count} object{pluralize(count)} on the swarm differ{pluralize(count, 's,')} from git."
        yield Notice("warn", "Drift", drift.get("message", differ))


def pending(status: Status) -> Notice | None:
    """What an application that is in no trouble is waiting for."""
    health, summary = status["health"], status["sync"]["summary"]
    if health["state"] == "progressing" and "message" in health:
        return Notice("busy", "Progressing", health["message"])
    counts = {"install": summary["install"], "upgrade": summary["upgrade"]}
    changes = [f"{action} {count} release{pluralize(count)}" for action, count in counts.items() if count]
    if changes and "runningSync" not in status:
        return Notice("warn", "Waiting for a sync", f"It would {' and '.join(changes)}.")
    return None


def sync_failure(status: Status) -> str:
    """Why the last sync failed, until another starts or all is well without one."""
    last = status["sync"].get("lastSync")
    recovered = status["sync"]["state"] == "synced" and status["health"]["state"] == "healthy"
    return "" if not last or recovered or "runningSync" in status else last.get("error", "")
