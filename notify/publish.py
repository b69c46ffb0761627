"""Storing events, and handing them to the notifiers so that none can hold up a pass or another notifier."""

import logging
import queue
import threading
import time
from collections.abc import Iterable
from functools import partial

from django.db import close_old_connections, transaction

from notify import models
from seams.notify import Event, Notifier, notifiers

KEPT = 50_000
MOST_WAITING = 10_000

log = logging.getLogger(__name__)


def publish(events: Iterable[Event]) -> None:
    """Store the events in the caller's transaction. The notifiers hear of them if and when it commits."""
    events = list(events)
    if events:
        rows = models.Event.objects.bulk_create(models.Event(**vars(event)) for event in events)
        if rows[-1].pk > KEPT:
            models.Event.objects.filter(pk__lte=rows[-1].pk - KEPT).delete()
        transaction.on_commit(partial(_deliver, events))


def drain(seconds: float) -> None:
    """Give the notifiers this long to finish, before the process exits."""
    deadline = time.monotonic() + seconds
    for outbox in list(_outboxes.values()):
        outbox.wait(deadline - time.monotonic())


class Outbox:
    """One notifier's waiting events, and the thread that delivers them."""

    def __init__(self, name: str, notifier: Notifier) -> None:
        self._name = name
        self._notifier = notifier
        self._waiting: queue.Queue[Event] = queue.Queue(MOST_WAITING)
        threading.Thread(target=self._run, name=f"notify-{name}", daemon=True).start()

    def put(self, event: Event) -> None:
        try:
            self._waiting.put_nowait(event)
        except queue.Full:
            log.warning("notifier is too far behind, and misses an event", extra=self._fields(event))

    def wait(self, seconds: float) -> None:
        with self._waiting.all_tasks_done:
            self._waiting.all_tasks_done.wait_for(lambda: not self._waiting.unfinished_tasks, seconds)

    def _run(self) -> None:
        while True:
            event = self._waiting.get()
            try:
                # The database may have restarted since this thread last used it.
                close_old_connections()
                self._notifier.notify(event)
            except Exception:
                log.exception("notifier failed", extra=self._fields(event))
            self._waiting.task_done()

    def _fields(self, event: Event) -> dict[str, str]:
        return {"notifier": self._name, "application": event.application, "event": event.type}


_outboxes: dict[str, Outbox] = {}
_lock = threading.Lock()


def _deliver(events: list[Event]) -> None:
    with _lock:
        for name, notifier in notifiers.all().items():
            if name not in _outboxes:
                _outboxes[name] = Outbox(name, notifier)
            for event in events:
                _outboxes[name].put(event)
