"""A worker process says that it is alive, and which seams it has."""

import logging
import os
import socket
from datetime import timedelta

from django.db import Error, connection
from django.utils import timezone

from reconcile import schedule
from reconcile.models import Worker
from reconcile.passes.runtime import runtime
from seams import report

EVERY_SECONDS = 15
FORGOTTEN_AFTER = timedelta(minutes=10)

log = logging.getLogger(__name__)


def keep_beating() -> None:
    name = f"{socket.gethostname()}/{os.getpid()}"
    while not runtime().stopping.is_set():
        try:
            Worker(name, timezone.now(), report.active()).save()
            Worker.objects.filter(seen_at__lt=timezone.now() - FORGOTTEN_AFTER).delete()
        except Error as error:
            log.error("the heartbeat cannot be saved", extra={"error": str(error)})
            connection.close()
            runtime().stopping.wait(schedule.RETRY.total_seconds())
            continue
        runtime().stopping.wait(EVERY_SECONDS)
