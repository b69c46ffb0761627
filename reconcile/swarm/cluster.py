"""One swarm as this process reads it. Passes share a snapshot of the whole, and re-read single stacks."""

import re
import secrets
import threading
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from reconcile.desired import NAMESPACE_LABEL, Json
from reconcile.observed import LiveObject, LiveStack, Snapshot
from reconcile.records import NAME_PREFIX
from reconcile.swarm import controls
from reconcile.swarm.engine import Engine, UnreachableError
from reconcile.swarm.parsing import Lists, parse_node, parse_stacks, parse_volume

MOUNTS = Path("/proc/self/mountinfo")
_OWN_CONTAINER = re.compile(r"/containers/([0-9a-f]{64})/\S+ /etc/(?:hostname|hosts|resolv\.conf) ")


class Cluster:
    def __init__(self, engine: Engine, *, local: bool) -> None:
        self.engine = engine
        self.own_writes: Counter[str] = Counter()
        """How many of the coming events about each service are echoes of our own writes."""
        self._lock = threading.Lock()
        self._latest: tuple[datetime, Snapshot | UnreachableError] | None = None
        self._network_names: dict[str, str] = {}
        self._provisional_key = secrets.token_bytes(32)
        self._own_service: str | None = None if local else ""

    def snapshot(self, not_before: datetime) -> tuple[datetime, Snapshot]:
        """The whole swarm, and when by our clock its read began. Callers who arrive together share one read."""
        latest = self._latest
        if latest is None or latest[0] < not_before or isinstance(latest[1], UnreachableError):
            asked_at = datetime.now(UTC)
            with self._lock:
                latest = self._latest
                # A failure is shared only with those who waited for it, so that a hang costs them one deadline.
                if latest is None or latest[0] < (asked_at if isinstance(latest[1], UnreachableError) else not_before):
                    latest = self._latest = self._attempt()
        read_at, outcome = latest
        if isinstance(outcome, UnreachableError):
            raise UnreachableError(*outcome.args)
        return read_at, outcome

    def reread(self, snapshot: Snapshot, names: Collection[str]) -> Snapshot:
        """The snapshot with these stacks, their records, the key and the suspensions as they are now."""
        engine, at = self.engine, self.engine.now()
        snapshot = self.reread_records(snapshot, names)
        stacks = dict(snapshot.stacks)
        for name in names:
            label = [f"{NAMESPACE_LABEL}={name}"]
            lists = Lists(
                services=engine.read("/services", label=label),
                tasks=engine.read("/tasks", label=label),
                networks=self._networks(label=label),
                configs=engine.read("/configs", label=label),
                secrets=engine.read("/secrets", label=label),
            )
            stack = parse_stacks(lists, self._network_name).get(name) or LiveStack(name)
            stacks[name] = replace(stack, records=stacks[name].records)
        return replace(snapshot, at=at, stacks=stacks)

    def reread_records(self, snapshot: Snapshot, names: Collection[str]) -> Snapshot:
        ours = self.engine.read("/configs", name=[controls.NAME_PREFIX, *(f"{NAME_PREFIX}{name}.v" for name in names)])
        found = parse_stacks(Lists(configs=ours), self._network_name)
        stacks = {
            name: replace(snapshot.stack(name), records=found[name].records if name in found else ()) for name in names
        }
        return self._with_controls(replace(snapshot, stacks={**snapshot.stacks, **stacks}), ours)

    def _attempt(self) -> tuple[datetime, Snapshot | UnreachableError]:
        began = datetime.now(UTC)
        try:
            return began, self._read()
        except UnreachableError as error:
            return datetime.now(UTC), error

    def _read(self) -> Snapshot:
        engine = self.engine
        version, at = engine.negotiate(), engine.now()
        services, tasks, configs = engine.read("/services"), engine.read("/tasks"), engine.read("/configs")
        others = [each for each in configs if not controls.is_control(each)]
        lists = Lists(services, tasks, self._networks(), others, engine.read("/secrets"))
        nodes = {node.id: node for node in map(parse_node, engine.read("/nodes"))}
        own_service = self._find_own_service()
        if own_service and not any(each["ID"] == own_service for each in services):
            raise UnreachableError("the controller runs as a service that it cannot read, so it cannot protect itself")
        stacks = parse_stacks(lists, self._network_name)
        return self._with_controls(Snapshot(at, version, stacks, nodes, own_service=own_service), configs)

    def _with_controls(self, snapshot: Snapshot, configs: list[Json]) -> Snapshot:
        found = list(filter(controls.is_control, configs))
        key = controls.stored_key(found)
        return replace(
            snapshot, suspensions=controls.suspensions(found), key=key or self._provisional_key, key_is_stored=bool(key)
        )

    def _networks(self, **filters: list[str]) -> list[Json]:
        networks = [each for each in self.engine.read("/networks", **filters) if each["Scope"] == "swarm"]
        if len(self._network_names) > 100_000:
            self._network_names.clear()
        self._network_names.update((each["Id"], each["Name"]) for each in networks)
        return networks

    def _network_name(self, network_id: str) -> str:
        # The swarm-wide ids of `host` and `bridge` are in no list.
        if (name := self._network_names.get(network_id)) is None:
            found = self.engine.find(f"/networks/{quote(network_id)}")
            name = self._network_names[network_id] = found["Name"] if found else network_id
        return name

    def _find_own_service(self) -> str:
        if self._own_service is None:
            match = _OWN_CONTAINER.search(MOUNTS.read_text()) if MOUNTS.exists() else None
            found = match and self.engine.find(f"/containers/{match[1]}/json")
            self._own_service = (
                (found["Config"].get("Labels") or {}).get("com.docker.swarm.service.id", "") if found else ""
            )
        return self._own_service


def list_volumes(engine: Engine, **filters: list[str]) -> list[LiveObject]:
    """One node's. Snapshots leave volumes out, since a volume plugin that hangs would stall them."""
    return [parse_volume(raw) for raw in engine.read("/volumes", **filters)]
