"""What a pass reports, in the shapes that the API serves. Times are RFC 3339 text."""

from datetime import UTC, datetime
from typing import Literal, NotRequired

from typing_extensions import TypedDict

SyncState = Literal["synced", "out-of-sync", "unknown"]
HealthState = Literal["healthy", "progressing", "degraded", "missing", "unknown"]
DriftState = Literal["none", "detected", "unknown"]
DriftReason = Literal["modified", "missing", "unexpected", "rolled-back"]
Action = Literal["install", "upgrade", "unchanged"]
RolloutState = Literal["queued", "progressing", "converged", "failed"]


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class ServiceCounts(TypedDict):
    healthy: int
    total: int


class Health(TypedDict):
    state: HealthState
    message: NotRequired[str]
    services: ServiceCounts


class SyncSummary(TypedDict):
    install: int
    upgrade: int
    unchanged: int
    drifted: NotRequired[int]


class LastSync(TypedDict):
    revision: str
    startedAt: str
    finishedAt: str
    succeeded: bool
    error: NotRequired[str]


class Sync(TypedDict):
    state: SyncState
    revision: NotRequired[str]
    summary: SyncSummary
    lastSync: NotRequired[LastSync]


class Drift(TypedDict):
    state: DriftState
    services: int
    resources: NotRequired[int]
    message: NotRequired[str]


class RunningSync(TypedDict):
    id: int
    revision: str
    startedAt: str
    actor: NotRequired[str]


class Status(TypedDict):
    """An application's status, less `releases` and `observedAt`, which are stored beside it."""

    sync: Sync
    health: Health
    drift: NotRequired[Drift]
    error: NotRequired[str]
    suspended: NotRequired[bool]
    held: NotRequired[str]
    """Why an automated application is not applying what differs."""
    warnings: NotRequired[list[str]]
    runningSync: NotRequired[RunningSync]


class TaskStatus(TypedDict):
    id: str
    slot: NotRequired[int]
    node: NotRequired[str]
    state: str
    message: NotRequired[str]


class ServiceStatus(TypedDict):
    name: str
    mode: str
    running: int
    desired: int
    completed: NotRequired[int]
    health: HealthState
    updateState: NotRequired[str]
    message: NotRequired[str]
    image: NotRequired[str]
    tasks: NotRequired[list[TaskStatus]]


class FieldDrift(TypedDict):
    field: str
    desired: str
    live: str


class ServiceDrift(TypedDict):
    name: str
    reason: DriftReason
    fields: NotRequired[list[FieldDrift]]
    truncated: NotRequired[int]
    orphaned: NotRequired[bool]
    message: NotRequired[str]


class Resource(TypedDict):
    kind: str
    name: str


class ReleaseDrift(TypedDict):
    state: DriftState
    message: NotRequired[str]
    services: NotRequired[list[ServiceDrift]]
    resources: NotRequired[list[Resource]]


class Compat(TypedDict):
    status: Literal["ok", "incompatible", "unknown"]
    required: str
    engine: str
    reason: NotRequired[str]


class ReleaseStatus(TypedDict):
    name: str
    chart: str
    version: str
    revision: int
    action: Action
    sync: SyncState
    health: Health
    services: NotRequired[list[ServiceStatus]]
    wave: NotRequired[int]
    compat: NotRequired[Compat]
    drift: NotRequired[ReleaseDrift]


class ServiceChange(TypedDict):
    name: str
    action: Literal["create", "update"]
    fields: list[str]
    effect: Literal["none", "start", "restart", "rerun"]
    """What happens to its tasks."""


class ReleaseDiff(TypedDict):
    release: str
    action: Action
    diff: str
    """The whole manifest, each line starting with a space, `-` or `+`."""
    services: list[ServiceChange]
    adopts: NotRequired[bool]
    """The stack is running already, and is taken over in place."""


class Leftover(TypedDict):
    """Something that runs although git no longer declares it."""

    kind: Literal["release", "service", "network", "config", "secret", "volume"]
    name: str
    release: str
    state: Literal["orphaned", "unmanaged"]
    delete: bool
    """Whether a sync deletes it."""


class Diff(TypedDict):
    planned: bool
    releases: list[ReleaseDiff] | None
    revision: NotRequired[str]
    leftovers: NotRequired[list[Leftover]]
    warnings: NotRequired[list[str]]
    refused: NotRequired[str]
    """Why this plan cannot be applied."""


class Revision(TypedDict):
    revision: int
    chart: str
    version: str
    status: str
    created: str
    owner: str
    commit: NotRequired[str]
    author: NotRequired[str]
    subject: NotRequired[str]
    actor: NotRequired[str]


class ReleaseHistory(TypedDict):
    name: str
    revisions: list[Revision]
    """Newest first."""


class ServiceProgress(TypedDict):
    release: str
    name: str
    state: RolloutState
    running: int
    desired: int
    message: NotRequired[str]


class Node(TypedDict):
    id: str
    hostname: str
    role: str
    availability: str
    status: str
    address: str
    engineVersion: str
    leader: bool


def unobserved() -> Status:
    return {
        "sync": {"state": "unknown", "summary": {"install": 0, "upgrade": 0, "unchanged": 0}},
        "health": {"state": "unknown", "services": {"healthy": 0, "total": 0}},
    }


def unplanned() -> Diff:
    return {"planned": False, "releases": []}
