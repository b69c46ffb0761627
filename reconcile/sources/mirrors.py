"""Bare mirrors of git repositories, shared by threads and by processes."""

import fcntl
import hashlib
import os
import re
import shutil
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from reconcile.appset.urls import RepositoryURL, parse_url
from reconcile.files import FileError, VersionedFiles
from reconcile.sources.commits import Commit, CommitFiles, Store, changed_paths
from reconcile.sources.credentials import Credential, read_credential
from reconcile.sources.git import Git, GitError, GitTimeoutError, one_line
from reconcile.sources.mounted import MountedSecrets
from reconcile.sources.objects import DAMAGE_MARK, Objects
from reconcile.sources.revisions import is_commit_id, refspecs, resolve_revision
from reconcile.sources.submodules import Submodule, absent_submodules, fetch_submodules
from reconcile.sources.transfer import Transfer, UnexplainedFetchError

__all__ = ["Commit", "GitError", "Mirrors", "Remote"]

MOST_PACKS = 30
_LOCK_FILE = re.compile(r"([0-9a-f]{20})\.lock")


@dataclass(frozen=True)
class Remote:
    """A repository as one credential sees it. Each has a mirror of its own."""

    url: str
    credentials: str | None = None

    def __post_init__(self) -> None:
        try:
            parse_url(self.url)
        except ValueError as error:
            raise GitError(f"the repository's URL {error}") from None

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(f"{self.url}\0{self.credentials or ''}".encode()).hexdigest()[:20]


class Mirrors:
    def __init__(
        self,
        folder: Path,
        secrets: MountedSecrets,
        known_hosts: Path | None,
        default_token: Callable[[], tuple[str, str] | None],
        timeout: float = 60,
    ) -> None:
        """`timeout` is the seconds for which a fetch may show no progress."""
        self._folder = folder.resolve()
        self._secrets = secrets
        self._known_hosts = known_hosts.absolute() if known_hosts else None
        self._default_token = default_token
        self._git = Git(timeout)
        self._objects = Objects(self._git)
        self._files = lru_cache(maxsize=256)(self._open)

    def fetch(self, remote: Remote, revisions: Collection[str]) -> dict[str, str | GitError]:
        """Each revision's commit, or its own error. Raises GitError when the remote as a whole fails."""
        url, store = parse_url(remote.url), self._store(remote)
        transfer = Transfer(self._git, store.folder, self._credential(remote, url), self._known_hosts)
        try:
            with self._locked(remote.key, self._git.deadline):
                try:
                    return self._fetch(transfer, store, url, revisions)
                except GitError as error:
                    if isinstance(error, UnexplainedFetchError) and self._is_damaged(store.folder):
                        (store.folder / DAMAGE_MARK).touch()
                    if _is_usable(store.folder):
                        raise
                    return self._fetch(transfer, store, url, revisions)
        except OSError as error:
            raise GitError(f"cannot keep a mirror in {self._folder}: {error.strerror}") from None

    def has(self, remote: Remote, commit: str) -> bool:
        """Whether the commit can be read with no fetch. A submodule whose fetch failed reads as that error."""
        try:
            store = self._store_with(remote, commit)
            absent = absent_submodules(self._git, store, parse_url(remote.url), commit)
            return all(store.failure_note(submodule.commit).exists() for submodule in absent)
        except (GitError, FileError):
            return False

    def files(self, remote: Remote, commit: str) -> VersionedFiles:
        return self._files(remote, commit)

    def changed_paths(self, remote: Remote, old: str, new: str) -> frozenset[str]:
        store = self._store_with(remote, old, new)
        return frozenset(changed_paths(store.root(old), store.root(new)))

    def resolve(self, remote: Remote, name: str) -> str:
        """The commit that a branch, a tag or an abbreviated id stood for at the last fetch."""
        return resolve_revision(self._store_with(remote), remote.url, name)

    def is_ancestor(self, remote: Remote, commit: str, of: str) -> bool:
        """A commit is its own ancestor."""
        outcome = self._git.run(self._store_with(remote, commit, of).folder, "merge-base", "--is-ancestor", commit, of)
        if outcome.status not in (0, 1) or outcome.errors:
            raise GitError(f"cannot read the history of {remote.url}: {one_line(outcome.errors)}")
        return outcome.status == 0

    def describe(self, remote: Remote, commit: str) -> Commit:
        return self._store_with(remote, commit).describe(commit)

    def reclaim(self, keep: Collection[Remote]) -> None:
        """Delete every other mirror, except one that is being fetched."""
        keys = {match[1] for path in self._folder.glob("*.lock") if (match := _LOCK_FILE.fullmatch(path.name))}
        for key in keys - {remote.key for remote in keep}:
            with suppress(GitError), self._locked(key, patience=0) as lock:
                self._delete(self._folder / key)
                lock.unlink()

    def close(self) -> None:
        """Kill every git process. Calls that are running, and later ones, raise GitError."""
        self._git.close()
        self._objects.release()

    def _open(self, remote: Remote, commit: str) -> CommitFiles:
        return CommitFiles(self._store_with(remote, commit).root(commit))

    def _fetch(
        self, transfer: Transfer, store: Store, url: RepositoryURL, revisions: Collection[str]
    ) -> dict[str, str | GitError]:
        self._prepare(store.folder)
        transfer.fetch(url, refspecs(revisions), "--update-shallow")
        commits: dict[str, str | GitError] = {}
        tried: set[Submodule] = set()
        for revision in revisions:
            try:
                if is_commit_id(revision) and not store.find_commit(revision):
                    transfer.fetch_commit(url, revision)
                commit = resolve_revision(store, url.text, revision)
                fetch_submodules(transfer, store, url, commit, tried)
                commits[revision] = commit
            except (GitError, FileError) as error:
                if self._git.closed.is_set() or (store.folder / DAMAGE_MARK).exists():
                    raise
                commits[revision] = GitError(str(error))
        return commits

    def _prepare(self, mirror: Path) -> None:
        if not _is_usable(mirror):
            self._delete(mirror)
            if (made := self._git.run(mirror, "init", "--quiet", "--bare", "--template=")).status:
                raise GitError(f"cannot make a mirror in {self._folder}: {one_line(made.errors)}")
        elif len(list(mirror.glob("objects/pack/*.idx"))) > MOST_PACKS:
            # Unlike other repacking, this keeps the commits that no ref leads to any more.
            with suppress(GitTimeoutError):
                self._git.run(mirror, "repack", "--geometric=2", "-d", "-n")
            self._objects.release(mirror)

    def _is_damaged(self, mirror: Path) -> bool:
        """Faults that the history itself has, such as a malformed date, are not damage."""
        checked = self._git.run(mirror, "fsck", "--progress", "--no-dangling")
        return checked.status > 0 and bool(checked.output or re.search(r"(?m)^(error|fatal): ", checked.errors))

    def _delete(self, mirror: Path) -> None:
        self._objects.release(mirror)
        self._files.cache_clear()
        # Without HEAD, a mirror that is only half deleted is never used.
        (mirror / "HEAD").unlink(missing_ok=True)
        shutil.rmtree(mirror, ignore_errors=True)

    def _credential(self, remote: Remote, url: RepositoryURL) -> Credential | None:
        if url.scheme == "file":
            return None
        if remote.credentials:
            try:
                return read_credential(url, remote.credentials, self._secrets.read(remote.credentials))
            except FileError as error:
                raise GitError(str(error)) from None
        user, token = (url.scheme != "ssh" and self._default_token()) or ("", "")
        return Credential(url, token, user) if token else None

    def _store(self, remote: Remote) -> Store:
        return Store(self._folder / remote.key, self._objects)

    def _store_with(self, remote: Remote, *commits: str) -> Store:
        store = self._store(remote)
        if not _is_usable(store.folder):
            raise GitError(f"{remote.url} has not been fetched yet")
        for commit in commits:
            if not is_commit_id(commit) or store.find_commit(commit) != commit:
                raise GitError(f"commit {one_line(commit)} has not been fetched from {remote.url}")
        return store

    @contextmanager
    def _locked(self, key: str, patience: float) -> Iterator[Path]:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path, end = self._folder / f"{key}.lock", time.monotonic() + patience
        while True:
            with path.open("a") as file:
                if _take(file.fileno(), path):
                    yield path
                    return
            if time.monotonic() >= end:
                raise GitError(f"another fetch of the same repository did not end in {patience:g} s")
            self._git.closed.wait(0.005)
            self._git.refuse_if_closed()


def _take(descriptor: int, path: Path) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # `reclaim` may have deleted the file after we opened it.
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except (BlockingIOError, FileNotFoundError):
        return False


def _is_usable(mirror: Path) -> bool:
    return (mirror / "HEAD").exists() and not (mirror / DAMAGE_MARK).exists()
