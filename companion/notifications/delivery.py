"""From an event to each destination that wants it: in order, with retries, and across restarts."""

import logging
from datetime import timedelta

from celery import shared_task
from django.db import close_old_connections, transaction
from django.db.models import F
from django.utils import timezone

from companion.configured import configured
from companion.notifications.configuration import Notifications
from companion.notifications.models import Message, Outbox
from companion.notifications.sending import send
from companion.notifications.wording import compose
from reconcile import schedule
from seams.notify import Event

ROUTE = schedule.Route("companion.notify", schedule.FETCHES, schedule.FETCHES)
FIRST_RETRY = timedelta(seconds=2)
MOST_ATTEMPTS = 10
MOST_WAITING = 1000
IDLE = timedelta(days=1)

log = logging.getLogger(__name__)


class QueueingNotifier:
    def notify(self, event: Event) -> None:
        file = configured(Notifications)
        for destination in (each for each in file.destinations if each.wants(event)):
            with transaction.atomic():
                outbox, _ = Outbox.objects.get_or_create(name=destination.name)
                Message.objects.create(outbox=outbox, **compose(event, file.dashboard))
                row = Outbox.objects.filter(name=outbox.name)
                newest_first = Message.objects.filter(outbox=outbox).order_by("-id").values_list("id", flat=True)
                if excess := list(newest_first[MOST_WAITING:]):
                    Message.objects.filter(id__in=excess).delete()
                    row.update(dropped=F("dropped") + len(excess))
                # One that is failing keeps to its retry time.
                schedule.trigger(row.filter(failures=0))


@shared_task(name=ROUTE.task, ignore_result=True)
def deliver(name: str) -> None:
    close_old_connections()
    if not (turn := schedule.Turn.take(Outbox, name)):
        return
    destination = next((each for each in configured(Notifications).destinations if each.name == name), None)
    if not destination:
        turn.row.delete()
    elif message := Message.objects.filter(outbox=turn.row).order_by("id").first():
        _record(turn, message, send(destination.url.get_secret_value(), message.title, message.body, message.kind))
    else:
        turn.finish(timezone.now() + IDLE, failures=0)


def _record(turn: schedule.Turn[Outbox], message: Message, error: str) -> None:
    now, failures = timezone.now(), turn.row.failures + 1 if error else 0
    given_up = failures >= MOST_ATTEMPTS
    if error:
        fields = {"destination": turn.row.name, "attempt": failures, "error": error}
        log.warning("a notification was dropped" if given_up else "a notification was not sent", extra=fields)
    with transaction.atomic():
        if error and not given_up:
            turn.finish(now + schedule.backoff(FIRST_RETRY, failures), attempted_at=now, error=error, failures=failures)
            return
        message.delete()
        row = Outbox.objects.filter(name=turn.row.name)
        if turn.finish(now, attempted_at=now, error=error, failures=0) and given_up:
            row.update(dropped=F("dropped") + 1)
        schedule.send_due(row)
