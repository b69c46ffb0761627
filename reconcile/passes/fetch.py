"""One fetch for every application on a repository."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, partial
from typing import Any

from django.db import transaction
from django.db.models import F, Func, JSONField, Min, QuerySet, Value
from django.db.models.functions import Concat
from django.utils import timezone

from reconcile import schedule
from reconcile.models import Application, AppSet, Operation, Repository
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
    intervals = dict(followers.order_by().values_list("revision").annotate(Min("interval")))
    try:
        outcomes, failures = shared.mirrors.fetch(remote, intervals) if intervals else {}, 0
    except GitError as error:
        outcomes, failures = dict.fromkeys(intervals, error), repository.failures + 1
    if shared.stopping.is_set():
        return
    asked = Operation.objects.filter(state=Operation.State.REQUESTED, application__repository=repository)
    urgent, routine = _announce(turn, remote, followers, outcomes, asked)
    if 0 < len(urgent) < FEW:
        shared.stopping.wait(HEAD_START_SECONDS)
    _carry_forward(remote, followers, outcomes, urgent | routine)
    interval = min(intervals.values(), default=shared.options.reconcile_interval)
    due_at = timezone.now() + (schedule.backoff(FIRST_RETRY, failures) if failures else interval)
    # A request that came as this fetch began is owed one of its own.
    owed = asked.filter(kind__in=NEED_A_FETCH, requested_at__gt=turn.started_at).exists()
    with transaction.atomic():
        turn.finish(timezone.now() if owed else due_at, failures=failures)
        location = shared.options.app_set
        if remote.url == location.repository and isinstance(commit := outcomes.get(location.revision), str):
            schedule.trigger(AppSet.objects.filter(error="", holder="").exclude(revision=commit))


def _announce(
    turn: Turn[Repository],
    remote: Remote,
    followers: QuerySet[Application],
    outcomes: Outcomes,
    asked: QuerySet[Operation],
) -> tuple[set[str], set[str]]:
    """Save what each revision resolved to, and return who was woken urgently, and who else.

    Applications whose files changed, or that a person waits for, go first.
    """
    changed, urgent, routine = cache(partial(_changed, remote)), [], []
    columns = ("name", "revision", "commit", "fetch_error", "fetched_at", "inputs")
    for name, revision, commit, error, fetched_at, inputs in followers.values_list(*columns):
        if (outcome := outcomes.get(revision)) is None:
            continue
        moved = isinstance(outcome, str) and outcome != commit
        if moved and commit and not changed(commit, outcome).isdisjoint(inputs):
            urgent.append(name)
        elif fetched_at is None or error != ("" if isinstance(outcome, str) else str(outcome)):
            routine.append(name)
    with transaction.atomic():
        turn.renew()
        for revision, outcome in outcomes.items():
            result = (
                {"fetch_error": "", "commit": outcome} if isinstance(outcome, str) else {"fetch_error": str(outcome)}
            )
            followers.filter(revision=revision).update(fetched_at=turn.started_at, **result)
        urgent += asked.values_list("application", flat=True)
        schedule.trigger(followers.filter(name__in=urgent), urgent=True)
        schedule.trigger(followers.filter(name__in=routine))
    return set(urgent), set(routine)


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
