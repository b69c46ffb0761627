"""What a task that may write to a swarm carries from step to step."""

from collections.abc import Collection, Mapping
from copy import deepcopy
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, Generic

from django.db.models import QuerySet
from django.utils import timezone

from reconcile.desired import Kind
from reconcile.models import Application, Swarm
from reconcile.observed import LiveObject, Name, Snapshot
from reconcile.passes.runtime import runtime
from reconcile.plan.situation import Declaration
from reconcile.schedule import Row, Turn
from reconcile.swarm.cluster import Cluster
from reconcile.swarm.writer import Writer
from seams.notify import Event, EventType

OLDEST_SNAPSHOT = timedelta(seconds=10)
EVERY_KIND: tuple[Kind, ...] = ("service", "network", "config", "secret")
SHORTLY = timedelta(milliseconds=300)


def last_declaration(row: Application) -> Declaration:
    return Declaration(
        releases=frozenset(row.declared.get("releases", ())),
        volumes=frozenset(row.declared.get("volumes", ())),
        known=row.declared_for == row.version,
        as_of=None if row.fetch_error else row.fetched_at,
    )


class Work(Generic[Row]):
    snapshot: Snapshot

    def __init__(self, turn: Turn[Row], swarm: str) -> None:
        self.turn, self.row, self.swarm = turn, turn.row, swarm
        self.runtime = runtime()
        self.memo: dict[str, Any] = deepcopy(self.row.memo)
        self.events: list[Event] = []
        self.warnings: list[str] = []
        self.actor = self.project = ""
        self.wake_at: datetime | None = None
        self.read_at = turn.started_at
        self._fresh: set[str] = set()
        self._leased: set[str] = set()
        self._written_names: set[Name] = set()
        self._written_kinds: set[Kind] = set()

    @cached_property
    def cluster(self) -> Cluster:
        return self.runtime.cluster(self.swarm)

    @property
    def wrote(self) -> bool:
        return bool(self._written_names)

    def observe(self, not_before: datetime, *, probe: bool = False) -> None:
        """Take a snapshot of the whole swarm, shared with any other task that can use it."""
        self.read_at, self.snapshot = self.cluster.snapshot(not_before, probe=probe)
        self._fresh.clear()

    def observe_again(self, not_before: datetime) -> None:
        """A newer view of the other stacks, which keeps what was read of particular ones at least as fresh."""
        fresh, volumes = set(self._fresh), self.snapshot.volumes
        self.observe(not_before)
        self.reread(fresh)
        self.add_volumes(volumes.values())

    def reread(self, stacks: Collection[str], *, again: bool = False) -> None:
        """Unless told `again`, a stack is read once, and once more after it is leased."""
        if (stale := set(stacks) if again else set(stacks) - self._fresh) or again:
            self._reread(stale, EVERY_KIND)
            self._fresh |= stale

    def reread_written(self, stacks: Collection[str]) -> None:
        """Only the kinds of object that we have written since, with the records."""
        self._reread(set(stacks), {"config", *self._written_kinds})

    def _reread(self, stacks: set[str], kinds: Collection[Kind]) -> None:
        self.snapshot = self.cluster.reread(self.snapshot, stacks, self._written_names, kinds)
        self._written_kinds.clear()

    def add_volumes(self, volumes: Collection[LiveObject]) -> None:
        self.snapshot = replace(
            self.snapshot, volumes={**self.snapshot.volumes, **{each.name: each for each in volumes}}
        )

    def lease(self, stacks: Collection[str]) -> bool:
        """Become their only writer; what was read of them before no longer counts as fresh."""
        if not self.turn.lease(f"{self.swarm}/{name}" for name in stacks):
            self.wake_in(SHORTLY)
            return False
        self._fresh -= set(stacks) - self._leased
        self._leased.update(stacks)
        return True

    def writer(self, secret_values: Collection[str] = ()) -> Writer:
        return Writer(self.cluster, self.snapshot, self._before_write, secret_values)

    def neighbours(self) -> QuerySet[Application]:
        """The applications on this swarm under any name, and on any swarm that never answered: it may be a slip."""
        swarms = Swarm.objects.values_list("name", "nodes")
        same = [name for name, nodes in swarms if not nodes or any(node["id"] in self.snapshot.nodes for node in nodes)]
        return Application.objects.filter(swarm__in=[self.swarm, *same])

    def declarations(self) -> Mapping[str, Declaration]:
        columns = ("spec_digest", "commit", "declared", "declared_for", "fetched_at", "fetch_error")
        return {row.name: last_declaration(row) for row in self.neighbours().only(*columns)}

    def emit(self, application: str, kind: EventType, message: str = "", revision: str = "") -> None:
        event = Event(application, self.swarm, kind, timezone.now(), revision, message, self.actor, self.project)
        self.events.append(event)

    def wake(self, at: datetime) -> None:
        """Ask for another turn no later than this."""
        self.wake_at = min(at, self.wake_at or at)

    def wake_in(self, delay: timedelta) -> None:
        self.wake(timezone.now() + delay)

    def _before_write(self, name: Name) -> None:
        self.runtime.refuse_if_stopping()
        self.turn.renew()
        self._written_names.add(name)
        self._written_kinds.add(name[0])
