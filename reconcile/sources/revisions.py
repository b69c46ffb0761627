"""From the name of a revision to a commit in a mirror."""

import re
from collections.abc import Iterable

from reconcile.appset.values import check_revision
from reconcile.sources.commits import Store
from reconcile.sources.git import GitError, one_line

# Git also looks for any name under refs/heads and refs/tags, where a branch could pose as a tag or a commit id.
_REFS = "refs/origin/"
_FULL_ID = re.compile(r"[0-9a-fA-F]{40}")
_SHORT_ID = re.compile(r"[0-9a-fA-F]{7,39}")


def is_commit_id(name: str) -> bool:
    return bool(_FULL_ID.fullmatch(name))


def refspecs(revisions: Iterable[str]) -> list[str]:
    """Every branch and tag, and the other refs that are asked for. As patterns, a missing one fails no fetch."""
    patterns = {"refs/heads/", "refs/tags/"}
    for name in sorted(revisions):
        if (name == "HEAD" or name.startswith("refs/")) and _is_valid(name) and not name.startswith(tuple(patterns)):
            patterns.add(name)
    return [f"+{pattern}*:{_local(pattern)}*" for pattern in sorted(patterns)]


def resolve_revision(store: Store, url: str, name: str) -> str:
    if not _is_valid(name):
        raise GitError(f"{one_line(name)!r} is not the name of a branch or a tag, or a commit id")
    if is_commit_id(name):
        commit = store.find_commit(name)
    elif name == "HEAD" or name.startswith("refs/"):
        commit = store.find_commit(_local(name))
    else:
        tag, branch = (store.find_commit(_local(f"refs/{kind}/{name}")) for kind in ("tags", "heads"))
        if tag and branch and tag != branch:
            raise GitError(
                f"{url} has both a branch and a tag named {name}; write refs/heads/{name} or refs/tags/{name}"
            )
        commit = tag or branch or _by_other_spelling(store, name)
    if commit is None:
        raise GitError(f"{url} has no branch, tag or commit {name}; push it, or correct the revision")
    return commit


def _by_other_spelling(store: Store, name: str) -> str | None:
    if name.startswith("origin/"):
        return store.find_commit(_local(f"refs/heads/{name.removeprefix('origin/')}"))
    return store.find_commit(name) if _SHORT_ID.fullmatch(name) else None


def _local(ref: str) -> str:
    return _REFS + ref.removeprefix("refs/")


def _is_valid(name: str) -> bool:
    try:
        check_revision(name)
    except ValueError:
        return False
    return True
