"""Reading by path from a tree of entries, with the rules for symlinks and sizes that git and a folder share."""

from collections.abc import Iterator, Mapping
from enum import Enum, auto
from typing import Generic, Protocol, Self, TypeVar

from reconcile import limits
from reconcile.files import File, FileError, MissingFileError

MOST_ENTRIES = 100_000
_MOST_SYMLINKS = 40
_DEEPEST = 100
_LFS_POINTER = b"version https://git-lfs.github.com/spec/v1"
_LFS_POINTER_BYTES = 1024


class Kind(Enum):
    FILE = auto()
    FOLDER = auto()
    SYMLINK = auto()


class Entry(Protocol):
    @property
    def kind(self) -> Kind: ...

    def child(self, name: str) -> Self | None: ...

    def children(self) -> Mapping[str, Self]: ...

    def content(self) -> bytes | None:
        """A file's bytes or a symlink's target; None, without reading it, if it is past the size limit."""


E = TypeVar("E", bound=Entry)
Trail = tuple[E, ...]
"""The entries from the root down to one entry, with no symlink among them."""


class TreeFiles(Generic[E]):
    def __init__(self, root: E) -> None:
        self._root = root

    def read(self, path: str) -> File:
        trail = self._find(path)
        if trail is None:
            raise MissingFileError(f"{path} does not exist in the repository; commit it, or correct the path")
        if trail[-1].kind is Kind.FOLDER:
            raise FileError(f"{path} is a folder, and a file is needed here")
        if (data := trail[-1].content()) is None:
            raise too_large(path)
        if data.startswith(_LFS_POINTER) and len(data) < _LFS_POINTER_BYTES:
            raise FileError(f"{path} is a Git LFS pointer, not the file; commit the file itself, without LFS")
        return File(path, data)

    def walk(self, path: str) -> list[str]:
        trail = self._find(path)
        if trail is None or trail[-1].kind is not Kind.FOLDER:
            return []
        return sorted(name for name, _ in self._under(path, trail))

    def _find(self, path: str) -> Trail[E] | None:
        return _follow((self._root,), path)

    def _under(self, path: str, trail: Trail[E]) -> Iterator[tuple[str, E]]:
        """Every file under a folder. A symlink that leads nowhere counts as one, so that reading it says why."""
        pending = [("".join(f"{name}/" for name in path.split("/") if name not in ("", ".")), trail, trail[-1:])]
        seen = 0
        while pending:
            prefix, trail, entered = pending.pop()
            children = trail[-1].children()
            seen += len(children)
            if seen > MOST_ENTRIES or len(entered) > _DEEPEST:
                raise FileError(f"{path} holds more than the limit of {MOST_ENTRIES:,} files or {_DEEPEST} levels")
            for name, entry in children.items():
                found = _target(trail, name) if entry.kind is Kind.SYMLINK else (*trail, entry)
                if found is None or found[-1].kind is Kind.FILE:
                    yield prefix + name, found[-1] if found else entry
                elif found[-1] in entered:
                    raise FileError(f"{prefix}{name} is a symlink that loops; remove it")
                else:
                    pending.append((f"{prefix}{name}/", found, (*entered, found[-1])))


def too_large(name: str) -> FileError:
    return FileError(f"{name} is larger than the limit of {limits.FILE_BYTES // limits.MIB} MiB a file")


def _target(folder: Trail[E], name: str) -> Trail[E] | None:
    try:
        return _follow(folder, name)
    except FileError:
        return None


def _follow(start: Trail[E], path: str) -> Trail[E] | None:
    trail, names, symlinks = list(start), path.split("/")[::-1], 0
    leaves = path.startswith("/")
    while names and not leaves:
        name = names.pop()
        if trail[-1].kind is not Kind.FOLDER:
            return None
        if name == "..":
            trail.pop()
            leaves = not trail
        elif name not in ("", "."):
            if (entry := trail[-1].child(name)) is None:
                return None
            if entry.kind is not Kind.SYMLINK:
                trail.append(entry)
                continue
            target, symlinks = entry.content(), symlinks + 1
            if target is None or len(target) > 4096 or symlinks > _MOST_SYMLINKS:
                raise FileError(f"{path} leads through a symlink that loops; point it at a file in the repository")
            leaves = target.startswith(b"/")
            names += decode_name(target).split("/")[::-1]
    if leaves:
        cause = "leads through a symlink that leaves" if symlinks else "is outside"
        raise FileError(f"{path} {cause} the repository; commit the file itself")
    return tuple(trail)


def decode_name(name: bytes) -> str:
    return name.decode(errors="backslashreplace")
