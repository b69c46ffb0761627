"""Kombu's in-memory transport, woken by each message instead of polling for it."""

import threading
from contextlib import suppress
from queue import Empty
from typing import Any

from kombu.transport import memory, virtual

_activity = threading.Condition()


class QoS(virtual.QoS):
    def ack(self, delivery_tag: str) -> None:
        with _activity:
            super().ack(delivery_tag)
            _activity.notify_all()


class Channel(memory.Channel):
    QoS = QoS

    def _put(self, queue: str, message: Any, **options: Any) -> None:
        with _activity:
            super()._put(queue, message, **options)
            _activity.notify_all()

    def can_deliver(self) -> bool:
        return bool(self.qos.can_consume() and any(self._size(queue) for queue in self._active_queues))


class Transport(memory.Transport):
    Channel = Channel
    channels: Any
    cycle: Any

    def drain_events(self, connection: Any, timeout: float | None = None, **_: Any) -> None:
        with _activity:
            if not _activity.wait_for(lambda: any(channel.can_deliver() for channel in self.channels), timeout):
                raise TimeoutError
        with suppress(Empty):
            self.cycle.get(self._deliver, timeout=timeout)
