"""One pass over one application: what it knows, and how it makes a plan."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache, cached_property, lru_cache, partial

import orjson

from notify.publish import publish
from reconcile import limits, sql
from reconcile.appset import types
from reconcile.desired import Json, Release
from reconcile.errors import ReconcileError
from reconcile.files import VersionedFiles
from reconcile.models import Application, Operation
from reconcile.observed import LiveStack, keyed_digest
from reconcile.passes.catch_up import NotFetchedYetError
from reconcile.passes.renders import Rendering
from reconcile.passes.runtime import StoppingError
from reconcile.passes.work import OLDEST_SNAPSHOT, Work, last_declaration
from reconcile.plan import images
from reconcile.plan.application import Plan, plan_application
from reconcile.plan.situation import Declaration, Intent, Resolution, Situation
from reconcile.records import Owner, Record
from reconcile.redaction import redact
from reconcile.schedule import Turn, TurnLostError
from reconcile.sources.mirrors import GitError, Mirrors, Remote
from reconcile.swarm.engine import UnreachableError
from reconcile.swarm.registries import Credentials
from seams.notify import EventType

INTERRUPTIONS = (UnreachableError, NotFetchedYetError, StoppingError, TurnLostError)
"""After these a sync has not failed: a later pass takes it up where the swarm says that it stopped."""


@dataclass(frozen=True)
class Target:
    """What to deploy."""

    commit: str
    source: types.Source
    intent: Intent = field(default_factory=Intent)

    @property
    def source_settings(self) -> Json:
        return self.source.model_dump(mode="json", by_alias=True, exclude_defaults=True)


class RefusedPlanError(ReconcileError):
    pass


@lru_cache(maxsize=limits.APPLICATIONS)
def _parsed(spec: bytes) -> types.Application:
    return types.Application.model_validate(orjson.loads(spec))


def unfinished_operations(application: str) -> list[Operation]:
    return sql.select(Operation, "application_id = %s AND finished_at IS NULL ORDER BY id", application)


class Pass(Work[Application]):
    def __init__(self, turn: Turn[Application]) -> None:
        super().__init__(turn, turn.row.swarm_id)
        self.application = _parsed(orjson.dumps(self.row.spec))
        self.project = self.row.project
        self.policy = self.application.sync_policy
        self.owner = Owner(self.runtime.options.controller_id, self.row.name)
        self.remote = Remote(self.application.source.repo_url, self.application.source.credentials)
        self.operations = unfinished_operations(self.row.name) if self.row.busy else []
        self.stored_outcomes = {each.pk: each.outcome for each in self.operations}
        self.last_sync = self.row.status["sync"].get("lastSync")
        self.rendering: Rendering | None = None
        """Of the tracked commit."""
        self.error = self.row.fetch_error
        self.held = ""
        self.unreachable = False
        self.resolved: dict[str, Resolution] = {}
        self.postponed: frozenset[str] = frozenset()
        self.wanted_at = max(filter(None, (self.row.triggered_at, self.row.observed_at, self._appointment())))
        """An observation from before this could miss the cause of the pass, or the last pass's own writes."""

    @property
    def tracked(self) -> Target:
        pins = self.memo.get("tracked", {}).get("pins", {})
        return Target(self.row.commit, self.application.source, Intent(pins=pins))

    @property
    def known_stacks(self) -> list[str]:
        return sorted({*self.row.declared.get("releases", ()), *self.row.fingerprints} - {""})

    @property
    def suspensions(self) -> list[str]:
        """Its own, and that of a departed application whose release it declares: a rename lifts none."""
        held = self.snapshot.suspensions
        owners = (self.snapshot.stack(name).owner for name in self.declaration.releases) if held else ()
        stamped = {each for each in owners if each}
        former = [
            each for each in stamped if each in held and each != self.owner and each.controller == self.owner.controller
        ]
        departed = [each for each in former if not Application.objects.filter(name=each.application).exists()]
        return [held[each] for each in (self.owner, *departed) if each in held]

    @property
    def declaration(self) -> Declaration:
        if not self.rendering or self.rendering.error:
            return replace(last_declaration(self.row), known=False, as_of=None)
        releases = self.rendering.releases
        volumes = frozenset(volume.name for release in releases for volume in release.stack.volumes)
        as_of = None if self.row.fetch_error else self.row.fetched_at
        return Declaration(frozenset(release.name for release in releases), volumes, known=True, as_of=as_of)

    @cached_property
    def credentials(self) -> Credentials:
        name = self.application.registry_auth
        return Credentials(name, self.runtime.mounted.read(name).data) if name else Credentials()

    def declarations(self) -> Mapping[str, Declaration]:
        return {**super().declarations(), self.row.name: self.declaration}

    def look(self) -> None:
        """Routine passes share a snapshot. An urgent one takes any recent one, and re-reads only its own stacks."""
        recent = self.turn.started_at - OLDEST_SNAPSHOT
        if not self.row.urgent:
            self.observe(max(recent, self.wanted_at))
            return
        self.observe(recent)
        # It will probably write, and a read counts for that only if it was made under the lease.
        self.lease(self.known_stacks)
        if self.read_at < self.wanted_at:
            self.reread(self.known_stacks, again=True)

    @contextmanager
    def mirror_with(self, commit: str) -> Iterator[Mirrors]:
        """Raises NotFetchedYetError if this worker lacks the commit, or loses it while reading."""
        require = partial(self.runtime.catch_up.require, self.row.name, self.remote, self.application.source.revision)
        require(commit)
        try:
            yield self.runtime.mirrors
        except GitError:
            # Once, as a mirror that cannot be read when it is new is a fault to report.
            if self.memo.get("doubted") != commit:
                self.memo["doubted"] = commit
                require(commit, in_doubt=True)
            raise

    def render(self, target: Target) -> Rendering:
        with ExitStack() as reading:

            @cache
            def files() -> VersionedFiles:
                return reading.enter_context(self.mirror_with(target.commit)).files(self.remote, target.commit)

            return self.runtime.renders.get(self.row.name, target.source, target.commit, files, self.snapshot.key)

    def releases(self, target: Target) -> tuple[Release, ...]:
        rendering = self.render(target)
        if rendering.error:
            raise type(rendering.error)(rendering.error.problems)
        return rendering.releases

    def plan(self, target: Target) -> Plan:
        if self.read_at < self.wanted_at:
            self.reread([release.name for release in self.releases(target)])
        releases = self.releases(target)
        references = {images.image(each.spec) for release in releases for each in release.stack.services}
        headers = (
            {image: self.credentials.header(image) for image in references} if self.application.registry_auth else {}
        )
        key = self.snapshot.key
        situation = Situation(
            application=self.application,
            owner=self.owner,
            snapshot=self.snapshot,
            declarations=cache(self.declarations),
            intent=target.intent,
            resolved=dict(self.resolved),
            credentials={image: keyed_digest(key, header.encode())[:16] for image, header in headers.items() if header},
            spares=partial(self._spares, target),
            postponed=self.postponed,
        )
        return plan_application(releases, situation)

    def checked_plan(self, target: Target) -> Plan:
        """A plan whose refusals do not rest on an outdated view of other stacks."""
        plan = self.plan(target)
        if plan.refusals and self.read_at < self.wanted_at:
            self.observe_again(self.wanted_at)
            return self.plan(target)
        return plan

    def permitted_plan(self, target: Target) -> Plan:
        plan = self.checked_plan(target)
        if plan.refusals:
            raise RefusedPlanError(self.masked("\n".join(plan.refusals)))
        return plan

    def current(self, plan: Plan, target: Target) -> Plan:
        """The plan, made again if the swarm has been read since."""
        return plan if plan.situation.snapshot is self.snapshot else self.plan(target)

    def masked(self, text: str, stack: LiveStack | None = None) -> str:
        """Text that may quote a spec, as it may be shown."""
        values = self.runtime.renders.secret_values(self.row.name)
        if values is None and stack and stack.record and stack.record.note("sensitive"):
            return "withheld until the application renders, as it may quote secret material"
        return redact(text, values or ())

    def announce(self, kind: EventType, message: str = "", revision: str = "") -> None:
        self.emit(self.row.name, kind, message, revision)

    def publish_now(self) -> None:
        publish(self.events)
        self.events = []

    def look_again(self, at: datetime) -> None:
        """Wake at a moment by the Engine's clock, with an observation that is no older."""
        self.wake(at - self.cluster.engine.skew)

    def _spares(self, target: Target, releases: Collection[str]) -> str:
        records = filter(None, (self.snapshot.stack(name).record for name in releases))
        if target.intent.goes_back or any(self._may_precede(target.commit, record) for record in records):
            return "going back to an older commit never deletes a release"
        return f"{self.row.name} is suspended" if self.suspensions else ""

    def _may_precede(self, commit: str, record: Record) -> bool:
        if (deployed := record.note("commit")) in ("", commit):
            return False
        with self.mirror_with(commit) as mirrors:
            with suppress(GitError):
                return mirrors.is_ancestor(self.remote, commit, deployed)
            # The deployed commit was pushed away before this mirror saw it. One that was made since is not older.
            return mirrors.describe(self.remote, commit).at <= record.created_at

    def _appointment(self) -> datetime | None:
        wake_at = datetime.fromisoformat(self.memo["wake_at"]) if "wake_at" in self.memo else None
        return wake_at if wake_at and wake_at <= self.turn.started_at else None


def stored_target(target: Target) -> Json:
    return {"source": target.source_settings, "intent": vars(replace(target.intent, pins=dict(target.intent.pins)))}


def target_of(operation: Operation) -> Target:
    stored = operation.target
    return Target(operation.revision, types.Source.model_validate(stored["source"]), Intent(**stored["intent"]))
