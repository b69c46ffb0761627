"""The swarms seam: from a destination's name to an Engine endpoint."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from seams.registry import Slot


class UnknownSwarmError(Exception):
    """The name resolves to no swarm. The text is shown to the operator."""


@dataclass(frozen=True)
class Target:
    swarm: str
    """Empty for the swarm that the controller runs in."""


@dataclass(frozen=True)
class Node:
    swarm: str
    id: str
    hostname: str


@dataclass(frozen=True)
class Tls:
    """Paths of PEM files."""

    ca: str | None = None
    cert: str | None = None
    key: str | None = None
    verify: bool = True


@dataclass(frozen=True)
class Endpoint:
    host: str
    """As in DOCKER_HOST."""
    tls: Tls | None = None


class Registry(Protocol):
    def endpoint(self, target: Target) -> Endpoint:
        """A manager of the swarm. Raises UnknownSwarmError."""


@runtime_checkable
class Lister(Protocol):
    def swarms(self) -> list[Target]:
        """Every swarm, so that those which no application names any more are still swept."""


@runtime_checkable
class NodeReach(Protocol):
    def node_endpoint(self, node: Node) -> Endpoint | None:
        """The node's own engine, on which its volumes can be pruned."""


registry: Slot[Registry] = Slot("swarms")
