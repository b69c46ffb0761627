"""Reads a packaged chart in memory."""

import gzip
import io
import posixpath
import tarfile
import zlib

from reconcile import limits
from reconcile.charts.job import Archive
from reconcile.errors import InputError, Problem

_TOO_LARGE = f"unpacks to more than the limit of {limits.RELEASE_BYTES // limits.MIB} MiB"


def unpack(archive: Archive) -> dict[str, bytes]:
    """The regular files, by their paths below the archive's top folder."""
    try:
        inflated = gzip.GzipFile(fileobj=io.BytesIO(archive.data)).read(limits.RELEASE_BYTES + 1)
        if len(inflated) > limits.RELEASE_BYTES:
            raise _RefusedError(_TOO_LARGE)
        with tarfile.open(fileobj=io.BytesIO(inflated), mode="r:") as tar:
            return _members(tar)
    except _RefusedError as error:
        message = str(error)
    except (OSError, EOFError, ValueError, zlib.error, tarfile.TarError):
        message = "is not a whole gzipped tar archive; package the chart again"
    raise InputError([Problem(archive.name, message)])


class _RefusedError(Exception):
    pass


def _members(tar: tarfile.TarFile) -> dict[str, bytes]:
    members: dict[str, bytes] = {}
    total = 0
    for count, member in enumerate(tar, 1):
        total += member.size
        if count > limits.RELEASE_FILES:
            raise _RefusedError(f"holds more than the limit of {limits.RELEASE_FILES} entries")
        if total > limits.RELEASE_BYTES:
            raise _RefusedError(_TOO_LARGE)
        if member.size > limits.FILE_BYTES:
            raise _RefusedError(
                f"holds {member.name!a}, which is over the limit of {limits.FILE_BYTES // limits.MIB} MiB"
            )
        if member.name.startswith("/") or ".." in member.name.split("/"):
            raise _RefusedError(f"holds {member.name!a}, which is outside the chart; package the chart again")
        path = posixpath.normpath(member.name).partition("/")[2]
        if path and member.isreg() and (content := tar.extractfile(member)):
            members[path] = content.read()
    return members
