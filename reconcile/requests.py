"""What people and webhooks can ask of the engine. Each request only makes something due."""

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from reconcile import schedule
from reconcile.appset.urls import repository_key
from reconcile.models import Application, AppSet, Operation, Repository

Kind = Operation.Kind

NEED_A_FETCH = (Kind.SYNC, Kind.ROLLBACK, Kind.REFRESH)
MOST_WAITING = 20


class TooManyRequestsError(Exception):
    """The application's earlier requests have yet to be taken up."""


def request(application: str, kind: Kind, actor: str, **arguments: object) -> tuple[Operation, bool]:
    """Queue an operation, and say whether it joined an identical one that has not started.

    Arguments: `revision`, `retry` and `pull` for a sync; `revision` (a commit) or `number` (a release
    revision) for a rollback; `service` for a restart. Raises Application.DoesNotExist.
    """
    arguments = {name: value for name, value in arguments.items() if value}
    with transaction.atomic():
        row = Application.objects.select_for_update().only("repository").get(name=application)
        waiting = list(row.operations.filter(state=Operation.State.REQUESTED).order_by("id"))
        joined = bool(waiting) and (waiting[-1].kind, waiting[-1].arguments, waiting[-1].actor) == (
            kind,
            arguments,
            actor,
        )
        if not joined and len(waiting) >= MOST_WAITING:
            raise TooManyRequestsError(f"{application} has {len(waiting)} requests waiting; is a worker running?")
        operation = waiting[-1] if joined else Operation(application=row, kind=kind, actor=actor, arguments=arguments)
        operation.requested_at = timezone.now()
        operation.save()
        rows = Application.objects.filter(name=application)
        rows.update(busy=True)
        if kind in NEED_A_FETCH:
            schedule.trigger(Repository.objects.filter(name=row.repository_id), urgent=True)
        else:
            schedule.trigger(rows, urgent=True)
    return operation, joined


def fetch_now(urls: list[str]) -> None:
    """Fetch whichever known repositories, the app set's included, these URLs spell."""
    wanted = set(map(repository_key, urls)) - {None}
    known = Repository.objects.values_list("name", "url")
    names = [name for name, url in known if repository_key(url) in wanted]
    schedule.trigger(Repository.objects.filter(name__in=names), urgent=True)
    location = settings.RECONCILE.app_set
    if location.mode == "git" and repository_key(location.repository) in wanted:
        schedule.trigger(AppSet.objects.all(), urgent=True)
