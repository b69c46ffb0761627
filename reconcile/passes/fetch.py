"""One fetch for every application on a repository."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from functools import cache, partial
from typing import Any

from django.db import transaction
from django.db.models import F, Func, JSONField, Min, QuerySet, Value
from django.db.models.functions import Concat
from django.utils import timezone

from reconcile import schedule
from reconcile.models import Application, AppSet, Operation, Repository
from reconcile.passes import dependencies, set_first
from reconcile.passes.holds import FIRST_RETRY
from reconcile.passes.renders import inputs_unchanged
from reconcile.passes.runtime import runtime
from reconcile.requests import NEED_A_FETCH
from reconcile.schedule import Turn
from reconcile.sources.mirrors import GitError, Remote

Outcomes = Mapping[str, str | GitError]

FEW, HEAD_START_SECONDS = 10, 0.04
"""Checking the rest of a fleet holds the interpreter, and would double the time that one changed application takes."""


def fetch(turn: Turn[Repository]) -> None:
    repository, shared = turn.row, runtime()
    followers = Application.objects.filter(repository=repository)
    remote = Remote(repository.url, repository.credentials or None)
    unfetched = _unfetched(followers)
    intervals = dict(followers.order_by().values_list("revision").annotate(Min("interval")))
    try:
        outcomes, failures = shared.mirrors.fetch(remote, intervals) if intervals else {}, 0
    except GitError as error:
        outcomes, failures = dict.fromkeys(intervals, error), repository.failures + 1
    if shared.stopping.is_set():
        return
    interval = min(intervals.values(), default=shared.options.reconcile_interval)
    due_at = timezone.now() + (schedule.backoff(FIRST_RETRY, failures) if failures else interval)
    app_set_commit = None if failures else set_first.app_set_commit(remote)
    if app_set_commit and set_first.must_wait(repository, remote, app_set_commit):
        with transaction.atomic():
            turn.finish(due_at, failures=0, memo=repository.memo)
            schedule.trigger(AppSet.objects.all())
        return
    asked = Operation.objects.filter(state=Operation.State.REQUESTED, application__repository=repository)
    urgent, routine = _to_wake(remote, followers, outcomes)
    with transaction.atomic():
        turn.renew()
        # An entry that changed during the fetch may be of a newer commit. The change has asked for another fetch.
        followers = followers.exclude(name__in=[name for name, _ in _unfetched(followers) - unfetched])
        _save(followers, outcomes, turn.started_at)
        urgent.update(asked.values_list("application", flat=True))
        schedule.trigger(followers.filter(name__in=urgent), urgent=True)
        schedule.trigger(followers.filter(name__in=routine))
    if 0 < len(urgent) < FEW:
        shared.stopping.wait(HEAD_START_SECONDS)
    _carry_forward(remote, followers, outcomes, urgent | routine)
    # A request that came as this fetch began is owed one of its own.
    owed = asked.filter(kind__in=NEED_A_FETCH, requested_at__gt=turn.started_at).exists()
    with transaction.atomic():
        turn.finish(timezone.now() if owed else due_at, failures=failures, memo=repository.memo)
        if app_set_commit:
            schedule.trigger(AppSet.objects.filter(error="", holder="").exclude(revision=app_set_commit))


def _unfetched(followers: QuerySet[Application]) -> set[tuple[str, str]]:
    return set(followers.filter(fetched_at=None).values_list("name", "spec_digest"))


def _to_wake(remote: Remote, followers: QuerySet[Application], outcomes: Outcomes) -> tuple[set[str], set[str]]:
    """The applications whose files changed, which go first, and those with other news."""
    changed, urgent, routine = cache(partial(_changed, remote)), set(), set()
    columns = ("name", "revision", "commit", "fetch_error", "fetched_at", "inputs")
    for name, revision, commit, error, fetched_at, inputs in followers.values_list(*columns):
        if (outcome := outcomes.get(revision)) is None:
            continue
        moved = isinstance(outcome, str) and outcome != commit
        if moved and commit and not changed(commit, outcome).isdisjoint(inputs):
            urgent.add(name)
        elif fetched_at is None or error != ("" if isinstance(outcome, str) else str(outcome)):
            routine.add(name)
    return urgent, routine


def _save(followers: QuerySet[Application], outcomes: Outcomes, began: datetime) -> None:
    for revision, outcome in outcomes.items():
        result = {"fetch_error": "", "commit": outcome} if isinstance(outcome, str) else {"fetch_error": str(outcome)}
        followers.filter(revision=revision).update(fetched_at=began, **result)


def _carry_forward(remote: Remote, followers: QuerySet[Application], outcomes: Outcomes, woken: set[str]) -> None:
    """An application that was in sync, and none of whose inputs changed, is in sync with the new commit too.

    A pass would render, plan and report exactly what the last one did. The watch compares the swarm's side.
    """
    for revision, commit in outcomes.items():
        if isinstance(commit, GitError):
            continue
        current = followers.filter(revision=revision, commit=commit).exclude(name__in=woken)
        behind = current.exclude(compared_with=commit)
        unaffected: dict[str, list[str]] = defaultdict(list)
        columns = ("name", "compared_with", "inputs", "declared", "fingerprints")
        with suppress(GitError):
            version = cache(runtime().mirrors.files(remote, commit).version)
            for name, old, inputs, declared, stacks in behind.values_list(*columns):
                # Whether an undeclared release may be pruned depends on the commit itself.
                if inputs and stacks.keys() == set(declared.get("releases", ())) and inputs_unchanged(inputs, version):
                    unaffected[old].append(name)
        with transaction.atomic():
            for old, names in unaffected.items():
                _move_on(behind.filter(name__in=names), old, commit)
            schedule.trigger(behind)
            if unaffected:
                dependencies.wake_those_done_waiting(Application.objects.all())


def _move_on(rows: QuerySet[Application], old: str, new: str) -> None:
    def version(commit: str) -> Concat:
        return Concat(Value(f"{commit}/"), F("spec_digest"))

    in_sync = rows.filter(holder="", declared_for=version(old), status__sync__state="synced")
    moved = {"status": _WithRevision("status", Value(new)), "compared_with": new, "declared_for": version(new)}
    in_sync.exclude(status__has_key="error").update(**moved)


class _WithRevision(Func):
    """A status with another `sync.revision`."""

    function, arg_joiner, output_field = "json_set", ", '$.sync.revision', ", JSONField()

    def as_postgresql(self, compiler: Any, connection: Any, **_: Any) -> Any:
        template, joiner = "jsonb_set(%(expressions)s::text))", ", '{sync,revision}', to_jsonb("
        return self.as_sql(compiler, connection, template=template, arg_joiner=joiner)


def _changed(remote: Remote, old: str, new: str) -> frozenset[str]:
    """The changed files, and every folder above them. It misses changes behind symlinks, so it only sets the order."""
    with suppress(GitError):
        paths = runtime().mirrors.changed_paths(remote, old, new)
        return paths | {path[:index] for path in paths for index, character in enumerate(path) if character == "/"}
    return frozenset()
