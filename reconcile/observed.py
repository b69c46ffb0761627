"""What a swarm runs: the types that observing hands to planning."""

import hmac
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from reconcile.desired import NAMESPACE_LABEL, Json, Kind
from reconcile.records import UNINSTALLED, Owner, Record, digest_of

CREATED_LABEL = "com.swarmcli.cd.created"
"""On a config or secret that we created, and never on one that we found."""
VERSION_OF_LABEL = "com.swarmcli.cd.version-of"
"""On a config or secret that is named after its content: its name without the digest."""
CONTENT_LABEL = "com.swarmcli.cd.content"
"""On a secret with a fixed name: a keyed digest of its content, which the Engine never gives back."""

PREDEFINED_NETWORKS = frozenset({"host", "bridge", "none"})

_MODES = {"Replicated": "replicated", "Global": "global", "ReplicatedJob": "replicated-job", "GlobalJob": "global-job"}

Name = tuple[Kind, str]

ENDED = frozenset({"complete", "failed", "rejected", "shutdown", "orphaned", "remove"})


@dataclass(frozen=True, slots=True)
class Task:
    id: str
    slot: int | str
    """Its number, or its node for a global service."""
    node: str
    state: str
    desired_state: str
    error: str
    created_at: datetime
    updated_at: datetime
    current: bool
    """It runs the service's present template and, for a job, belongs to the present iteration."""
    contents: frozenset[Name] = frozenset()

    @property
    def ended(self) -> bool:
        return self.state in ENDED

    @property
    def failed(self) -> bool:
        return self.state in ("failed", "rejected")


@dataclass(frozen=True, slots=True)
class Update:
    """Swarm's account of a service's latest update."""

    state: str = ""
    message: str = ""
    started_at: datetime | None = None

    @property
    def mark(self) -> str:
        return self.started_at.isoformat() if self.started_at else ""

    @property
    def in_flight(self) -> bool:
        return self.state in ("updating", "rollback_started")


@dataclass(frozen=True)
class LiveService:
    id: str
    version: int
    created_at: datetime
    updated_at: datetime
    spec: Json = field(repr=False)
    """Networks are named, not numbered, here and in `previous`."""
    previous: Json | None = field(default=None, repr=False)
    update: Update = Update()
    tasks: tuple[Task, ...] = ()

    @property
    def name(self) -> str:
        return str(self.spec["Name"])

    @property
    def namespace(self) -> str:
        return str((self.spec.get("Labels") or {}).get(NAMESPACE_LABEL, ""))

    @property
    def rolled_back_by_swarm(self) -> bool:
        """A person's rollback keeps a PreviousSpec; an automatic one drops it."""
        return self.update.state.startswith("rollback") and self.previous is None

    @cached_property
    def needs(self) -> frozenset[Name]:
        """All that it uses now or would use after a rollback."""
        by_tasks = (task.contents for task in self.tasks if not task.ended)
        return references(self.spec).union(references(self.previous or {}), *by_tasks)


@dataclass(frozen=True, slots=True)
class LiveObject:
    """A network, config, secret or volume."""

    kind: Kind
    id: str
    name: str
    version: int
    created_at: datetime
    labels: Mapping[str, str]
    spec: Json = field(repr=False)

    @property
    def namespace(self) -> str:
        return self.labels.get(NAMESPACE_LABEL, "")


@dataclass(frozen=True, slots=True)
class LiveNode:
    id: str
    state: str
    availability: str
    facts: Mapping[str, str]
    """What placement constraints can name, such as `node.role`."""
    engine_version: str = ""
    leader: bool = False

    @property
    def runs_tasks(self) -> bool:
        return self.state != "down" and self.availability != "drain"


@dataclass(frozen=True)
class LiveStack:
    """Everything that carries one namespace label, and the records of the release of that name."""

    name: str
    services: Mapping[str, LiveService] = field(default_factory=dict)
    objects: Mapping[Name, LiveObject] = field(default_factory=dict)
    records: tuple[Record, ...] = ()
    """Oldest first."""
    stopping: tuple[str, ...] = ()
    """The node of each task that has yet to end although its service was removed."""

    @cached_property
    def record(self) -> Record | None:
        """The current revision, if the release is installed."""
        return self.records[-1] if self.records and self.records[-1].status != UNINSTALLED else None

    @cached_property
    def owner(self) -> Owner | None:
        return self.record.owner if self.record else None

    @cached_property
    def own_volumes(self) -> frozenset[str]:
        specs = (service.spec for service in self.services.values())
        return frozenset(mount["Source"] for spec in specs for mount in own_volume_mounts(spec, self.name))

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever a pass could see anything new."""
        services = [
            (
                service.id,
                service.version,
                sorted((task.id, task.state, task.desired_state, task.error) for task in service.tasks),
            )
            for service in self.services.values()
        ]
        versions = [(each.id, each.version) for each in self.objects.values()]
        # Not their versions, which a pass that relabels one would have to read again.
        records = [(record.id, record.labels) for record in self.records]
        return digest_of([sorted(services), sorted(versions), records, sorted(self.stopping)])


@dataclass(frozen=True)
class Snapshot:
    at: datetime
    """When the read began, by the manager's clock."""
    api_version: tuple[int, ...]
    stacks: Mapping[str, LiveStack]
    """By name. What carries no namespace label is under the empty name."""
    nodes: Mapping[str, LiveNode] = field(default_factory=dict)
    suspensions: Mapping[Owner, str] = field(default_factory=dict)
    """The id of the config that suspends each suspended application."""
    key: bytes = field(default=b"", repr=False)
    """The key of keyed digests."""
    key_is_stored: bool = True
    """False until a deploy needs the key. Until then each worker plans with one of its own."""
    own_service: str = ""
    """The id of the service that this process runs in, if it runs in one on this swarm."""
    volumes: Mapping[str, LiveObject] = field(default_factory=dict)
    """Only those that were asked for, by name: volumes live on the nodes."""

    def stack(self, name: str) -> LiveStack:
        return self.stacks.get(name) or LiveStack(name)

    def with_object(self, new: LiveObject) -> "Snapshot":
        stack = self.stack(new.namespace)
        return self._with(replace(stack, objects={**stack.objects, (new.kind, new.name): new}))

    def with_labels(self, record: Record, labels: Mapping[str, str]) -> "Snapshot":
        """The record keeps its old version, so the Engine refuses another relabelling until it is read again."""
        stack = self.stack(record.release)
        records = (replace(each, labels=labels) if each is record else each for each in stack.records)
        return self._with(replace(stack, records=tuple(records)))

    def _with(self, stack: LiveStack) -> "Snapshot":
        return replace(self, stacks={**self.stacks, stack.name: stack})

    @cached_property
    def owned(self) -> Mapping[Owner, list[str]]:
        releases: dict[Owner, list[str]] = {}
        for stack in self.stacks.values():
            if stack.owner:
                releases.setdefault(stack.owner, []).append(stack.name)
        return releases

    def releases_of(self, owner: Owner) -> list[str]:
        return sorted(self.owned.get(owner, ()))

    def services(self) -> Iterator[LiveService]:
        return (service for stack in self.stacks.values() for service in stack.services.values())

    def find(self, name: Name, likely_in: str = "") -> LiveObject | None:
        """The network, config or secret of that name, whoever it belongs to."""
        for namespace in (likely_in, ""):
            if (stack := self.stacks.get(namespace)) and name in stack.objects:
                return stack.objects[name]
        return next((stack.objects[name] for stack in self.stacks.values() if name in stack.objects), None)

    def is_stopping(self, stack: str) -> bool:
        return any(node in self.nodes and self.nodes[node].state != "down" for node in self.stack(stack).stopping)

    def users(self, name: Name) -> list[LiveService]:
        return [service for service in self.services() if name in service.needs]

    @cached_property
    def _node_states(self) -> str:
        return digest_of([(node.id, node.state, node.availability, node.facts) for node in self.nodes.values()])

    def fingerprint(self, stack: str, owner: Owner) -> str:
        return self.stack(stack).fingerprint[:16] + self._node_states[:8] + self.suspensions.get(owner, "")


def keyed_digest(key: bytes, material: bytes) -> str:
    return hmac.digest(key, material, "sha256").hex()


def container(spec: Json) -> Json:
    found: Json = (spec.get("TaskTemplate") or {}).get("ContainerSpec") or {}
    return found


def references(spec: Json) -> frozenset[Name]:
    """The networks, configs, secrets and named volumes that a ServiceSpec uses."""
    names: set[Name] = {("network", each["Target"]) for each in (spec.get("TaskTemplate") or {}).get("Networks") or ()}
    mounts = container(spec).get("Mounts") or ()
    names |= {("volume", each["Source"]) for each in mounts if each.get("Source") and is_volume(each)}
    return frozenset(names) | mounted_contents(container(spec))


def mounted_contents(container_spec: Json) -> frozenset[Name]:
    names: list[Name] = [("config", each["ConfigName"]) for each in container_spec.get("Configs") or ()]
    names += [("secret", each["SecretName"]) for each in container_spec.get("Secrets") or ()]
    return frozenset(names)


def own_volume_mounts(spec: Json, namespace: str) -> Iterator[Json]:
    """The mounts that create a volume of this stack on a node that lacks it."""
    for mount in container(spec).get("Mounts") or ():
        labels = (mount.get("VolumeOptions") or {}).get("Labels") or {}
        if mount.get("Source") and labels.get(NAMESPACE_LABEL) == namespace:
            yield mount


def is_volume(mount: Json) -> bool:
    return mount.get("Type") in ("volume", "cluster")


def mode(spec: Json) -> str:
    for key, settings in (spec.get("Mode") or {}).items():
        if settings is not None:
            return _MODES[key]
    return "replicated"


def is_job(spec: Json) -> bool:
    return mode(spec).endswith("-job")


def restart_policy(spec: Json) -> Json:
    found: Json = spec["TaskTemplate"].get("RestartPolicy") or {}
    return found


def may_complete(spec: Json) -> bool:
    """A job, or a one-shot service: a task that exits cleanly is not replaced."""
    return is_job(spec) or restart_policy(spec).get("Condition") in ("none", "on-failure")
