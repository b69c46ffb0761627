"""The notify seam: who hears about events."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Protocol

from seams.registry import List

EventType = Literal[
    "sync-started",
    "sync-succeeded",
    "sync-failed",
    "drift-detected",
    "live-drift-detected",
    "drift-converged",
    "resources-pruned",
    "prune-failed",
    "self-update-issued",
    "health-degraded",
    "health-recovered",
    "reconcile-failed",
    "suspended",
    "resumed",
]


@dataclass(frozen=True)
class Event:
    application: str
    swarm: str
    type: EventType
    at: datetime
    revision: str = ""
    message: str = ""
    actor: str = ""
    project: str = ""


class Notifier(Protocol):
    def notify(self, event: Event) -> None:
        """Called in order, on a thread of the notifier's own, once the event is stored."""


notifiers: List[Notifier] = List("notify")
