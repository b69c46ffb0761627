"""Celery's two brokers: Redis, and Kombu's in-memory transport, woken by each message instead of polling for it."""

import ssl
import threading
from collections.abc import Mapping
from contextlib import suppress
from queue import Empty
from typing import Any
from urllib.parse import quote, urlsplit

from kombu.transport import memory, virtual

from accounts.credentials import read_credential
from cdproject.server_urls import read_url

IN_MEMORY: dict[str, object] = {
    "broker_transport": "cdproject.broker:Transport",
    "broker_url": "memory://localhost",
    "result_backend": "cache+memory://",
    "worker_enable_remote_control": False,
}
DEADLINE_SECONDS = 5

_activity = threading.Condition()


def broker_url(environment: Mapping[str, str]) -> str:
    """With its password, and empty for the broker in memory."""
    url = read_url("SWARMCLI_CD_BROKER_URL", ("redis", "rediss"), environment)
    if url and (password := read_credential("SWARMCLI_CD_BROKER_PASSWORD", environment)):
        parts = urlsplit(url)
        login = f"{parts.username or ''}:{quote(password, safe='')}"
        return parts._replace(netloc=f"{login}@{parts.netloc.rpartition('@')[2]}").geturl()
    return url


def redis(url: str) -> dict[str, object]:
    # Left to itself, Kombu takes any certificate.
    tls = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True} if url.startswith("rediss:") else None
    return {
        "broker_url": url,
        "broker_use_ssl": tls,
        "redis_backend_use_ssl": tls,
        "broker_channel_error_retry": True,
        "broker_connection_max_retries": None,
        "broker_connection_retry_on_startup": True,
        "broker_transport_options": {
            # A lost message is sent again when its claim expires, so Redis need not keep it for that.
            "ack_emulation": False,
            "health_check_interval": DEADLINE_SECONDS,
            "socket_connect_timeout": DEADLINE_SECONDS,
            "socket_timeout": DEADLINE_SECONDS,
            # For sending. Consumers never give up.
            "max_retries": 0,
        },
        "task_publish_retry_policy": {"max_retries": 1, "interval_start": 0},
        "result_backend": url,
        "redis_socket_connect_timeout": DEADLINE_SECONDS,
        "redis_socket_timeout": DEADLINE_SECONDS,
        "result_backend_transport_options": {"retry_policy": {"max_retries": 1}},
        "worker_cancel_long_running_tasks_on_connection_loss": True,
        "worker_enable_prefetch_count_reduction": False,
    }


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
