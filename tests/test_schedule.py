"""Claims, turns and leases, on the real database."""

from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone

from reconcile import schedule
from reconcile.models import Application, Lease, Operation, Repository
from reconcile.passes import operations, watch
from reconcile.passes.context import Pass
from reconcile.schedule import Turn, TurnLostError
from tests.support.controller import application
from tests.support.web import observed

pytestmark = pytest.mark.django_db

HOUR = timedelta(hours=1)


@pytest.fixture
def rows():
    Repository.objects.bulk_create([Repository("a"), Repository("b")])
    return Repository.objects.filter(name="a")


def messages(capture, action):
    with capture() as sent:
        action()
    return [name for callback in sent for name, _ in callback.args[1]]


def test_a_second_beat_sends_nothing_until_the_claim_expires(rows, django_capture_on_commit_callbacks):
    def tick():
        return messages(django_capture_on_commit_callbacks, lambda: schedule.send_due(rows))

    assert (tick(), tick()) == (["a"], [])
    rows.update(queued_until=timezone.now() - HOUR)
    assert tick() == ["a"]


def test_a_new_worker_is_sent_what_its_predecessor_took_with_it(rows, django_capture_on_commit_callbacks):
    schedule.send_due(rows)
    schedule.resend_claimed()
    assert messages(django_capture_on_commit_callbacks, lambda: schedule.send_due(rows)) == ["a"]


def test_an_event_from_another_workers_write_causes_no_pass_and_a_later_one_does(monkeypatch):
    monkeypatch.setattr(schedule, "close_old_connections", lambda: None)
    now = timezone.now()
    row = Application.objects.filter(name=observed("shop").name)
    row.update(observed_at=now, due_at=now + HOUR, fingerprints={"shop": ""})
    watch._edited("", "shop_web", now + timedelta(milliseconds=20))
    assert not row.get().urgent
    watch._edited("", "shop_web", now + timedelta(seconds=1))
    assert row.get().urgent


def test_a_doubled_message_finds_nothing_to_do(rows):
    turn = Turn.take(Repository, "a")
    assert Turn.take(Repository, "a") is None
    assert turn.finish(timezone.now() + HOUR)
    assert Turn.take(Repository, "a") is None
    assert Turn.take(Repository, "gone") is None


def test_triggers_during_a_turn_cause_exactly_one_more(rows, django_capture_on_commit_callbacks):
    turn = Turn.take(Repository, "a")
    for _ in range(3):
        assert messages(django_capture_on_commit_callbacks, lambda: schedule.trigger(rows, urgent=True)) == []
    assert messages(django_capture_on_commit_callbacks, lambda: turn.finish(timezone.now() + HOUR)) == ["a"]
    assert Turn.take(Repository, "a").finish(timezone.now() + HOUR)
    assert Turn.take(Repository, "a") is None


def test_a_trigger_never_makes_a_row_due_later_than_the_message_on_its_way_expects(rows):
    due_at = rows.get().due_at
    schedule.trigger(rows)
    assert rows.get().due_at == due_at


def test_an_urgent_trigger_overtakes_a_routine_message(rows, django_capture_on_commit_callbacks):
    def trigger(urgent):
        return messages(django_capture_on_commit_callbacks, lambda: schedule.trigger(rows, urgent=urgent))

    assert [trigger(urgent) for urgent in (False, False, True, True)] == [["a"], [], ["a"], []]


def test_a_worker_that_stalls_past_its_turn_can_neither_write_nor_record(rows):
    stalled = Turn.take(Repository, "a")
    long_ago = timezone.now() - HOUR
    rows.update(held_until=long_ago, due_at=long_ago)
    stalled._renewed_at = long_ago
    successor = Turn.take(Repository, "a")

    with pytest.raises(TurnLostError):
        stalled.renew()
    assert not stalled.finish(timezone.now(), url="stale")
    assert successor.finish(timezone.now(), url="fresh")
    assert rows.get().url == "fresh"


def test_a_pass_that_stalls_past_its_turn_leaves_no_sync_for_another_to_resume():
    observed("shop", spec=application("shop", SimpleNamespace(url="/git/shop")))
    stalled = Pass(Turn.take(Application, "shop"))
    stalled.turn._renewed_at = long_ago = timezone.now() - HOUR
    Application.objects.update(held_until=long_ago, due_at=long_ago)
    assert Turn.take(Application, "shop").finish(timezone.now())

    with pytest.raises(TurnLostError):
        operations.start(stalled, Operation(application=stalled.row, kind=Operation.Kind.SYNC))
    assert not Operation.objects.exists()


def test_a_release_has_one_writer_and_leases_are_all_or_nothing(rows):
    first, second = Turn.take(Repository, "a"), Turn.take(Repository, "b")
    assert first.lease(["web"])
    assert not second.lease(["db", "web"])
    assert [lease.name for lease in Lease.objects.all()] == ["web"]
    first.finish(timezone.now())
    assert second.lease(["db", "web"])


def test_an_abandoned_turn_frees_its_row_and_its_leases_and_keeps_a_trigger(rows):
    turn = Turn.take(Repository, "a")
    turn.lease(["web"])
    schedule.trigger(rows)
    turn.abandon()
    successor = Turn.take(Repository, "a")
    assert successor.lease(["web"])
    turn.abandon()
    assert Lease.objects.count() == 1
    assert successor.finish(timezone.now() + HOUR)


def test_a_message_known_to_be_lost_is_sent_again_long_before_its_claim_would_expire(rows):
    schedule.send_due(rows)
    schedule.unclaim(Repository, ["a", "b"])
    assert rows.get().queued_until <= timezone.now() + schedule.RETRY
    assert Repository.objects.get(name="b").queued_until is None


def test_an_expired_lease_is_taken_over(rows):
    Lease.objects.create(name="web", holder="killed", held_until=timezone.now() - HOUR)
    assert Turn.take(Repository, "a").lease(["db", "web"])


def test_backoff_doubles_up_to_half_an_hour():
    waits = [schedule.backoff(timedelta(seconds=10), failures).total_seconds() for failures in (1, 2, 3, 9, 10_000)]
    assert waits == [10, 20, 40, 1800, 1800]
