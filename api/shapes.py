"""The API's replies. Those parts that a pass stores as they are served are in `reconcile.status`."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from reconcile.status import Diff, Node, ReleaseHistory, ReleaseStatus, ServiceProgress, Status
from seams.feature import LicenceStatus


def present(**fields: object) -> Any:
    """Those of a reply's optional fields that have a value."""
    return {name: value for name, value in fields.items() if value}


class Error(TypedDict):
    error: str


class ApplicationStatus(Status):
    observedAt: NotRequired[str]
    releases: NotRequired[list[ReleaseStatus]]


class ApplicationView(TypedDict):
    spec: dict[str, Any]
    status: ApplicationStatus


class ApplicationList(TypedDict):
    applications: list[ApplicationView]


class PlannedDiff(Diff):
    entry: NotRequired[str]
    """A digest of the application's entry in the app set, as the plan was made from it."""


class History(TypedDict):
    releases: list[ReleaseHistory]


class Accepted(TypedDict):
    application: str
    accepted: bool
    id: int
    coalesced: NotRequired[bool]


class OperationView(TypedDict):
    id: int
    application: str
    kind: Literal["sync", "rollback", "refresh", "restart", "suspend", "resume"]
    state: Literal["requested", "applying", "rolling-out", "succeeded", "failed"]
    revision: NotRequired[str]
    actor: NotRequired[str]
    error: NotRequired[str]
    progress: list[ServiceProgress]
    requestedAt: str
    startedAt: NotRequired[str]
    finishedAt: NotRequired[str]


class AppSetStatus(TypedDict):
    mode: str
    source: NotRequired[str]
    revision: NotRequired[str]
    loadedAt: NotRequired[str]
    error: NotRequired[str]
    stale: bool
    orphaned: NotRequired[list[str]]
    pruned: NotRequired[list[str]]
    pruneHeldBy: NotRequired[list[str]]


class Workers(TypedDict):
    alive: int


class SwarmStatus(TypedDict):
    name: str
    error: NotRequired[str]


class ControllerStatus(TypedDict):
    appSet: AppSetStatus
    applications: int
    workers: Workers
    swarms: NotRequired[list[SwarmStatus]]


class SwarmNode(Node):
    swarm: str


class NodeList(TypedDict):
    nodes: list[SwarmNode]
    swarms: list[SwarmStatus]


class Licence(TypedDict):
    tier: str
    status: LicenceStatus
    expiresAt: str | None


class Capabilities(TypedDict):
    version: str
    edition: str
    features: dict[str, bool]
    licence: Licence | None
    seams: dict[str, str | list[str]]
    capabilities: dict[str, bool]


class Login(TypedDict):
    id: str
    label: str
    start: NotRequired[str]


class Session(TypedDict):
    name: str


class Bootstrap(TypedDict):
    login: list[Login]
    session: NotRequired[Session]


class Delivery(TypedDict):
    accepted: bool
    reason: NotRequired[str]
