"""The Celery app."""

import os
import threading
from contextvars import ContextVar
from types import ModuleType
from typing import Any

import django
from celery import Celery, signals
from celery.app import amqp
from celery.loaders.app import AppLoader
from django.apps import apps
from django.conf import settings

from cdproject import broker

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "cdproject.settings")

REPLIES_KEPT_SECONDS = 60

own_queue: ContextVar[str] = ContextVar("own_queue")
"""The one queue of the worker that runs on this thread."""


class Loader(AppLoader):
    def import_from_cwd(self, module: str, imp: Any = None, package: str | None = None) -> ModuleType:
        """Never from the current folder, or a start inside a checkout would run that checkout's code."""
        if not apps.ready:
            django.setup()
        imported: ModuleType = self.import_module(module, package=package)
        return imported


class AMQP(amqp.AMQP):
    def TaskConsumer(self, channel: Any, queues: Any = None, accept: Any = None, **options: Any) -> Any:
        """Celery keeps one choice of queues for the whole app, and reads it again at each reconnection."""
        if name := own_queue.get(""):
            queues = [self.queues[name]]
        return super().TaskConsumer(channel, queues, accept, **options)


def _configuration() -> dict[str, object]:
    return (broker.IN_MEMORY if settings.EMBEDDED else broker.redis(settings.CELERY_BROKER_URL)) | {
        "accept_content": ["json"],
        "beat_scheduler": "reconcile.beat:Scheduler",
        "result_expires": REPLIES_KEPT_SECONDS,
        "task_default_queue": "routine",
        "task_ignore_result": True,
        "task_queues": {queue: {"exchange": queue, "routing_key": queue} for queue in ("fetches", "routine", "urgent")},
        "worker_concurrency": 16,
        "worker_hijack_root_logger": False,
        "worker_pool": "threads",
        "worker_prefetch_multiplier": 1,
    }


# Without Celery's Django fix-up, which also puts the current folder on the path, and reconnects for every task.
app = Celery("swarmcli-cd", loader=Loader, amqp=AMQP, fixups=[], include=["reconcile.tasks"])
app.add_defaults(_configuration)
app.set_default()


# These are sent only under the `celery` command. Our own commands do the same in cdproject.process.
@signals.celeryd_after_setup.connect
def _before_working(**_: object) -> None:
    from cdproject import workers
    from cdproject.databases.startup import migrate
    from reconcile import heartbeat

    try:
        migrate()
        workers.prepare()
    except Exception as error:
        # Celery would only log it, and work on.
        raise SystemExit(f"cannot start: {error}") from error
    threading.Thread(target=heartbeat.keep_beating, name="heartbeat", daemon=True).start()


@signals.worker_shutting_down.connect
def _stop_passes(**_: object) -> None:
    from reconcile.passes.runtime import runtime

    runtime().stop()
