"""What people and webhooks can ask of the engine. Each request only makes something due."""

import re
from functools import lru_cache

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from reconcile import limits, schedule
from reconcile.appset.urls import repository_key
from reconcile.models import Application, AppSet, Operation, Repository

Kind = Operation.Kind

NEED_A_FETCH = (Kind.SYNC, Kind.ROLLBACK, Kind.REFRESH)
MOST_WAITING = 20
CHANGED_ENTRY = "the application's entry in the app set has changed since that plan was made; review the new plan"
_SSH_OVER_443 = re.compile(r"^(?:alt)?ssh\.")
"""Such as ssh.github.com and altssh.gitlab.com, which no payload names."""


class TooManyRequestsError(Exception):
    """The application's earlier requests have yet to be taken up."""


class ChangedEntryError(Exception):
    """The application's entry in the app set is not the one that the person reviewed."""


def request(application: str, kind: Kind, actor: str, **arguments: object) -> tuple[Operation, bool]:
    """Queue an operation, and say whether it joined an identical one that has not started.

    Arguments: `revision`, `entry` (a `spec_digest`), `retry` and `pull` for a sync; `revision` (a commit) or `number`
    (a release revision) for a rollback; `service` for a restart. Raises Application.DoesNotExist.
    """
    arguments = {name: value for name, value in arguments.items() if value}
    with transaction.atomic():
        row = Application.objects.select_for_update().only("repository", "spec_digest").get(name=application)
        if arguments.get("entry", row.spec_digest) != row.spec_digest:
            raise ChangedEntryError(CHANGED_ENTRY)
        waiting = list(row.operations.filter(state=Operation.State.REQUESTED).order_by("id"))
        operation = Operation(application=row, kind=kind, actor=actor, arguments=arguments)
        if joined := bool(waiting) and _join(waiting[-1], operation):
            operation = waiting[-1]
        # A suspension cancels the requests that wait for a fetch, so they must not keep it out.
        elif len(waiting) >= MOST_WAITING + (kind == Kind.SUSPEND):
            raise TooManyRequestsError(f"{application} has {len(waiting)} requests waiting; is a worker running?")
        else:
            operation.save()
        rows = Application.objects.filter(name=application)
        rows.update(busy=True)
        if kind in NEED_A_FETCH:
            schedule.trigger(Repository.objects.filter(name=row.repository_id), urgent=True)
        else:
            schedule.trigger(rows, urgent=True)
    return operation, joined


def _join(earlier: Operation, new: Operation) -> bool:
    """Not once a pass has taken the earlier one up: it has chosen its commit, though its state says so only later."""
    if (earlier.kind, earlier.arguments, earlier.actor) != (new.kind, new.arguments, new.actor):
        return False
    untouched = Operation.objects.filter(pk=earlier.pk, state=Operation.State.REQUESTED, started_at=None)
    return bool(untouched.update(requested_at=timezone.now()))


def fetch_now(urls: list[str]) -> bool:
    """Fetch whichever known repositories, the app set's included, these URLs spell. False if there is none."""
    wanted = set(map(_key.__wrapped__, urls)) - {""}
    names = [name for name, url in Repository.objects.values_list("name", "url") if _key(url) in wanted]
    schedule.trigger(Repository.objects.filter(name__in=names), urgent=True)
    location = settings.RECONCILE.app_set
    if holds_app_set := location.mode == "git" and _key(location.repository) in wanted:
        schedule.trigger(AppSet.objects.all(), urgent=True)
    return bool(names) or holds_app_set


@lru_cache(maxsize=limits.APPLICATIONS)
def _key(url: str) -> str:
    return _SSH_OVER_443.sub("", repository_key(url) or "")
