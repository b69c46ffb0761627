"""The embedded controller's Celery workers and beat, each on a thread of this process."""

import logging
import threading
from collections.abc import Callable
from typing import Any

from celery import beat

from cdproject.celery import app
from reconcile import heartbeat, schedule
from reconcile.errors import ReconcileError
from reconcile.models import AppSet
from reconcile.passes import app_set
from reconcile.passes.runtime import runtime

POOLS = {schedule.FETCHES: 64, schedule.ROUTINE: 3, schedule.URGENT: 8}
"""Threads for each queue. A pool starts them only as it needs them, and a fetch may hang for a minute."""
START_SECONDS = 30

log = logging.getLogger(__name__)


class Workers:
    def __init__(self, on_death: Callable[[], None]) -> None:
        self._on_death = on_death
        self._controllers: list[Any] = []
        self._beat: Any = None

    def start(self) -> None:
        shared = runtime()
        schedule.void_claims()
        app_set.prepare()
        turn = schedule.Turn.take(AppSet, AppSet.NAME) if shared.options.app_set.mode == "static" else None
        if turn and (error := app_set.load(turn)):
            raise ReconcileError(error)
        # One after another, since the choice of queues is stored on the shared app.
        for queue, threads in POOLS.items():
            ready = threading.Event()
            controller = app.WorkController(
                hostname=f"{queue}@embedded",
                queues=[queue],
                concurrency=threads,
                without_gossip=True,
                without_mingle=True,
                without_heartbeat=True,
                ready_callback=lambda *_, ready=ready: ready.set(),
            )
            self._controllers.append(controller)
            self._run(queue, controller.start)
            if not ready.wait(START_SECONDS):
                raise ReconcileError(f"the {queue} worker did not start")
        self._beat = beat.Service(app, scheduler_cls=app.conf.beat_scheduler)
        self._run("beat", self._beat.start)
        self._run("heartbeat", heartbeat.keep_beating)

    def stop(self) -> None:
        """Running passes stop before their next write. The next start takes them up from the records."""
        runtime().stop()
        if self._beat:
            self._beat.stop()
        for controller in self._controllers:
            controller.pool.executor.shutdown(wait=False, cancel_futures=True)

    def _run(self, name: str, work: Callable[[], object]) -> None:
        def supervise() -> None:
            try:
                work()
            except BaseException:
                log.exception("a thread failed", extra={"thread_name": name})
            if not runtime().stopping.is_set():
                log.error("stopping, because a thread ended", extra={"thread_name": name})
                self._on_death()

        threading.Thread(target=supervise, name=name, daemon=True).start()
