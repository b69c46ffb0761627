"""Hands untrusted work (templates, schemas, archives) to child processes that have limits on memory and time."""

import atexit
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from reconcile.charts.job import Archive, Job, Rendering
from reconcile.errors import InputError, Problem, ReconcileError

CPU_SECONDS = 4.0
_WALL_SECONDS = 120
# Starting a process takes about this long, so a shorter wait for a busy one is the better bet.
_PATIENCE_SECONDS = 0.3
_SPARE_SECONDS = 60
_BOOTSTRAP = "import sys; sys.path[:] = sys.argv[3:]; from reconcile.charts.child import main; main()"
_CAUSED_BY_THE_CHART = (-signal.SIGXCPU, -signal.SIGSEGV, -signal.SIGABRT)


class SandboxError(ReconcileError):
    """The template process failed through no fault of the chart, so trying again may help."""


class _Child:
    def __init__(self, cpu_seconds: float) -> None:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            arguments = [str(theirs.fileno()), str(cpu_seconds), *_import_path()]
            self.process = subprocess.Popen(
                [sys.executable, "-I", "-X", "utf8", "-c", _BOOTSTRAP, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                cwd="/",
                env={"TZ": "UTC"},
                start_new_session=True,
            )
            self.connection = Connection(ours.detach())
        self.last_used = time.monotonic()

    def ask(self, request: Job | Archive) -> Any:
        self.connection.send(request)
        if not self.connection.poll(_WALL_SECONDS):
            raise TimeoutError
        answer = self.connection.recv()
        if not self.connection.recv():
            self.stop()
        self.last_used = time.monotonic()
        return answer

    def stop(self) -> int:
        self.process.kill()
        self.connection.close()
        return self.process.wait()


def _import_path() -> list[str]:
    """Where this process imports from, less the current folder unless this very code is in it."""
    root = Path(__file__).parents[2]
    folders = (Path(entry) for entry in (*sys.path, str(root)))
    return [str(folder) for folder in folders if folder.is_absolute() and (folder == root or folder != Path.cwd())]


class Sandbox:
    """Thread-safe. A process starts on first use, and another whenever all are busy with something slow."""

    def __init__(self, cpu_seconds: float = CPU_SECONDS) -> None:
        self._cpu_seconds = cpu_seconds
        self._idle: list[_Child] = []
        self._busy = 0
        self._next_start = 0.0
        self._changed = threading.Condition()

    def render(self, job: Job) -> Rendering:
        rendering: Rendering = self._run(job)
        return rendering

    def unpack(self, archive: Archive) -> dict[str, bytes]:
        members: dict[str, bytes] = self._run(archive)
        return members

    def close(self) -> None:
        with self._changed:
            self._retire(lambda _: True)

    def _run(self, request: Job | Archive) -> Any:
        name, child, answer = request.name, self._take(), None
        try:
            child = child or _Child(self._cpu_seconds)
            answer = child.ask(request)
        except (OSError, EOFError) as error:
            if child and child.stop() in _CAUSED_BY_THE_CHART:
                raise InputError([Problem(name, "needs more time or memory than a chart may use")]) from None
            reason = f"{type(error).__name__}, exit status {child and child.process.returncode}"
            raise SandboxError(f"{name}: the template process failed ({reason}); check the host's memory") from None
        finally:
            if child and answer is None:
                child.stop()
            self._give_back(None if answer is None else child)
        if isinstance(answer, tuple):
            raise InputError(answer)
        return answer

    def _take(self) -> _Child | None:
        """An idle process, or None if the caller is to start one. Starts are spaced, so a burst shares a few."""
        with self._changed:
            start_at = time.monotonic() + _PATIENCE_SECONDS
            while True:
                self._retire(lambda child: child.process.poll() is not None)
                wait = max(start_at, self._next_start) - time.monotonic()
                if self._idle or not self._busy or wait <= 0:
                    break
                self._changed.wait(wait)
            self._busy += 1
            if self._idle:
                return self._idle.pop()
            self._next_start = time.monotonic() + _PATIENCE_SECONDS
            return None

    def _give_back(self, child: _Child | None) -> None:
        with self._changed:
            self._busy -= 1
            if child:
                self._idle.append(child)
            self._retire(lambda spare: spare.last_used < time.monotonic() - _SPARE_SECONDS)
            self._changed.notify()

    def _retire(self, is_due: Callable[[_Child], bool]) -> None:
        for child in [child for child in self._idle if is_due(child)]:
            self._idle.remove(child)
            child.stop()


SANDBOX = Sandbox()
atexit.register(SANDBOX.close)
