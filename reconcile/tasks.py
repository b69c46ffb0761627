"""The Celery tasks. A message carries only a name, so a lost or doubled one does no harm."""

from collections.abc import Callable
from typing import Any

from celery import shared_task
from django.db import close_old_connections

from reconcile.models import Application, AppSet, Repository, Swarm
from reconcile.passes import app_set, application, fetch, service_logs, watch
from reconcile.schedule import ROUTES, Row, Turn


def _scheduled(model: type[Row], work: Callable[[Turn[Row]], object]) -> None:
    @shared_task(name=ROUTES[model].task, ignore_result=True)
    def task(name: str) -> None:
        close_old_connections()
        if turn := Turn.take(model, name):
            work(turn)


_scheduled(AppSet, app_set.load)
_scheduled(Repository, fetch.fetch)
_scheduled(Swarm, watch.watch)
_scheduled(Application, application.reconcile)


@shared_task(name="reconcile.read_logs", ignore_result=False)
def read_logs(name: str, service: str, window: dict[str, Any]) -> dict[str, Any]:
    close_old_connections()
    return service_logs.read_logs(name, service, window.get("tail"), window.get("since"))
