"""The files of a checkout on disk."""

import errno
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from reconcile import limits
from reconcile.files import FileError
from reconcile.sources.tree import Kind, TreeFiles

_KINDS = {stat.S_IFREG: Kind.FILE, stat.S_IFDIR: Kind.FOLDER, stat.S_IFLNK: Kind.SYMLINK}


class FolderFiles(TreeFiles["_DiskEntry"]):
    """Shows what a commit could hold: no `.git`, socket, pipe or device."""

    def __init__(self, root: Path) -> None:
        super().__init__(_DiskEntry(root, Kind.FOLDER))


@dataclass(frozen=True)
class _DiskEntry:
    path: Path
    kind: Kind

    def child(self, name: str) -> "_DiskEntry | None":
        if name.lower() == ".git" or "\0" in name:
            return None
        path = self.path / name
        with _reading(path):
            try:
                kind = _KINDS.get(stat.S_IFMT(path.lstat().st_mode))
            except OSError as error:
                if error.errno in (errno.ENOENT, errno.ENAMETOOLONG):
                    return None
                raise
        return _DiskEntry(path, kind) if kind else None

    def children(self) -> dict[str, "_DiskEntry"]:
        with _reading(self.path):
            return {path.name: child for path in self.path.iterdir() if (child := self.child(path.name))}

    def content(self) -> bytes | None:
        with _reading(self.path):
            if self.kind is Kind.SYMLINK:
                return bytes(self.path.readlink())
            return self.path.read_bytes() if self.path.stat().st_size <= limits.FILE_BYTES else None


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileError(f"{path} cannot be read: {error.strerror}") from None
