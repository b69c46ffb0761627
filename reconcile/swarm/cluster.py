"""One swarm as this process reads it. Passes share a snapshot of the whole, and re-read single stacks."""

import os
import re
import threading
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple, cast
from urllib.parse import quote

from reconcile.desired import NAMESPACE_LABEL, Json, Kind
from reconcile.observed import PREDEFINED_NETWORKS, LiveObject, LiveStack, Name, Snapshot, references
from reconcile.records import NAME_PREFIX
from reconcile.swarm import controls
from reconcile.swarm.engine import Engine, UnreachableError
from reconcile.swarm.parsing import Lists, parse_node, parse_stacks, parse_volume

HANG, HANG_REMEMBERED = timedelta(seconds=2), timedelta(seconds=20)
MOST_FILTERS = 50
MOUNTS = Path("/proc/self/mountinfo")
_OWN_CONTAINER = re.compile(r"/containers/([0-9a-f]{64})/\S+ /etc/(?:hostname|hosts|resolv\.conf) ")


class _Read(NamedTuple):
    began: datetime
    ended: datetime
    outcome: Snapshot | UnreachableError


class Cluster:
    def __init__(self, engine: Engine, *, local: bool) -> None:
        self.engine = engine
        self.written_at: dict[str, datetime] = {}
        """When this process last wrote each service, by the Engine's clock."""
        self._lock = threading.Lock()
        self._latest: _Read | None = None
        self._network_names: dict[str, str] = {}
        self._provisional_key = os.urandom(32)
        self._own_service: str | None = None if local else ""

    def snapshot(self, not_before: datetime, *, probe: bool = False) -> tuple[datetime, Snapshot]:
        """The whole swarm, and when by our clock its read began. Callers who arrive together share one read."""
        asked_at = datetime.now(UTC)
        if not self._serves(not_before, asked_at, probe):
            with self._lock:
                if not self._serves(not_before, asked_at, probe):
                    self._latest = self._attempt()
        began, _, outcome = cast("_Read", self._latest)
        if isinstance(outcome, UnreachableError):
            raise UnreachableError(*outcome.args)
        return began, outcome

    def _serves(self, not_before: datetime, asked_at: datetime, probe: bool) -> bool:
        """A failure serves those who waited for it. After a hang only a probe tries again, so passes keep moving."""
        if (latest := self._latest) is None:
            return False
        if isinstance(latest.outcome, Snapshot):
            return latest.began >= not_before
        hung = latest.ended - latest.began > HANG and not probe
        return asked_at <= latest.ended + (HANG_REMEMBERED if hung else timedelta())

    def reread(
        self, snapshot: Snapshot, stacks: Collection[str], also: Collection[Name], kinds: Collection[Kind]
    ) -> Snapshot:
        """The snapshot with these kinds of object in these stacks as they are now.

        Records, the key and suspensions are configs. The Engine indexes names but not labels, so this asks for
        what starts with a stack's name, what the snapshot shows in it, and the names in `also`.
        """
        at, before = self.engine.now(), [snapshot.stack(name) for name in stacks]
        known = {*also, *(name for stack in before for name in stack.objects)}
        known |= {("service", name) for stack in before for name in stack.services}

        def read(kind: Kind, *ours: str) -> list[Json]:
            scoped = tuple(f"{name}_" for name in stacks)
            names = [*ours, *scoped, *(name for of, name in known if of == kind and not name.startswith(scoped))]
            return self.engine.read(f"/{kind}s", name=names) if kind in kinds and names else []

        configs = read("config", controls.NAME_PREFIX, *(f"{NAME_PREFIX}{name}.v" for name in stacks))
        services = [
            each for each in read("service") if (each["Spec"].get("Labels") or {}).get(NAMESPACE_LABEL) in stacks
        ]
        tasks = self._tasks(before, services) if "service" in kinds else []
        listed = set(kinds) - (self._vouched_for(snapshot, before, known, services) if "service" in kinds else set())
        networks = [each for name in stacks if "network" in listed for each in self._networks(label=_in(name))]
        secrets = read("secret") if "secret" in listed else []
        found = parse_stacks(Lists(services, tasks, networks, configs, secrets), self._network_name)
        fresh = {}
        for old in before:
            new = found.get(old.name) or LiveStack(old.name)
            kept = {name: each for name, each in old.objects.items() if each.kind not in listed}
            running = new if "service" in kinds else old
            fresh[old.name] = LiveStack(
                old.name, running.services, {**kept, **new.objects}, new.records, running.stopping
            )
        at = at if "service" in kinds else snapshot.at
        return self._with_controls(replace(snapshot, at=at, stacks={**snapshot.stacks, **fresh}), configs)

    def _vouched_for(
        self, snapshot: Snapshot, before: list[LiveStack], known: set[Name], services: list[Json]
    ) -> set[Kind]:
        """The kinds that need no list, as the services use just what the snapshot shows.

        A network cannot change, nor be removed while it is used, and listing one stack's makes the Engine scan all.
        An unused object that is newer than the snapshot is missed: the Engine refuses its name, and the watch sees it.
        """
        own = {each.id: each.name for stack in before for each in stack.objects.values() if each.kind == "network"}
        self._network_names.update(own)
        used = {name for each in services for name in references(each["Spec"])}
        networks = {self._network_name(target) for kind, target in used if kind == "network"} - PREDEFINED_NETWORKS
        vouched: dict[Kind, bool] = {
            "network": all(("network", network_id) in used for network_id in own)
            and all(snapshot.find(("network", name), before[0].name) for name in networks),
            "secret": all(kind != "secret" for kind, _ in known | used),
        }
        return {kind for kind, holds in vouched.items() if holds}

    def _tasks(self, before: list[LiveStack], services: list[Json]) -> list[Json]:
        """By service, which is indexed, unless the tasks of a removed service may still be stopping."""
        ids = [each["ID"] for each in services]
        had = {each.id for stack in before for each in stack.services.values()}
        emptied = not ids and any(stack.records for stack in before)
        removed = emptied or had - set(ids) or any(stack.stopping for stack in before)
        if not removed and len(ids) <= MOST_FILTERS:
            # One of them may have been removed just now.
            with suppress(UnreachableError):
                return self.engine.read("/tasks", service=ids) if ids else []
        return [task for stack in before for task in self.engine.read("/tasks", label=_in(stack.name))]

    def _attempt(self) -> _Read:
        began = datetime.now(UTC)
        try:
            outcome: Snapshot | UnreachableError = self._read()
        except UnreachableError as error:
            outcome = error
        return _Read(began, datetime.now(UTC), outcome)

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


def _in(stack: str) -> list[str]:
    return [f"{NAMESPACE_LABEL}={stack}"]


def list_volumes(engine: Engine, **filters: list[str]) -> list[LiveObject]:
    """One node's. Snapshots leave volumes out, since a volume plugin that hangs would stall them."""
    return [parse_volume(raw) for raw in engine.read("/volumes", **filters)]
