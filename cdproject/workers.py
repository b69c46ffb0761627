"""A worker process: a Celery worker for each queue, each on a thread and with a pool of its own."""

import ctypes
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
from reconcile.limits import KIB
from reconcile.models import AppSet
from reconcile.passes import app_set
from reconcile.passes.runtime import runtime

M_MMAP_THRESHOLD, M_ARENA_MAX = -3, -8
POOLS = {schedule.FETCHES: 64, schedule.ROUTINE: 5, schedule.URGENT: 8}
"""Threads for each queue. A pool starts them only as it needs them, and a fetch may hang for a minute."""


def start(threads: Threads) -> Callable[[], None]:
    """Returns what stops them."""
    _suit_memory_to_snapshots()
    prepare()
    controllers = [_start_one(threads, queue, size) for queue, size in POOLS.items()]
    threads.run("heartbeat", heartbeat.keep_beating)
    return partial(_stop, controllers)


def prepare() -> None:
    """Before this process takes a task. Raises ReconcileError if a static app set does not load."""
    is_static = runtime().options.app_set.mode == "static"
    with transaction.atomic():
        if settings.EMBEDDED:
            schedule.void_claims()
        else:
            schedule.resend_claimed()
        app_set.prepare()
        schedule.trigger(AppSet.objects.all())
        turn = schedule.Turn.take(AppSet, AppSet.NAME) if is_static else None
    if turn and (error := app_set.load(turn)):
        raise ReconcileError(error)


def _suit_memory_to_snapshots() -> None:
    """Every few seconds a different thread parses a swarm: megabytes of text, and a great many small objects."""
    gc.freeze()
    gc.set_threshold(20_000)
    # Left to itself, glibc keeps the largest such read in an arena for each thread.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_ARENA_MAX, 2)
        mallopt(M_MMAP_THRESHOLD, 256 * KIB)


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
