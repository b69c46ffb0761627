"""The Engine's event stream. It can end silently and lose events, so it only makes the watch quicker."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress

import orjson

from reconcile.desired import NAMESPACE_LABEL, Json
from reconcile.errors import ReconcileError
from reconcile.swarm.cluster import Cluster

QUIET_SECONDS = 300
_FILTERS = {"type": ["service", "container", "node"], "event": ["create", "update", "remove", "start", "die"]}

log = logging.getLogger(__name__)


class Listener(threading.Thread):
    """`edited` hears the name of a service that someone else wrote; `stirred` hears of any other activity."""

    def __init__(
        self, cluster: Cluster, edited: Callable[[str], None], stirred: Callable[[], None], stop: threading.Event
    ) -> None:
        super().__init__(name="docker-events", daemon=True)
        self._cluster, self._edited, self._stirred, self._stopping = cluster, edited, stirred, stop

    def run(self) -> None:
        while not self._stopping.is_set():
            with suppress(ReconcileError):
                self._listen()
            self._stopping.wait(1)

    def _listen(self) -> None:
        query = {"filters": orjson.dumps(_FILTERS)}
        with self._cluster.engine.stream("GET", "/events", query=query, deadline=QUIET_SECONDS) as reply:
            self._cluster.own_writes.clear()
            for line in reply:
                if self._stopping.is_set():
                    return
                try:
                    self._handle(orjson.loads(line))
                except Exception:
                    log.exception("cannot handle a Docker event")

    def _handle(self, event: Json) -> None:
        attributes, echoes = event["Actor"].get("Attributes") or {}, self._cluster.own_writes
        name = attributes.get("name", "")
        if event["Type"] != "service" or "updatestate.new" in attributes:
            if event["Type"] != "container" or NAMESPACE_LABEL in attributes:
                self._stirred()
        elif event["Action"] != "remove" and echoes[name] > 0:
            echoes[name] -= 1
        else:
            self._edited(name)
