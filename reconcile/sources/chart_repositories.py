"""Published charts, checked against their digests and kept in a cache that several workers may share."""

import hashlib
import os
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urljoin

from reconcile import limits
from reconcile.files import File
from reconcile.sources.chart_download import DEADLINE_SECONDS, PAUSES, download, shown
from reconcile.sources.chart_download import ChartRepositoryError as ChartRepositoryError
from reconcile.sources.chart_index import Entry, Index, parse_index

INDEX_BYTES = 16 * limits.MIB
ARCHIVE_BYTES = 20 * limits.MIB
UNUSED_SECONDS = 30 * 24 * 3600
_FRESH_SECONDS = 60.0
_VERSIONS_SHOWN = 5


@dataclass(frozen=True)
class Download:
    archive: File
    warnings: tuple[str, ...]


@dataclass
class _Repository:
    lock: threading.Lock = field(default_factory=threading.Lock)
    index: Index | None = None
    failure: str = ""
    """Why the last download of the index failed, if it did."""
    asked_at: float = float("-inf")


class ChartRepositories:
    """Thread-safe. Threads that want the same repository share its downloads, and wait for no other repository."""

    def __init__(
        self,
        cache_folder: Path,
        *,
        deadline: float = DEADLINE_SECONDS,
        pauses: tuple[float, ...] = PAUSES,
        fresh_seconds: float = _FRESH_SECONDS,
    ) -> None:
        self._folder = cache_folder
        self._deadline = deadline
        self._pauses = pauses
        self._fresh_seconds = fresh_seconds
        self._repositories: dict[str, _Repository] = {}

    def fetch(self, repository_url: str, chart: str, version: str) -> Download:
        """Raises ChartRepositoryError."""
        index_url = repository_url.rstrip("/") + "/index.yaml"
        repository = self._repositories.setdefault(index_url, _Repository())
        called_at = time.monotonic()
        with repository.lock:
            if repository.asked_at < called_at - self._fresh_seconds:
                self._refresh(index_url, repository)
            try:
                return self._fetch(index_url, repository, chart, version)
            except _OutdatedIndexError:
                if repository.asked_at > called_at:
                    raise
            self._refresh(index_url, repository)
            return self._fetch(index_url, repository, chart, version)

    def reclaim(self) -> None:
        """Drop the files that nothing has used for 30 days, and the parsed indexes that are no longer fresh."""
        for url, repository in list(self._repositories.items()):
            if repository.asked_at < time.monotonic() - self._fresh_seconds and not repository.lock.locked():
                self._repositories.pop(url, None)
        for path in self._folder.glob("chart-*"):
            with suppress(FileNotFoundError):
                if path.stat().st_mtime < time.time() - UNUSED_SECONDS:
                    path.unlink()

    def _refresh(self, url: str, repository: _Repository) -> None:
        key = f"index-{_sha256(url.encode())}"
        try:
            data = download(url, INDEX_BYTES, self._deadline, self._pauses)
            repository.index, repository.failure = parse_index(data), ""
            self._store(key, data)
        except ChartRepositoryError as error:
            repository.failure = str(error)
        except ValueError as error:
            repository.failure = f"{shown(url)} is not a chart index: {error}"
        if repository.failure:
            with suppress(ValueError):
                repository.index = parse_index(self._cached(key))
        repository.asked_at = time.monotonic()

    def _fetch(self, index_url: str, repository: _Repository, chart: str, version: str) -> Download:
        entry, name = _find(index_url, repository, chart, version), f"{chart}-{version}.tgz"
        try:
            url = urljoin(index_url, entry.url)
        except ValueError:
            url = index_url
        if url == index_url:
            raise _OutdatedIndexError(f"{shown(index_url)} gives no address for {name}")
        if not entry.digest:
            warning = f"{shown(index_url)} has no digest for {name}, so the download was not verified"
            return Download(File(name, self._unverified(url, repository)), (warning,))
        if not entry.sha256:
            raise _OutdatedIndexError(f"refusing {name}: its digest in {shown(index_url)} is not a SHA-256 digest")
        data = self._cached(entry.sha256)
        if _sha256(data) != entry.sha256:
            data = download(url, ARCHIVE_BYTES, self._deadline, self._pauses)
            if (actual := _sha256(data)) != entry.sha256:
                raise _OutdatedIndexError(
                    f"refusing {shown(url)}: digest mismatch, the index says {entry.sha256} but it is {actual}; "
                    "tell the repository's owner"
                )
            self._store(entry.sha256, data)
        return Download(File(name, data), ())

    def _unverified(self, url: str, repository: _Repository) -> bytes:
        """Nothing can vouch for a cached copy, so it only serves while the repository is unreachable."""
        key = f"unverified-{_sha256(url.encode())}"
        if repository.failure and (data := self._cached(key)):
            return data
        data = download(url, ARCHIVE_BYTES, self._deadline, self._pauses)
        self._store(key, data)
        return data

    def _cached(self, key: str) -> bytes:
        path = self._folder / f"chart-{key}"
        try:
            data = path.read_bytes()
            os.utime(path)
        except OSError:
            return b""
        return data

    def _store(self, key: str, data: bytes) -> None:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self._folder, prefix="chart-partial-", delete=False) as partial:
                partial.write(data)
            Path(partial.name).replace(self._folder / f"chart-{key}")
        except OSError as error:
            raise ChartRepositoryError(f"cannot write to the chart cache in {self._folder}: {error.strerror}") from None


class _OutdatedIndexError(ChartRepositoryError):
    """A newer index may not have this fault."""


def _find(index_url: str, repository: _Repository, chart: str, version: str) -> Entry:
    entries = (repository.index or {}).get(chart, [])
    if matching := [entry for entry in entries if entry.has_version(version)]:
        return next((entry for entry in matching if entry.version == version), matching[0])
    others = ", ".join(ascii(entry.version)[1:-1] for entry in entries[:_VERSIONS_SHOWN])
    missing = f"no version {version} of {chart}; it has {others}" if entries else f"no chart named {chart}"
    raise _OutdatedIndexError(repository.failure or f"{shown(index_url)} lists {missing}")


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
