"""One fetch for every application on a repository."""

from collections import defaultdict
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from reconcile import schedule
from reconcile.models import Application, AppSet, Operation, Repository
from reconcile.passes.holds import FIRST_RETRY
from reconcile.passes.runtime import runtime
from reconcile.requests import NEED_A_FETCH
from reconcile.schedule import Turn
from reconcile.sources.mirrors import GitError, Remote


class Follower(NamedTuple):
    name: str
    revision: str
    interval: timedelta
    commit: str
    fetch_error: str
    fetched_at: datetime | None
    inputs: list[str]


def fetch(turn: Turn[Repository]) -> None:
    repository, shared = turn.row, runtime()
    followers = Application.objects.filter(repository=repository)
    remote, revisions = (
        Remote(repository.url, repository.credentials or None),
        set(followers.values_list("revision", flat=True)),
    )
    try:
        commits, failures = shared.mirrors.fetch(remote, revisions) if revisions else {}, 0
    except GitError as error:
        commits, failures = dict.fromkeys(revisions, error), repository.failures + 1
    if shared.stopping.is_set():
        return
    rows = [Follower(*row) for row in followers.filter(revision__in=revisions).values_list(*Follower._fields)]
    urgent, routine = _sort(remote, rows, commits)
    interval = min((row.interval for row in rows), default=shared.options.reconcile_interval)
    due_at = timezone.now() + (schedule.backoff(FIRST_RETRY, failures) if failures else interval)
    asked = Operation.objects.filter(state=Operation.State.REQUESTED, application__repository=repository)
    with transaction.atomic():
        # A request that came as this fetch began is owed one of its own.
        if asked.filter(kind__in=NEED_A_FETCH, requested_at__gt=turn.started_at).exists():
            due_at = timezone.now()
        if not turn.finish(due_at, failures=failures):
            return
        for revision, outcome in commits.items():
            result = (
                {"fetch_error": str(outcome)}
                if isinstance(outcome, GitError)
                else {"fetch_error": "", "commit": outcome}
            )
            followers.filter(revision=revision).update(fetched_at=turn.started_at, **result)
        schedule.trigger(
            followers.filter(name__in=[*urgent, *asked.values_list("application", flat=True)]), urgent=True
        )
        schedule.trigger(followers.filter(name__in=routine))
        location = shared.options.app_set
        if remote.url == location.repository and isinstance(commit := commits.get(location.revision), str):
            schedule.trigger(AppSet.objects.filter(error="", holder="").exclude(revision=commit))


def _sort(remote: Remote, rows: list[Follower], commits: dict[str, str | GitError]) -> tuple[list[str], list[str]]:
    """Applications whose inputs changed go before the others that have news."""
    urgent, routine = [], []
    changed: dict[tuple[str, str], frozenset[str]] = defaultdict(frozenset)
    for row in rows:
        outcome = commits[row.revision]
        moved = isinstance(outcome, str) and outcome != row.commit
        if moved and row.commit and isinstance(outcome, str) and (row.commit, outcome) not in changed:
            changed[row.commit, outcome] = _changed(remote, row.commit, outcome)
        error = "" if isinstance(outcome, str) else str(outcome)
        if moved and not changed[row.commit, str(outcome)].isdisjoint(row.inputs):
            urgent.append(row.name)
        elif moved or error != row.fetch_error or row.fetched_at is None:
            routine.append(row.name)
    return urgent, routine


def _changed(remote: Remote, old: str, new: str) -> frozenset[str]:
    """The changed files, and every folder above them."""
    with suppress(GitError):
        paths = runtime().mirrors.changed_paths(remote, old, new)
        return paths | {path[:index] for path in paths for index, character in enumerate(path) if character == "/"}
    return frozenset()
