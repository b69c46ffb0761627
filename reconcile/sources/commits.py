"""What a commit in a mirror holds, read with no working tree."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from reconcile.files import FileError
from reconcile.sources.git import GitError, one_line
from reconcile.sources.objects import Objects
from reconcile.sources.tree import Kind, TreeFiles, decode_name, too_large

SUBMODULE = 0o160000
_FOLDER = 0o040000
_KINDS = {_FOLDER: Kind.FOLDER, SUBMODULE: Kind.FOLDER, 0o120000: Kind.SYMLINK}
_TREE_ENTRY = re.compile(rb"([0-7]+) ([^\0]+)\0(.{20})", re.DOTALL)
_TREE_GROWTH = 8
_MOST_CHANGES = 1_000_000
_AUTHOR = re.compile(r"^author ([^<\n]*)", re.MULTILINE)
_COMMITTED = re.compile(r"^committer .*> (\d{1,11}) ", re.MULTILINE)


@dataclass(frozen=True)
class Commit:
    id: str
    author: str
    subject: str
    at: datetime
    """When it was committed."""


@dataclass(frozen=True)
class Store:
    """The objects of one mirror."""

    folder: Path
    objects: Objects

    def find_commit(self, name: str) -> str | None:
        """The commit that an id or a ref stands for, through any annotated tags."""
        found = self.objects.find(self.folder, f"{name}^{{commit}}")
        return found.id if found else None

    def root(self, commit: str) -> "GitEntry":
        tree = self.objects.parsed(self.folder, commit, _tree_of_commit)
        if tree is None:
            raise too_large(f"the message of commit {commit}")
        return GitEntry(self, "", _FOLDER, tree)

    def describe(self, commit: str) -> Commit:
        text = (self.objects.parsed(self.folder, commit, bytes) or b"").decode(errors="replace")
        headers, _, message = text.partition("\n\n")
        author, committed = _AUTHOR.search(headers), _COMMITTED.search(headers)
        return Commit(
            commit,
            one_line(author[1] if author else ""),
            one_line(message.strip().partition("\n")[0]),
            datetime.fromtimestamp(int(committed[1]) if committed else 0, UTC),
        )

    def failure_note(self, commit: str) -> Path:
        """The file that says why a submodule's commit could not be fetched."""
        return self.folder / f"unfetched-{commit}"


class GitEntry(NamedTuple):
    store: Store
    path: str
    mode: int
    id: str

    @property
    def kind(self) -> Kind:
        return _KINDS.get(self.mode, Kind.FILE)

    def child(self, name: str) -> "GitEntry | None":
        listed = self.listing().get(name)
        return GitEntry(self.store, f"{self.path}/{name}" if self.path else name, *listed) if listed else None

    def children(self) -> dict[str, "GitEntry"]:
        prefix = f"{self.path}/" if self.path else ""
        return {name: GitEntry(self.store, prefix + name, *listed) for name, listed in self.listing().items()}

    def content(self) -> bytes | None:
        return self.store.objects.parsed(self.store.folder, self.id, bytes, self.path)

    def listing(self) -> dict[str, tuple[int, str]]:
        tree = self._submodule_tree() if self.mode == SUBMODULE else self.id
        listing = self.store.objects.parsed(self.store.folder, tree, _parse_tree, self.path, _TREE_GROWTH)
        if listing is None:
            raise too_large(f"the list of files in {self.path or 'the repository'}")
        return listing

    def _submodule_tree(self) -> str:
        if self.store.find_commit(self.id):
            return self.store.root(self.id).id
        try:
            reason = self.store.failure_note(self.id).read_text()
        except FileNotFoundError:
            reason = "it was not fetched; check that it has a URL in .gitmodules"
        raise FileError(f"the submodule {self.path} cannot be read: {reason}")


class CommitFiles(TreeFiles[GitEntry]):
    def version(self, path: str) -> str | None:
        try:
            trail = self._find(path)
            if trail is None:
                return None
            files = self._under(path, trail) if trail[-1].kind is Kind.FOLDER else [("", trail[-1])]
            # A folder's own id would miss a change to what its symlinks lead to.
            listing = "".join(f"{name}\0{entry.kind.name}{entry.id}" for name, entry in files)
        except FileError as error:
            listing = str(error)
        return hashlib.sha256(listing.encode(errors="replace")).hexdigest()[:32]


def changed_paths(old: GitEntry, new: GitEntry) -> Iterator[str]:
    """The files and symlinks that differ, and the path of each changed submodule that cannot be read."""
    pending: list[tuple[str, GitEntry | None, GitEntry | None]] = [("", old, new)]
    for _ in range(_MOST_CHANGES):
        if not pending:
            return
        path, old_entry, new_entry = pending.pop()
        before, after = _listing(old_entry), _listing(new_entry)
        if before is None or after is None:
            yield path
        for name in {name for name, _ in (before or {}).items() ^ (after or {}).items()}:
            was = old_entry.child(name) if old_entry and before else None
            now = new_entry.child(name) if new_entry and after else None
            pending.append((f"{path}/{name}" if path else name, was, now))
    raise GitError(f"the two commits differ in more than the limit of {_MOST_CHANGES:,} paths")


def _listing(entry: GitEntry | None) -> dict[str, tuple[int, str]] | None:
    """None for what cannot be looked into."""
    if entry is None:
        return {}
    try:
        return entry.listing() if entry.kind is Kind.FOLDER else None
    except FileError:
        return None


def _tree_of_commit(data: bytes) -> str:
    return data.removeprefix(b"tree ")[:40].decode()


def _parse_tree(data: bytes) -> dict[str, tuple[int, str]]:
    return {decode_name(name): (int(mode, 8), raw_id.hex()) for mode, name, raw_id in _TREE_ENTRY.findall(data)}
