"""The Engine's event stream. It can end silently and lose events, so it only makes the watch quicker."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import orjson

from reconcile.desired import NAMESPACE_LABEL, Json
from reconcile.errors import ReconcileError
from reconcile.swarm.cluster import Cluster

QUIET_SECONDS = 300
ECHO = timedelta(milliseconds=200)
_FILTERS = {"type": ["service", "container", "node"], "event": ["create", "update", "remove", "start", "die"]}

log = logging.getLogger(__name__)


class Listener(threading.Thread):
    """`edited` hears which service another process wrote, and when; `stirred` hears of any other activity."""

    def __init__(
        self,
        cluster: Cluster,
        edited: Callable[[str, datetime], None],
        stirred: Callable[[], None],
        stop: threading.Event,
    ) -> None:
        super().__init__(name="docker-events", daemon=True)
        self._cluster, self._edited, self._stirred, self._stopping = cluster, edited, stirred, stop
        self._stirred_at = datetime.fromtimestamp(0, UTC)

    def run(self) -> None:
        while not self._stopping.is_set():
            with suppress(ReconcileError):
                self._listen()
            self._stopping.wait(1)

    def _listen(self) -> None:
        query = {"filters": orjson.dumps(_FILTERS)}
        with self._cluster.engine.stream("GET", "/events", query=query, deadline=QUIET_SECONDS) as reply:
            self._cluster.written_at.clear()
            for line in reply:
                if self._stopping.is_set():
                    return
                try:
                    self._handle(orjson.loads(line))
                except Exception:
                    log.exception("cannot handle a Docker event")

    def _handle(self, event: Json) -> None:
        attributes = event["Actor"].get("Attributes") or {}
        name, at = attributes.get("name", ""), datetime.fromtimestamp(event["timeNano"] / 1e9, UTC)
        if event["Type"] == "service" and "updatestate.new" not in attributes:
            # Swarm follows a write with updates of its own. The watch, which a write hastens, sees any edit among them.
            written_at = self._cluster.written_at.get(name)
            if event["Action"] == "remove" or written_at is None or at > written_at + ECHO:
                self._edited(name, at - self._cluster.engine.skew)
        elif (event["Type"] != "container" or NAMESPACE_LABEL in attributes) and at > self._stirred_at + ECHO:
            self._stirred_at = at
            self._stirred()
