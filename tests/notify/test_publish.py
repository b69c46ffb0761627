import threading
from contextlib import suppress
from types import SimpleNamespace

import psycopg
import pytest
from django.db import connection, transaction

from notify import publish as publishing
from notify.models import Event
from notify.publish import drain, publish
from seams.notify import notifiers
from tests.support.seams import added
from tests.support.waiting import eventually
from tests.support.web import event, happened

pytestmark = pytest.mark.django_db(transaction=True)


def notifier(name, notify):
    return added(notifiers, name, SimpleNamespace(notify=notify))


def test_notifiers_hear_only_of_what_was_committed(name):
    heard = []
    with notifier(name, heard.append):
        with transaction.atomic():
            happened("undone")
            transaction.set_rollback(True)
        with transaction.atomic():
            publish(iter([kept := event("edge", project="web")]))
            drain(5)
            assert heard == []
        drain(5)
    assert heard == [kept]
    assert list(Event.objects.values_list("application", "project")) == [("edge", "web")]


def test_a_stuck_or_raising_notifier_harms_neither_the_caller_nor_the_others(name, caplog):
    heard, raised, release = [], [], threading.Event()

    def broken(event):
        raised.append(event)
        raise RuntimeError("no route to the chat server")

    with notifier(f"{name}-stuck", lambda _: release.wait()), notifier(f"{name}-broken", broken):
        with notifier(name, heard.append):
            publish(events := [event("first"), event("second")])
        eventually(lambda: heard == raised == events)
        release.set()
        drain(5)
    assert "no route to the chat server" in caplog.text


def test_a_stuck_notifiers_backlog_is_bounded(name, monkeypatch, caplog):
    publish([event("first")])
    monkeypatch.setattr(publishing, "MOST_WAITING", 2)
    release = threading.Event()
    with notifier(name, lambda _: release.wait()):
        publish([event("edge")] * 5)
    release.set()
    assert "too far behind" in caplog.text


def test_only_the_newest_events_are_kept(monkeypatch):
    monkeypatch.setattr(publishing, "KEPT", 3)
    for number in range(5):
        happened(str(number))
    assert sorted(Event.objects.values_list("application", flat=True)) == ["2", "3", "4"]


def test_a_failure_is_logged_as_an_error_with_its_fields(caplog):
    happened("edge", "sync-failed", message="no such image", actor="alice")
    drain(5)
    (record,) = (record for record in caplog.records if getattr(record, "event", "") == "sync-failed")
    assert (record.levelname, record.application, record.detail) == ("ERROR", "edge", "no such image")


def test_a_notifier_loses_no_event_to_a_database_connection_that_ended_meanwhile(name):
    counts = []

    def count(_):
        counts.append(Event.objects.count())
        if connection.vendor == "postgresql":
            with suppress(psycopg.OperationalError):
                connection.connection.execute("SELECT pg_terminate_backend(pg_backend_pid())")

    with notifier(name, count):
        for application in ("first", "second"):
            happened(application)
            drain(5)
    assert counts == [1, 2]
