"""The feature seam: a report of what this installation offers. Nothing may decide anything by it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Protocol

from seams.registry import Slot

FEATURES = ("multi-swarm", "sso", "projects", "audit", "notifications")

LicenceStatus = Literal["valid", "grace", "expired", "invalid", "absent"]


@dataclass(frozen=True)
class Licence:
    tier: str
    status: LicenceStatus
    expires_at: datetime | None = None


@dataclass(frozen=True)
class Report:
    edition: str = "community"
    features: frozenset[str] = frozenset()
    licence: Licence | None = None


class Reporter(Protocol):
    def report(self) -> Report:
        """Asked at each request, so the answer may change while the controller runs."""


class Community:
    def report(self) -> Report:
        return Report()


reporter: Slot[Reporter] = Slot("feature")
reporter.set_default("community", Community())
