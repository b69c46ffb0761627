"""The Celery app."""

import os
from types import ModuleType
from typing import Any

import django
from celery import Celery
from celery.loaders.app import AppLoader
from django.apps import apps
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "cdproject.settings")

REPLIES_KEPT_SECONDS = 60


class Loader(AppLoader):
    def import_from_cwd(self, module: str, imp: Any = None, package: str | None = None) -> ModuleType:
        """Never from the current folder, or a start inside a checkout would run that checkout's code."""
        if not apps.ready:
            django.setup()
        imported: ModuleType = self.import_module(module, package=package)
        return imported


def _configuration() -> dict[str, object]:
    embedded = settings.CELERY_BROKER_URL == "memory://"
    return {
        "accept_content": ["json"],
        "beat_scheduler": "reconcile.beat:Scheduler",
        "broker_connection_retry_on_startup": True,
        "broker_transport": "cdproject.broker:Transport" if embedded else None,
        "broker_url": "memory://localhost" if embedded else settings.CELERY_BROKER_URL,
        "result_backend": "cache+memory://" if embedded else settings.CELERY_BROKER_URL,
        "result_expires": REPLIES_KEPT_SECONDS,
        "task_default_queue": "routine",
        "task_ignore_result": True,
        "worker_enable_remote_control": not embedded,
        "worker_hijack_root_logger": False,
        "worker_pool": "threads",
        "worker_prefetch_multiplier": 1,
    }


# Without Celery's Django fix-up, which also puts the current folder on the path, and reconnects for every task.
app = Celery("swarmcli-cd", loader=Loader, fixups=[], include=["reconcile.tasks"])
app.add_defaults(_configuration)
app.set_default()
