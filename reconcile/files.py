"""How a render reads a repository. Paths are POSIX paths from the repository's root."""

import posixpath
from dataclasses import dataclass, field
from typing import Protocol

from reconcile.errors import ReconcileError


class FileError(ReconcileError):
    """A file cannot be used. The text names the file."""


class MissingFileError(FileError):
    """Nothing is at that path."""


@dataclass(frozen=True)
class File:
    path: str
    data: bytes = field(repr=False)
    sensitive: bool = False
    """The content is secret material, such as a file that was decrypted."""


class Files(Protocol):
    def read(self, path: str) -> File:
        """The file at the path, with symlinks followed."""

    def walk(self, path: str) -> list[str]:
        """The path of every file at any depth under a folder, sorted; empty if it is not a folder."""


class VersionedFiles(Files, Protocol):
    def version(self, path: str) -> str | None:
        """A value that changes whenever `read` or `walk` of the path would answer differently.

        None means that nothing is there.
        """


def resolve(folder: str, path: str) -> str:
    """Join a path that a user wrote to the folder that it is relative to, staying inside the repository."""
    joined = posixpath.normpath(posixpath.join(folder, path))
    if posixpath.isabs(joined) or joined.partition("/")[0] == "..":
        raise FileError(f"{path} is outside the repository; commit the file and give its relative path")
    return joined
