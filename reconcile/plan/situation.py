"""Everything that a plan is made from, besides the rendered releases."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from reconcile.appset.types import Application
from reconcile.desired import Json
from reconcile.observed import Snapshot
from reconcile.records import Owner


@dataclass(frozen=True)
class Resolution:
    """What a registry said of an image reference. The digest is empty if it could not be asked."""

    digest: str = ""
    platforms: tuple[Json, ...] = ()


@dataclass(frozen=True)
class Intent:
    """What the sync in hand is for. The default asks only what differs."""

    operation: str = ""
    """Marks the sync's writes, so that a retry or a fresh render is pushed once however many passes it takes."""
    requested: bool = False
    retry: bool = False
    goes_back: bool = False
    """It deploys something older than the tracked commit."""
    only_follow: bool = False
    """All has been written, and nothing more may be: what differs now is drift, and no part of the rollout."""
    pins: Mapping[str, str] = field(default_factory=dict)
    """Image digests that must run, by service name: tracked, pulled or recorded ones."""


@dataclass(frozen=True)
class Declaration:
    """What one application's manifests name."""

    releases: frozenset[str] = frozenset()
    volumes: frozenset[str] = frozenset()
    known: bool = False
    """It has rendered its present commit, so the lists are complete."""
    as_of: datetime | None = None
    """When its repository was last read, if that worked."""


@dataclass(frozen=True)
class Situation:
    application: Application
    owner: Owner
    snapshot: Snapshot
    declarations: Callable[[], Mapping[str, Declaration]]
    """Of every application on the swarm, by name. Few plans need them."""
    intent: Intent = field(default_factory=Intent)
    resolved: Mapping[str, Resolution] = field(default_factory=dict)
    """By image reference."""
    credentials: Mapping[str, str] = field(default_factory=dict)
    """A keyed digest of the registry credential of each image reference that has one."""
    spares: Callable[[Collection[str]], str] = lambda _: ""
    """Why these undeclared releases may not be deleted, if there is a reason."""
    postponed: frozenset[str] = frozenset()
    """Services whose next correction is not yet due."""
