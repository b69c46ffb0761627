"""Celery beat's scheduler: the schedule is the `due_at` of rows in the database."""

import logging
from typing import Any

from celery import beat
from django.db import DatabaseError, connection

from reconcile import schedule

TICK_SECONDS = 0.25

log = logging.getLogger(__name__)


class Scheduler(beat.Scheduler):
    def setup_schedule(self) -> None:
        """Celery's own periodic clean-up is not needed."""

    def tick(self, *_: Any, **__: Any) -> float:
        try:
            for model in schedule.models_with_due_rows():
                schedule.send_due(model._default_manager.all())
        except DatabaseError as error:
            log.error("the schedule cannot be read", extra={"error": str(error)})
            connection.close()
            return 5
        return TICK_SECONDS
