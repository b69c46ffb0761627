"""Fetching a commit that this worker's mirror lacks, because another worker fetched it or the mirror was damaged."""

import math
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

from reconcile import schedule
from reconcile.errors import ReconcileError
from reconcile.models import Application
from reconcile.sources.mirrors import GitError, Mirrors, Remote

AT_ONCE = 16
OUTCOME_KEPT_SECONDS = 60
TRUSTED_SECONDS = 0.5
"""The passes that one commit causes need not each ask git whether it is there."""


class NotFetchedYetError(ReconcileError):
    """The commit is on its way. The pass ends, and another follows once it is here."""


@dataclass
class _Fetch:
    outcomes: Future[dict[str, str | GitError]]
    waiting: set[str] = field(default_factory=set)
    kept_until: float = math.inf


class CatchUp:
    def __init__(self, mirrors: Mirrors) -> None:
        self._mirrors = mirrors
        self._pool = ThreadPoolExecutor(AT_ONCE, "catch-up")
        self._lock = threading.RLock()
        self._last_seen: tuple[tuple[Remote, str] | None, float] = None, 0
        self._fetches: dict[tuple[Remote, str], _Fetch] = {}

    def require(self, application: str, remote: Remote, revision: str, commit: str, *, in_doubt: bool = False) -> None:
        """Never waits. Raises GitError once a fetch has failed to bring the commit."""
        seen, seen_at = self._last_seen
        if seen == (remote, commit) and time.monotonic() < seen_at + TRUSTED_SECONDS and not in_doubt:
            return
        if self._mirrors.has(remote, commit):
            self._last_seen = (remote, commit), time.monotonic()
            self._fetches.pop((remote, commit), None)
            return
        with self._lock:
            fetch = self._fetches.get((remote, commit))
            if fetch is None:
                # The pass that would collect an outcome may have gone to another worker.
                self._fetches = {key: each for key, each in self._fetches.items() if time.monotonic() < each.kept_until}
                started = _Fetch(self._pool.submit(self._mirrors.fetch, remote, [revision, commit]), {application})
                self._fetches[remote, commit] = started
                started.outcomes.add_done_callback(lambda _: self._wake(started))
                raise NotFetchedYetError
            if not fetch.outcomes.done():
                fetch.waiting.add(application)
                raise NotFetchedYetError
            self._fetches.pop((remote, commit), None)
        if isinstance(outcome := fetch.outcomes.result()[commit], GitError):
            raise outcome

    def _wake(self, fetch: _Fetch) -> None:
        with self._lock:
            waiting, fetch.kept_until = set(fetch.waiting), time.monotonic() + OUTCOME_KEPT_SECONDS
        with schedule.if_the_database_is_there():
            schedule.trigger(Application.objects.filter(name__in=waiting), urgent=len(waiting) == 1)
