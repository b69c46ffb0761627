"""Fetching a commit that this worker's mirror lacks, because another worker fetched it or the mirror was damaged."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor

from reconcile.errors import ReconcileError
from reconcile.sources.mirrors import GitError, Mirrors, Remote

AT_ONCE = 16
TRUSTED_SECONDS = 0.5
"""The passes that one commit causes need not each ask git whether it is there."""


class NotFetchedYetError(ReconcileError):
    """The commit is on its way. The pass ends, and another follows shortly."""


class CatchUp:
    def __init__(self, mirrors: Mirrors) -> None:
        self._mirrors = mirrors
        self._pool = ThreadPoolExecutor(AT_ONCE, "catch-up")
        self._lock = threading.Lock()
        self._last_seen: tuple[tuple[Remote, str] | None, float] = None, 0
        self._fetches: dict[tuple[Remote, str], Future[dict[str, str | GitError]]] = {}

    def require(self, remote: Remote, revision: str, commit: str) -> None:
        """Never waits. Raises GitError once a fetch has failed to bring the commit."""
        seen, seen_at = self._last_seen
        if seen == (remote, commit) and time.monotonic() < seen_at + TRUSTED_SECONDS:
            return
        if self._mirrors.has(remote, commit):
            self._last_seen = (remote, commit), time.monotonic()
            self._fetches.pop((remote, commit), None)
            return
        with self._lock:
            fetch = self._fetches.get((remote, commit))
            if fetch is None:
                self._fetches[remote, commit] = self._pool.submit(self._mirrors.fetch, remote, [revision, commit])
            if fetch is None or not fetch.done():
                raise NotFetchedYetError
            del self._fetches[remote, commit]
        if isinstance(outcome := fetch.result()[commit], GitError):
            raise outcome
