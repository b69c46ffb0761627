from datetime import timedelta

import pytest
from django.utils import timezone

from notify.models import Event
from reconcile import retention
from reconcile.models import Operation
from tests.support.web import observed

pytestmark = pytest.mark.django_db

DAY = timedelta(days=1)


def test_old_events_go_a_batch_at_a_time(monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 2)
    for days in (40, 32, 31, 29):
        Event.objects.create(application=str(days), at=timezone.now() - days * DAY)
    assert [retention.purge(30 * DAY), retention.purge(30 * DAY)] == [False, True]
    assert [event.application for event in Event.objects.all()] == ["29"]


def test_an_old_operation_stays_while_it_is_unfinished_or_the_last_of_its_kind():
    shop, blog, old = observed("shop"), observed("blog"), timezone.now() - 40 * DAY
    rows = [(shop, "sync", old), (shop, "sync", old), (shop, "refresh", old), (shop, "sync", None), (blog, "sync", old)]
    ids = [
        Operation.objects.create(application=row, kind=kind, requested_at=old, finished_at=at).pk
        for row, kind, at in rows
    ]
    assert retention.purge(30 * DAY)
    assert sorted(Operation.objects.values_list("pk", flat=True)) == ids[1:]
