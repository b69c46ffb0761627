"""The live feed of stored events: one poller in each web process, which runs only while somebody listens."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Iterable
from contextlib import suppress
from functools import reduce

from django.db import DatabaseError
from django.db.models import Max, Q

from notify.cursor import WINDOW, Cursor
from notify.models import Event
from notify.threads import in_thread
from seams import notify

PAGE = 500
POLL_SECONDS = 1
"""How late an event from another process can be. One from this process wakes the poller."""
GAP_SECONDS = 60
MOST_BEHIND = 10_000

log = logging.getLogger(__name__)


def newest_id() -> int:
    return Event.objects.aggregate(newest=Max("id"))["newest"] or 0


def present_end() -> Cursor:
    ids = Event.objects.order_by("-id").values_list("id", flat=True)[: WINDOW + 1]
    return reduce(Cursor.past, sorted(ids), Cursor())


class Position:
    """How far the poller has read. PostgreSQL ids commit out of order, so skipped ones are asked for again."""

    def __init__(self) -> None:
        """The log's present end."""
        self.newest = max(newest_id() - PAGE, 0)
        self._gaps: dict[int, float] = {}
        self.advance(Event.objects.filter(self.unread()).order_by("id").values_list("id", flat=True))

    def unread(self) -> Q:
        return Q(id__gt=self.newest) | Q(id__in=list(self._gaps))

    def advance(self, ids: Iterable[int]) -> None:
        now = time.monotonic()
        for read in ids:
            self._gaps |= dict.fromkeys(range(max(self.newest + 1, read - PAGE), read), now + GAP_SECONDS)
            self._gaps.pop(read, None)
            self.newest = max(self.newest, read)
        self._gaps = {gap: until for gap, until in self._gaps.items() if until > now}


class Listener:
    def __init__(self) -> None:
        self.waiting: list[Event] = []
        self.arrived = asyncio.Event()

    def take(self) -> list[Event]:
        events, self.waiting = self.waiting, []
        self.arrived.clear()
        return events


class Poller:
    def __init__(self, position: Position) -> None:
        self.position = position
        self.listeners: set[Listener] = set()
        self.wake = asyncio.Event()
        self.task = asyncio.create_task(self._run())

    async def _run(self) -> None:
        while True:
            self.wake.clear()
            try:
                events = await in_thread(_page, self.position.unread())
            except DatabaseError as error:
                log.warning("cannot read the event log", extra={"error": str(error)})
                events = []
            self.position.advance(event.pk for event in events)
            for listener in self.listeners:
                if events and len(listener.waiting) <= MOST_BEHIND:
                    listener.waiting += events
                    listener.arrived.set()
            if len(events) < PAGE:
                await _wait(self.wake, POLL_SECONDS)


class Feed:
    """Also the notifier named `api`."""

    def __init__(self) -> None:
        self._poller: Poller | None = None

    def notify(self, event: notify.Event) -> None:
        if poller := self._poller:
            poller.task.get_loop().call_soon_threadsafe(poller.wake.set)

    async def follow(self, start: Cursor, tick_seconds: float) -> AsyncGenerator[list[Event], None]:
        """Batches of the events that a cursor has not read, and an empty one at each tick. Ends if left far behind."""
        position = await in_thread(Position)
        poller = self._poller = self._poller or Poller(position)
        listener = Listener()
        poller.listeners.add(listener)
        # What the poller has read already comes from the database, and all else from the poller.
        already_read = ~poller.position.unread()
        # Another process's poller may have been ahead of this one.
        passed = range(min(poller.position.newest + 1, start.newest - WINDOW), start.newest + 1)
        skipped, replayed = set(start.skipped_ids), start
        try:
            while events := await in_thread(_page, already_read & replayed.unread()):
                yield events
                replayed = reduce(Cursor.past, (event.pk for event in events), replayed)
            tick_at = time.monotonic() + tick_seconds
            while len(listener.waiting) <= MOST_BEHIND:
                if events := [event for event in listener.take() if event.pk in skipped or event.pk not in passed]:
                    yield events
                if time.monotonic() >= tick_at:
                    yield []
                    tick_at = time.monotonic() + tick_seconds
                await _wait(listener.arrived, tick_at - time.monotonic())
        finally:
            poller.listeners.discard(listener)
            if not poller.listeners:
                poller.task.cancel()
                self._poller = None


def _page(which: Q) -> list[Event]:
    return list(Event.objects.filter(which).order_by("id")[:PAGE])


async def _wait(signal: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await signal.wait()


feed = Feed()
