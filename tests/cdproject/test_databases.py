"""What must hold on SQLite and PostgreSQL alike. tests/production runs these on the second."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from django.db import connection, transaction
from django.db.models import F
from django.utils import timezone

from notify.models import Event
from reconcile.models import Repository

RAW, STORED = "a\0b\udcffc é😀 \\u0000", "a\ufffdb\ufffdc é😀 \\u0000"


@pytest.mark.django_db
def test_any_text_can_be_stored_and_searched_for():
    Event.objects.bulk_create(Event(message=RAW, actor="x" * 300, at=timezone.now()) for _ in range(2))
    assert [event.message for event in Event.objects.filter(message=RAW)] == [STORED] * 2
    Repository.objects.create(name="a", memo={RAW: [RAW]})
    Repository.objects.update(url=RAW, memo={RAW: (RAW, 1)})
    row = Repository.objects.get()
    assert row.url == STORED
    # SQLite keeps JSON as ASCII text, and so has nothing to refuse.
    text = RAW if connection.vendor == "sqlite" else STORED
    assert row.memo == {text: [text, 1]}


@pytest.mark.django_db(transaction=True)
def test_transactions_that_lock_rows_in_opposite_orders_both_succeed():
    Repository.objects.bulk_create([Repository("a"), Repository("b")])
    halfway = threading.Barrier(2, timeout=0.3)

    def update(names):
        with transaction.atomic():
            for name in names:
                Repository.objects.filter(name=name).update(failures=F("failures") + 1)
                with suppress(threading.BrokenBarrierError):
                    halfway.wait()
        connection.close()

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(update, ["ab", "ba"]))
    assert [row.failures for row in Repository.objects.all()] == [2, 2]
