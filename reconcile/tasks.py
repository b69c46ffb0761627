"""The Celery tasks. A message carries only a name, so a lost or doubled one does no harm."""

import logging
from collections.abc import Callable
from typing import Any

from celery import shared_task
from django.db import InterfaceError, InternalError, OperationalError, close_old_connections, connection
from django.utils import timezone

from reconcile import schedule
from reconcile.models import Application, AppSet, Repository, Swarm
from reconcile.passes import app_set, application, fetch, service_logs, watch
from reconcile.passes.runtime import StoppingError, runtime
from reconcile.schedule import ROUTES, Row, Turn, TurnLostError

OUTAGES = (InterfaceError, InternalError, OperationalError)
"""The database is away, or has ended our connection."""

log = logging.getLogger(__name__)


def _scheduled(model: type[Row], work: Callable[[Turn[Row]], object]) -> None:
    @shared_task(name=ROUTES[model].task, ignore_result=True)
    def task(name: str) -> None:
        close_old_connections()
        turn = None
        try:
            if not runtime().stopping.is_set() and (turn := Turn.take(model, name)):
                work(turn)
        except (StoppingError, TurnLostError):
            # A lost turn is handed back too, since its leases outlast an application that has left the app set.
            pass
        except OUTAGES as error:
            log.error(
                "the database failed a task", extra={"task": ROUTES[model].task, "for": name, "error": str(error)}
            )
        else:
            if not runtime().stopping.is_set():
                return
        _hand_back(model, name, turn)


def _hand_back(model: type[Row], name: str, turn: Turn[Row] | None) -> None:
    """Let another task do the work soon. If the database stays away, the claim and the turn expire by themselves."""
    given_up_at = timezone.now() + schedule.TURN
    while True:
        try:
            if turn:
                turn.abandon()
            else:
                schedule.unclaim(model, [name])
            return
        except OUTAGES:
            connection.close()
            if runtime().stopping.wait(1) or timezone.now() > given_up_at:
                return


_scheduled(AppSet, app_set.load)
_scheduled(Repository, fetch.fetch)
_scheduled(Swarm, watch.watch)
_scheduled(Application, application.reconcile)


# Flower is told of each result, and its login is no permission to read logs.
@shared_task(name="reconcile.read_logs", ignore_result=False, resultrepr_maxsize=1)
def read_logs(name: str, service: str, window: dict[str, Any]) -> dict[str, Any]:
    close_old_connections()
    return service_logs.read_logs(name, service, window.get("tail"), window.get("since"))
