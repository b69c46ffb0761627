"""An operation's row from start to finish, and the events and `lastSync` that tell of it."""

from django.db import transaction
from django.utils import timezone

from reconcile import sql
from reconcile.models import Application, Operation
from reconcile.passes.context import Pass
from reconcile.status import timestamp

State, Kind = Operation.State, Operation.Kind

DEPLOYING = (Kind.SYNC, Kind.ROLLBACK)


def running(run: Pass) -> list[Operation]:
    """Syncs that have started. There are several only if they deploy the same."""
    started = (State.APPLYING, State.ROLLING_OUT)
    return [each for each in run.operations if each.kind in DEPLOYING and each.state in started]


def take_up(operation: Operation) -> bool:
    """False if a second request joined this one during the pass, and so deserves a newer fetch."""
    waiting = Operation.objects.filter(pk=operation.pk, state=State.REQUESTED, requested_at=operation.requested_at)
    return bool(waiting.update(started_at=timezone.now()))


def start(run: Pass, operation: Operation) -> None:
    """Saved at once, so that a sync that is killed in mid-write resumes at its own commit."""
    operation.state, operation.started_at = State.APPLYING, timezone.now()
    operation.deadline = operation.started_at + run.policy.timeout
    if operation.kind in DEPLOYING:
        run.announce("sync-started", revision=operation.revision)
    with transaction.atomic():
        # Or a pass that stalled past its turn would leave a sync of an old commit, for the next pass to resume.
        run.turn.renew()
        if operation.pk is None:
            run.operations.append(operation)
            sql.update(Application, {"busy": True}, "name = %s", run.row.name)
        operation.save()
        run.stored_outcomes[operation.pk] = operation.outcome
        run.publish_now()


def applied(run: Pass, operation: Operation) -> None:
    """All is written and no barrier is left. With `wait: false` that is `lastSync`, unless the rollout fails."""
    if operation.state == State.APPLYING:
        operation.state = State.ROLLING_OUT
        _note_last_sync(run, operation, "")


def finish(run: Pass, operation: Operation, error: str = "") -> None:
    """People hear of a success only once the rollout has converged."""
    if operation.kind in DEPLOYING:
        _note_last_sync(run, operation, error)
        run.announce("sync-failed" if error else "sync-succeeded", error, operation.revision or run.row.commit)
    close(operation, error)


def close(operation: Operation, error: str = "") -> None:
    operation.state = State.FAILED if error else State.SUCCEEDED
    operation.error, operation.finished_at = error, timezone.now()


def _note_last_sync(run: Pass, operation: Operation, error: str) -> None:
    now, revision = timezone.now(), operation.revision or run.row.commit
    run.last_sync = {
        "revision": revision,
        "startedAt": timestamp(operation.started_at or now),
        "finishedAt": timestamp(now),
        "succeeded": not error,
    } | ({"error": error} if error else {})
