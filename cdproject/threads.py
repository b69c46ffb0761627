"""A process's lasting threads. If one ends, so does the process, and Swarm starts another."""

import logging
import threading
from collections.abc import Callable
from queue import SimpleQueue

log = logging.getLogger(__name__)


class Threads:
    def __init__(self) -> None:
        self.failed = False
        self._stopping = False
        self._on_stop: list[Callable[[], object]] = []

    def run(self, name: str, work: Callable[[], object]) -> None:
        def supervise() -> None:
            try:
                work()
            except BaseException:
                if not self._stopping:
                    log.exception("a thread failed", extra={"thread_name": name})
            if not self._stopping:
                log.error("stopping, because a thread ended", extra={"thread_name": name})
                self.failed = True
                self.stop()

        threading.Thread(target=supervise, name=name, daemon=True).start()

    def on_stop(self, callback: Callable[[], object]) -> None:
        self._on_stop.append(callback)
        if self._stopping:
            callback()

    def stop(self) -> None:
        """May be called from any thread, or a signal handler."""
        self._stopping = True
        for callback in self._on_stop:
            callback()

    def wait(self) -> None:
        # Unlike an event, this queue cannot deadlock with a signal handler.
        stopped: SimpleQueue[None] = SimpleQueue()
        self.on_stop(lambda: stopped.put(None))
        stopped.get()
