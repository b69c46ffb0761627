"""What git asks for: the types that rendering hands to planning."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Json = dict[str, Any]
Kind = Literal["service", "network", "config", "secret", "volume"]
KeyedDigest = Callable[[bytes], str]
"""Secret material to a hex digest from which nobody without the swarm's key can guess it."""

NAMESPACE_LABEL = "com.docker.stack.namespace"
IMAGE_LABEL = "com.docker.stack.image"


@dataclass(frozen=True)
class Service:
    key: str
    name: str
    spec: Json = field(repr=False)
    """The Engine's ServiceSpec. Networks, configs and secrets are referred to by name, with no ids."""
    awaits: Mapping[str, Literal["service_healthy", "service_completed_successfully"]] = field(default_factory=dict)
    """The keys of the services that must converge before this one is written."""
    sensitive: bool = False
    """Secret material is somewhere in the spec other than an environment value."""


@dataclass(frozen=True)
class Network:
    """A network that some service attaches to."""

    key: str
    name: str
    external: bool
    spec: Json = field(default_factory=dict, repr=False)
    """The body of POST /networks/create; empty if external."""


@dataclass(frozen=True)
class Volume:
    """A named volume. Its driver and options are in the mounts of the services that use it."""

    key: str
    name: str
    external: bool


@dataclass(frozen=True)
class Content:
    """A config or a secret."""

    kind: Literal["config", "secret"]
    key: str
    name: str
    external: bool
    plain_name: str
    """The name that `docker stack deploy` gives it. `name` differs if it is named after its content."""
    spec: Json = field(default_factory=dict, repr=False)
    """The body of POST /configs/create or /secrets/create without Data; empty if external."""
    data: bytes = field(default=b"", repr=False)


@dataclass(frozen=True)
class Stack:
    name: str
    manifest: str
    """The one Compose document that was converted, with keyed digests in place of secret material."""
    services: tuple[Service, ...]
    networks: tuple[Network, ...] = ()
    volumes: tuple[Volume, ...] = ()
    contents: tuple[Content, ...] = ()
    warnings: tuple[str, ...] = ()
    secret_values: frozenset[str] = field(default=frozenset(), repr=False)
    """Text to remove from whatever the Engine says about this stack."""


@dataclass(frozen=True)
class Chart:
    name: str
    version: str
    app_version: str = ""


@dataclass(frozen=True)
class Compatibility:
    status: Literal["ok", "incompatible", "unknown"]
    required: str
    engine: str
    reason: str = ""


@dataclass(frozen=True)
class Requirement:
    """An external object that a chart needs."""

    kind: Literal["network", "config", "secret"]
    name: str
    description: str = ""
    create: Json | None = None
    """The body of POST /networks/create, for a network that is made when it is missing."""


@dataclass(frozen=True)
class Release:
    stack: Stack
    chart: Chart
    values: Json = field(default_factory=dict)
    """A chart's merged values, with keyed digests in place of secret material."""
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    """The chart files that the manifest names, as a record stores them."""
    wave: int = 0
    requirements: tuple[Requirement, ...] = ()
    compatibility: Compatibility | None = None
    inputs: str = ""
    """A digest of everything that a chart was rendered from; empty for plain stack files."""
    reproducible: bool = True
    """False if rendering the same inputs again would give another manifest."""
    digest: str = ""
    """Of the chart, values, manifest and files, to compare with a record's."""
    unmasked_digest: str = field(default="", repr=False)
    """The same for a record by the Go controller, which stores a secret's file in the clear."""
    spec_digests: Mapping[str, str] = field(default_factory=dict)
    """Of each service's spec, by key. Keyed if the stack holds secret material."""

    @property
    def name(self) -> str:
        return self.stack.name
