"""When work runs: a trigger makes a row due, a claim sends its task, and a turn is the right to run it."""

import logging
import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Any, Generic, TypeVar

from celery import current_app
from django.db import IntegrityError, InterfaceError, OperationalError, close_old_connections, connection, transaction
from django.db.models import Case, F, Q, QuerySet, Value, When
from django.db.models.functions import Greatest, Least
from django.utils import timezone

from reconcile import sql
from reconcile.errors import ReconcileError
from reconcile.models import Application, AppSet, Lease, Repository, Scheduled, Swarm, Worker

Row = TypeVar("Row", bound=Scheduled)

FETCHES, ROUTINE, URGENT = "fetches", "routine", "urgent"
CLAIM = timedelta(seconds=60)
"""How long a sent message may wait before it is presumed lost and sent again."""
TURN = timedelta(seconds=90)
RETRY = timedelta(seconds=3)
"""How soon work is sent again after the broker, the database or a stopping worker let it drop."""
LONGEST_BACKOFF = timedelta(minutes=30)
_HELD = "name = %s AND holder = %s"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Route:
    task: str
    queue: str
    urgent_queue: str


ROUTES: dict[type[Scheduled], Route] = {
    AppSet: Route("reconcile.load_app_set", FETCHES, FETCHES),
    Repository: Route("reconcile.fetch", FETCHES, FETCHES),
    Swarm: Route("reconcile.watch", FETCHES, FETCHES),
    Application: Route("reconcile.reconcile", ROUTINE, URGENT),
}


class TurnLostError(ReconcileError):
    """Another worker took over after this one stalled."""


def trigger(rows: QuerySet[Row], *, urgent: bool = False, at: datetime | None = None) -> None:
    """Make rows due. `at` is when the cause was seen: the task will use no observation older than that."""
    now = timezone.now()
    with transaction.atomic():
        names = list(rows.values_list("name", flat=True))
        if not names:
            return
        changes: dict[str, Any] = {
            "due_at": Least("due_at", Value(now)),
            "triggered_at": Greatest("triggered_at", Value(at or now)),
        }
        triggered = rows.model._default_manager.filter(name__in=names)
        if urgent:
            # Forget a message in the routine queue: it may be far back, and will find nothing to do.
            changes |= {"urgent": True, "queued_until": Case(When(urgent=True, then=F("queued_until")))}
        triggered.update(**changes)
        send_due(triggered)


def hasten_watch(swarm: str) -> None:
    """Something is happening there, so look again as soon as the last look allows."""
    resting = "name = %s AND holder = '' AND due_at > rested_at"
    sql.execute(f"UPDATE {Swarm._meta.db_table} SET due_at = rested_at WHERE {resting}", [swarm])


def models_with_due_rows() -> list[type[Scheduled]]:
    """Asked several times a second for ever, where the ORM would cost more than all else that an idle process does."""
    models = list(ROUTES)
    earliest = ", ".join(f"(SELECT MIN(due_at) FROM {model._meta.db_table}) <= %s" for model in models)
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {earliest}", [connection.ops.adapt_datetimefield_value(timezone.now())] * len(models))
        return [model for model, due in zip(models, cursor.fetchone(), strict=True) if due]


def send_due(rows: QuerySet[Row]) -> None:
    """Claim the due rows that are neither queued nor running, and send a task for each."""
    now = timezone.now()
    idle = rows.filter(_expired("queued_until", now), _expired("held_until", now), due_at__lte=now)
    due = list(idle.order_by("-urgent", "due_at").values_list("name", "urgent"))
    if due:
        # On PostgreSQL, an update of several rows could deadlock unless it is in a transaction.
        with transaction.atomic(savepoint=False):
            idle.filter(name__in=[name for name, _ in due]).update(queued_until=now + CLAIM)
            transaction.on_commit(partial(_send, rows.model, due))


def unclaim(model: type[Scheduled], names: list[str]) -> None:
    """Their messages are known to be lost, so send others shortly."""
    with transaction.atomic():
        claimed = model._default_manager.filter(name__in=names, queued_until__isnull=False)
        claimed.update(queued_until=timezone.now() + RETRY)


def resend_claimed() -> None:
    """At a worker's start, since the one that it replaces may have stopped with messages in hand."""
    for model in ROUTES:
        model._default_manager.filter(queued_until__isnull=False).update(queued_until=None)


def void_claims() -> None:
    """Start afresh, when no other process can be working and the broker is new."""
    for model in ROUTES:
        model._default_manager.update(due_at=timezone.now(), queued_until=None, holder="", held_until=None)
    Lease.objects.all().delete()
    Worker.objects.all().delete()


def if_the_database_is_there() -> suppress:
    """For a trigger from outside any task. It only saves time, so one that comes during an outage is dropped."""
    close_old_connections()
    return suppress(InterfaceError, OperationalError)


def backoff(first: timedelta, failures: int) -> timedelta:
    return min(first * 2 ** min(failures - 1, 20), LONGEST_BACKOFF)


class Turn(Generic[Row]):
    """One task's exclusive, expiring hold on a row."""

    def __init__(self, row: Row, started_at: datetime) -> None:
        self.row = row
        self.started_at = started_at
        self._renewed_at = started_at
        self._leases: list[str] = []

    @property
    def _held(self) -> QuerySet[Row]:
        return type(self.row)._default_manager.filter(name=self.row.name, holder=self.row.holder)

    @classmethod
    def take(cls, model: type[Row], name: str) -> "Turn[Row] | None":
        """None if the row is gone, running elsewhere or not due, which makes a doubled message harmless."""
        now, holder = timezone.now(), secrets.token_hex(16)
        # While it runs, the row is due when the turn expires: a killed task is run again, and a trigger shows.
        hold = {"holder": holder, "held_until": now + TURN, "due_at": now + TURN, "queued_until": None}
        if sql.update(
            model, hold, "name = %s AND due_at <= %s AND (held_until IS NULL OR held_until < %s)", name, now, now
        ):
            return next((cls(row, now) for row in sql.select(model, _HELD, name, holder)), None)
        # This message is spent, so its claim must not keep the next one from being sent.
        sql.update(model, {"queued_until": None}, "name = %s AND queued_until IS NOT NULL", name)
        return None

    def renew(self) -> None:
        """Call before each write, so that a worker that stalled past its turn writes nothing."""
        now = timezone.now()
        if now - self._renewed_at < TURN / 10:
            return
        until = now + TURN
        due_at = Case(When(due_at=F("held_until"), then=Value(until)), default=F("due_at"))
        leases = Lease.objects.filter(holder=self.row.holder)
        with transaction.atomic():
            held = self._held.update(held_until=until, due_at=due_at)
            if not held or leases.update(held_until=until) < len(self._leases):
                raise TurnLostError(f"another worker took over {self.row.name}")
        self._renewed_at = now

    def lease(self, names: Iterable[str]) -> bool:
        """Become the only writer of all these releases until the turn ends, or of none of them."""
        now, wanted = timezone.now(), sorted(set(names) - set(self._leases))
        if not wanted:
            return True
        fresh = [Lease(name=name, holder=self.row.holder, held_until=now + TURN) for name in wanted]
        while True:
            try:
                with transaction.atomic():
                    Lease.objects.bulk_create(fresh)
                break
            except IntegrityError:
                with transaction.atomic():
                    expired, _ = Lease.objects.filter(name__in=wanted, held_until__lt=now).delete()
                if not expired:
                    return False
        self._leases += wanted
        return True

    def finish(self, due_at: datetime, **changes: object) -> bool:
        """Save the changes, which are plain values, and end the turn. False if the row is gone or the turn was lost."""
        model, name, holder = type(self.row), self.row.name, self.row.holder
        if self._leases:
            sql.delete(Lease, "holder = %s", holder)
        changes |= {"holder": "", "held_until": None}
        if sql.update(
            model, changes | {"due_at": due_at, "urgent": False}, f"{_HELD} AND due_at = held_until", name, holder
        ):
            return True
        # A trigger arrived meanwhile, and causes one more turn.
        finished = bool(sql.update(model, changes, _HELD, name, holder))
        send_due(model._default_manager.filter(name=name))
        return finished

    def abandon(self) -> None:
        """End the turn if it is still open, so that its work does not wait for it to expire."""
        with transaction.atomic():
            Lease.objects.filter(holder=self.row.holder).delete()
            self._held.update(holder="", held_until=None, due_at=Least("due_at", Value(timezone.now() + RETRY)))


def _expired(field: str, now: datetime) -> Q:
    return Q(**{f"{field}__isnull": True}) | Q(**{f"{field}__lt": now})


def _send(model: type[Scheduled], due: list[tuple[str, bool]]) -> None:
    route = ROUTES[model]
    try:
        with current_app.producer_or_acquire() as producer:
            for name, urgent in due:
                queue = route.urgent_queue if urgent else route.queue
                current_app.send_task(route.task, (name,), queue=queue, producer=producer, ignore_result=True)
    except Exception as error:
        # Each transport has errors of its own. The rows stay due, so whatever asked for them has succeeded.
        log.error("the broker takes no task", extra={"error": str(error)})
        unclaim(model, [name for name, _ in due])
