"""Fetches the commits that submodules pin into the mirror of the repository that uses them."""

import hashlib
import posixpath
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from reconcile.appset.urls import RepositoryURL, parse_url
from reconcile.sources.commits import SUBMODULE, GitEntry, Store
from reconcile.sources.git import Git, GitError, GitTimeoutError
from reconcile.sources.transfer import Transfer
from reconcile.sources.tree import Kind, decode_name

MOST_SUBMODULES = 500
_TOO_MANY = f"the commit has more than the limit of {MOST_SUBMODULES} submodules"
_PAUSE_AFTER_A_HANG = 600
_SETTING = re.compile(r"submodule\.(.*)\.(path|url)\n(.*)", re.DOTALL)


class _RefusedURLError(GitError):
    pass


@dataclass(frozen=True)
class Submodule:
    parent: RepositoryURL
    written_url: str
    commit: str


def absent_submodules(git: Git, store: Store, url: RepositoryURL, commit: str) -> Iterator[Submodule]:
    """The submodules at any depth that the mirror lacks. One that the caller then fetches is looked into too."""
    pending = list(_submodules(git, store, url, commit))
    seen: set[Submodule] = set()
    while pending:
        submodule = pending.pop()
        if submodule in seen:
            continue
        seen.add(submodule)
        if len(seen) > MOST_SUBMODULES:
            raise GitError(_TOO_MANY)
        if not store.find_commit(submodule.commit):
            yield submodule
        if store.find_commit(submodule.commit):
            with suppress(_RefusedURLError):
                pending += _submodules(git, store, _url(submodule, store), submodule.commit)


def fetch_submodules(transfer: Transfer, store: Store, url: RepositoryURL, commit: str, tried: set[Submodule]) -> None:
    """A failure is only noted, since it must not stop the applications that never read that submodule."""
    for submodule in absent_submodules(transfer.git, store, url, commit):
        if submodule in tried:
            continue
        tried.add(submodule)
        note = store.failure_note(submodule.commit)
        try:
            _fetch(transfer, store, submodule)
            note.unlink(missing_ok=True)
        except GitError as error:
            transfer.git.refuse_if_closed()
            note.write_text(str(error))


def _fetch(transfer: Transfer, store: Store, submodule: Submodule) -> None:
    url = _url(submodule, store)
    name = hashlib.sha256(url.text.encode()).hexdigest()[:20]
    hung = store.folder / f"hung-{name}"
    if hung.exists() and time.time() - hung.stat().st_mtime < _PAUSE_AFTER_A_HANG:
        raise GitError(hung.read_text())
    refs = f"refs/submodules/{name}"
    # Its server need not learn the ids of the other commits in the mirror.
    own_history = f"--negotiation-tip={refs}/*"
    try:
        transfer.fetch(url, [f"+refs/heads/*:{refs}/heads/*", f"+refs/tags/*:{refs}/tags/*"], own_history)
        if not store.find_commit(submodule.commit):
            transfer.fetch_commit(url, submodule.commit, own_history)
    except GitTimeoutError as error:
        hung.write_text(str(error))
        raise
    if not store.find_commit(submodule.commit):
        raise GitError(f"{url.text} does not have the pinned commit {submodule.commit}; push it there")


def _url(submodule: Submodule, store: Store) -> RepositoryURL:
    parent, written = submodule.parent, submodule.written_url
    try:
        if written.startswith(("./", "../")):
            url = parent.with_path(posixpath.normpath(posixpath.join(parent.path, written)))
        else:
            url = parse_url(written)
        if parent.scheme == "https" and url.origin == ("ssh", parent.host, 22):
            url = parent.with_path("/" + url.path.lstrip("/"))
    except ValueError as error:
        raise _RefusedURLError(f"its URL in .gitmodules {error}") from None
    if url.scheme == "file" and Path(url.path).resolve().is_relative_to(store.folder.parent):
        raise _RefusedURLError("its URL in .gitmodules is one of the controller's mirrors; give its real URL")
    if not parent.may_lead_to(url):
        raise _RefusedURLError(
            "a remote repository may not read from the controller's own machine; give a remote URL in .gitmodules"
        )
    return url


def _submodules(git: Git, store: Store, url: RepositoryURL, commit: str) -> Iterator[Submodule]:
    root = store.root(commit)
    listed = root.child(".gitmodules")
    if listed is None or listed.kind is not Kind.FILE or not listed.content():
        return
    for path, written_url in _declared(git, store.folder, listed.id):
        if (entry := _entry(root, path)) and entry.mode == SUBMODULE:
            yield Submodule(url, written_url, entry.id)


def _entry(root: GitEntry, path: str) -> GitEntry | None:
    entry: GitEntry | None = root
    for name in path.strip("/").split("/"):
        entry = entry.child(name) if entry and entry.kind is Kind.FOLDER and entry.mode != SUBMODULE else None
    return entry


@lru_cache(maxsize=128)
def _declared(git: Git, mirror: Path, blob: str) -> list[tuple[str, str]]:
    """Each path and URL in a .gitmodules file."""
    listed = git.run(mirror, "config", "--no-includes", "--null", "--list", "--blob", blob)
    if listed.status < 0:
        raise GitError("git was killed while it read .gitmodules")
    modules: dict[str, dict[str, str]] = {}
    for setting in filter(None, map(_SETTING.fullmatch, decode_name(listed.output).split("\0"))):
        modules.setdefault(setting[1], {})[setting[2]] = setting[3]
    if len(modules) > MOST_SUBMODULES:
        raise GitError(_TOO_MANY)
    return [(module["path"], module["url"]) for module in modules.values() if len(module) == 2]
