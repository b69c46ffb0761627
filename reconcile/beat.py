"""Celery beat's scheduler: the schedule is the `due_at` of rows in the database."""

import logging
import time
from typing import Any

from celery import beat
from django.conf import settings
from django.db import Error, connection

from reconcile import retention, schedule

TICK_SECONDS = 0.25
PURGE_SECONDS = 3600

log = logging.getLogger(__name__)


class Scheduler(beat.Scheduler):
    _purge_at = 0.0

    def setup_schedule(self) -> None:
        """Celery's own periodic clean-up is not needed."""

    def tick(self, *_: Any, **__: Any) -> float:
        try:
            for model in schedule.models_with_due_rows():
                schedule.send_due(model._default_manager.all())
            if time.monotonic() >= self._purge_at and retention.purge(settings.RETENTION):
                self._purge_at = time.monotonic() + PURGE_SECONDS
        except Error as error:
            log.error("the schedule cannot be read", extra={"error": str(error)})
            connection.close()
            return schedule.RETRY.total_seconds()
        return TICK_SECONDS
