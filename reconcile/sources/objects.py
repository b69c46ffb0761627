"""Reads the objects of mirrors through a few long-lived `git cat-file` processes and one bounded cache."""

import hashlib
import os
import re
import select
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from reconcile import limits
from reconcile.sources.git import Git, GitError, Process

T = TypeVar("T")

DAMAGE_MARK = "damaged"
MOST_IDLE_READERS = 8
MOST_VERSIONS = 4
_CACHE_BYTES = 32 * limits.MIB
_ENTRY_BYTES = 400
_HEADER = re.compile(rb"([0-9a-f]{40}) (\w+) (\d+)\n")


@dataclass(frozen=True)
class GitObject:
    id: str
    kind: str
    data: bytes | None
    """None if it is past the size limit."""


class _BrokenReadError(Exception):
    pass


class Objects:
    def __init__(self, git: Git) -> None:
        self._git = git
        self._lock = threading.Lock()
        self._idle: list[tuple[Path, Process]] = []
        self._cache: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._cached_bytes = 0
        self._versions: dict[Hashable, list[Hashable]] = {}

    def find(self, mirror: Path, name: str) -> GitObject | None:
        """The object that an id or a ref stands for now, if any."""
        return self._read(mirror, name, required=False)

    def parsed(
        self, mirror: Path, object_id: str, parse: Callable[[bytes], T], path: str = "", growth: int = 1
    ) -> T | None:
        """An object that must be there, or None if it is too large. `growth` is how much parsing enlarges it.

        Each commit brings new versions of its folders, so only the last few of each `path` are kept.
        """
        key = (mirror, object_id, parse)
        with self._lock:
            if key in self._cache:
                self._cache.move_to_end(key)
                cached: T | None = self._cache[key][0]
                return cached
        found = self._read(mirror, object_id, required=True)
        data = found.data if found else None
        value, weight = (None, _ENTRY_BYTES) if data is None else (parse(data), _ENTRY_BYTES + growth * len(data))
        with self._lock:
            if self._cache.setdefault(key, entry := (value, min(weight, _CACHE_BYTES // 2))) is entry:
                self._cached_bytes += entry[1]
                self._supersede((mirror, path, parse), key)
            while self._cached_bytes > _CACHE_BYTES:
                self._cached_bytes -= self._cache.popitem(last=False)[1][1]
        return value

    def release(self, mirror: Path | None = None) -> None:
        """End the idle readers of one mirror, or of all."""
        with self._lock:
            ended = [reader for reader in self._idle if mirror in (None, reader[0])]
            self._idle = [reader for reader in self._idle if reader not in ended]
        for _, process in ended:
            self._git.end(process)

    def _supersede(self, place: Hashable, key: Hashable) -> None:
        if len(self._versions) > _CACHE_BYTES // _ENTRY_BYTES:
            self._versions.clear()
        versions = self._versions.setdefault(place, [])
        versions.append(key)
        if len(versions) > MOST_VERSIONS:
            self._cached_bytes -= self._cache.pop(versions.pop(0), (None, 0))[1]

    def _read(self, mirror: Path, name: str, required: bool) -> GitObject | None:
        # The first reader may have been killed, or have outlived its mirror; a second failure is the mirror's.
        for process in (self._take(mirror), None):
            process = process or self._git.start(mirror, "cat-file", "--batch", fed=True)
            reusable = False
            try:
                with suppress(_BrokenReadError, BrokenPipeError):
                    found = self._ask(process, name)
                    if found or not required:
                        reusable = found is None or found.data is not None
                        return found
            finally:
                if reusable:
                    self._keep(mirror, process)
                else:
                    self._git.end(process)
        self._git.refuse_if_closed()
        with suppress(OSError):
            (mirror / DAMAGE_MARK).touch()
        raise GitError("the local mirror of the repository is damaged; the next fetch clones it again")

    def _ask(self, process: Process, name: str) -> GitObject | None:
        process.stdin.write(f"{name}\n".encode())
        process.stdin.flush()
        if not _is_readable(process.stdout, self._git.silence):
            raise GitError(
                f"the local mirror was not read within {self._git.silence:g} s; check the data folder's disk"
            )
        line = process.stdout.readline()
        complaint = os.read(process.stderr.fileno(), 64 * limits.KIB) if _is_readable(process.stderr, 0) else b""
        if not (header := _HEADER.fullmatch(line)):
            if not line or re.search(rb"corrupt|inflate|unable to|failed to|does not match index", complaint):
                raise _BrokenReadError
            return None
        object_id, kind, size = header[1].decode(), header[2], int(header[3])
        if size > limits.FILE_BYTES:
            return GitObject(object_id, kind.decode(), None)
        data = process.stdout.read(size + 1)[:-1]
        if hashlib.sha1(b"%s %d\0%s" % (kind, size, data), usedforsecurity=False).hexdigest() != object_id:
            raise _BrokenReadError
        return GitObject(object_id, kind.decode(), data)

    def _take(self, mirror: Path) -> Process | None:
        with self._lock:
            for index in reversed(range(len(self._idle))):
                if self._idle[index][0] == mirror:
                    return self._idle.pop(index)[1]
        return None

    def _keep(self, mirror: Path, process: Process) -> None:
        with self._lock:
            self._idle.append((mirror, process))
            is_surplus = len(self._idle) > MOST_IDLE_READERS or self._git.closed.is_set()
            surplus = self._idle.pop(0)[1] if is_surplus else None
        if surplus:
            self._git.end(surplus)


def _is_readable(pipe: Any, seconds: float) -> bool:
    poll = select.poll()
    poll.register(pipe, select.POLLIN)
    return bool(poll.poll(seconds * 1000))
