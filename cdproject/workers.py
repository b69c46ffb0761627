"""A worker process: a Celery worker for each queue, each on a thread and with a pool of its own."""

import gc
import logging
import threading
from collections.abc import Callable
from functools import partial
from os import getpid
from socket import gethostname
from typing import Any

from django.conf import settings
from django.db import transaction
from kombu.asynchronous import set_event_loop

from cdproject.celery import app, own_queue
from cdproject.threads import Threads
from reconcile import heartbeat, schedule
from reconcile.errors import ReconcileError
from reconcile.models import AppSet
from reconcile.passes import app_set
from reconcile.passes.runtime import runtime

POOLS = {schedule.FETCHES: 64, schedule.ROUTINE: 3, schedule.URGENT: 8}
"""Threads for each queue. A pool starts them only as it needs them, and a fetch may hang for a minute."""


def start(threads: Threads) -> Callable[[], None]:
    """Returns what stops them."""
    prepare()
    controllers = [_start_one(threads, queue, size) for queue, size in POOLS.items()]
    # A snapshot of a swarm is a great many small objects, and each one read would set off several full collections.
    gc.freeze()
    gc.set_threshold(50_000)
    threads.run("heartbeat", heartbeat.keep_beating)
    return partial(_stop, controllers)


def prepare() -> None:
    """Before this process takes a task. Raises ReconcileError if a static app set does not load."""
    is_static = runtime().options.app_set.mode == "static"
    with transaction.atomic():
        if settings.EMBEDDED:
            schedule.void_claims()
        app_set.prepare()
        schedule.trigger(AppSet.objects.all())
        turn = schedule.Turn.take(AppSet, AppSet.NAME) if is_static else None
    if turn and (error := app_set.load(turn)):
        raise ReconcileError(error)


def _start_one(threads: Threads, queue: str, size: int) -> Any:
    """Waits for as long as the broker is away."""
    ready = threading.Event()
    # Or it would share the event loop of the one before it.
    set_event_loop(None)
    controller = app.WorkController(
        hostname=f"{queue}@{gethostname()}.{getpid()}",
        concurrency=size,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=settings.EMBEDDED,
        ready_callback=lambda *_: ready.set(),
    )

    def work() -> None:
        own_queue.set(queue)
        controller.start()

    threads.on_stop(ready.set)
    threads.run(queue, work)
    ready.wait()
    if threads.failed:
        raise ReconcileError(f"the {queue} worker did not start")
    return controller


def _stop(controllers: list[Any]) -> None:
    """Running passes stop before their next write. Another worker, or the next start, takes them up."""
    runtime().stop()
    # A message that is already on its way finds the pool gone, which Celery calls unrecoverable. It is sent again.
    logging.getLogger("celery").setLevel(logging.CRITICAL + 1)
    for controller in controllers:
        if consumer := controller.consumer.task_consumer:
            controller.consumer.call_soon(consumer.cancel)
