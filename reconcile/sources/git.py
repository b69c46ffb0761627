"""Runs git apart from the host's configuration, in process groups that can be ended."""

import os
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import git

from reconcile import limits
from reconcile.errors import ReconcileError

Process = Any
"""GitPython's wrapper of a Popen."""

_INHERITED = {"PATH", "TMPDIR", "LD_LIBRARY_PATH", "http_proxy", "https_proxy", "all_proxy", "no_proxy"}
_INHERITED |= {"HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"}
_CA_VARIABLES = {
    "GIT_SSL_CAINFO": ("GIT_SSL_CAINFO", "SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"),
    "GIT_SSL_CAPATH": ("GIT_SSL_CAPATH", "SSL_CERT_DIR"),
}
_FIXED = {
    "HOME": os.devnull,
    "LC_ALL": "C",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": str(Path(__file__).with_name("gitconfig")),
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_NO_LAZY_FETCH": "1",
}
# An older git would ignore our configuration, and with it the rule about redirects.
_OLDEST = (2, 32)
_TOTAL_PER_SILENCE = 15
_KEPT_ERROR_BYTES = 64 * limits.KIB


class GitError(ReconcileError):
    """A repository cannot be fetched or read."""


class GitTimeoutError(GitError):
    """Git was ended at its deadline."""


@dataclass(frozen=True)
class Outcome:
    status: int
    output: bytes
    errors: str


class Git:
    def __init__(self, silence: float) -> None:
        if git.Git("/").version_info < _OLDEST:
            raise GitError("git 2.32 or newer is needed; upgrade it")
        self.silence = silence
        """The seconds for which git may show no progress."""
        self.deadline = silence * _TOTAL_PER_SILENCE
        self.closed = threading.Event()
        self._running: set[Process] = set()
        self._lock = threading.Lock()

    def start(self, mirror: Path, *arguments: str, variables: Mapping[str, str] = {}, fed: bool = False) -> Process:
        environment = {**_FIXED, **_authorities(), "GIT_DIR": str(mirror), **variables}
        # GitPython always passes our whole environment on, which holds tokens and may hold git's own settings.
        unset = [word for name in os.environ.keys() - _INHERITED - environment.keys() for word in ("-u", name)]
        self.refuse_if_closed()
        execute: Any = git.Git("/").execute
        process = execute(
            ["env", *unset, "git", *arguments],
            as_process=True,
            env=environment,
            istream=subprocess.PIPE if fed else None,
            start_new_session=True,
        )
        with self._lock:
            self._running.add(process)
            if self.closed.is_set():
                _kill(process)
        return process

    def end(self, process: Process) -> int:
        """Kill what is left of the process group, and give the exit status."""
        with self._lock:
            self._running.discard(process)
        _kill(process)
        for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
            with suppress(BrokenPipeError):
                pipe.close()
        return int(process.proc.wait())

    def run(self, mirror: Path, *arguments: str, variables: Mapping[str, str] = {}) -> Outcome:
        process = self.start(mirror, *arguments, variables=variables)
        try:
            output, errors = self._collect(process)
        finally:
            status = self.end(process)
        self.refuse_if_closed()
        return Outcome(status, output, errors.decode(errors="replace"))

    def refuse_if_closed(self) -> None:
        if self.closed.is_set():
            raise GitError("git was stopped because the controller is shutting down")

    def close(self) -> None:
        with self._lock:
            self.closed.set()
            for process in self._running:
                _kill(process)

    def _collect(self, process: Process) -> tuple[bytes, bytes]:
        """Read until both pipes close, which git's exit does."""
        output, errors = bytearray(), bytearray()
        end = time.monotonic() + self.deadline
        with selectors.DefaultSelector() as selector:
            selector.register(process.stdout, selectors.EVENT_READ, output)
            selector.register(process.stderr, selectors.EVENT_READ, errors)
            while selector.get_map():
                if not (ready := selector.select(self.silence)):
                    raise GitTimeoutError(f"git got no answer for {self.silence:g} s")
                if time.monotonic() > end:
                    raise GitTimeoutError(f"git did not finish in {self.deadline:g} s")
                for pipe, _ in ready:
                    if chunk := os.read(pipe.fd, _KEPT_ERROR_BYTES):
                        pipe.data.extend(chunk)
                    else:
                        selector.unregister(pipe.fd)
                del errors[:-_KEPT_ERROR_BYTES]
        return bytes(output), bytes(errors)


def one_line(text: str) -> str:
    """What a repository or its server wrote, made short and safe to show."""
    return "".join(character if character.isprintable() else " " for character in text[:500]).strip()


def _kill(process: Process) -> None:
    # Only `end` reaps a process, so its id cannot have gone to another. macOS refuses to signal a zombie.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


def _authorities() -> dict[str, str]:
    """Git built with GnuTLS reads only its own variables, so the usual ones are renamed."""
    found = {ours: next(filter(None, map(os.getenv, names)), "") for ours, names in _CA_VARIABLES.items()}
    return {ours: str(Path(path).absolute()) for ours, path in found.items() if path}
