"""The end of a pass: its findings, operations and events are saved together, and its next turn is set."""

from datetime import datetime
from typing import Any

from django.db import transaction
from django.utils import timezone

from notify.publish import publish
from reconcile import schedule, sql
from reconcile.models import Application, Detail, Operation
from reconcile.passes import announcements, dependencies, holds
from reconcile.passes.context import Pass, unfinished_operations
from reconcile.passes.report import Report
from reconcile.records import digest_of
from reconcile.schedule import TurnLostError

State = Operation.State


def record(run: Pass, findings: Report) -> None:
    row, now = run.row, timezone.now()
    announcements.outcome(run, findings.status)
    detail = {"releases": findings.releases, "diff": findings.diff, "history": findings.history}
    values: dict[str, Any] = {"status": findings.status, "detail_digest": digest_of(detail)}
    values |= _declaration(run) | {"fingerprints": _fingerprints(run, findings)}
    values["failures"], due_at = _next_turn(run, now, findings.observed)
    values |= {"memo": run.memo, "compared_with": row.commit}
    changes = {name: value for name, value in values.items() if value != getattr(row, name)}
    changes |= {
        "observed_at": now,
        "passes": row.passes + 1,
        "pass_failures": row.pass_failures + bool(run.error),
        "pass_seconds": row.pass_seconds + (now - run.turn.started_at).total_seconds(),
        "queue_seconds": row.queue_seconds
        + max((run.turn.started_at - run.wanted_at).total_seconds(), 0) * (run.wanted_at != row.observed_at),
    }
    started = [each for each in run.operations if each.state != State.REQUESTED]
    with transaction.atomic():
        for operation in started:
            if operation.outcome != run.stored_outcomes.get(operation.pk):
                sql.update(Operation, operation.outcome, "id = %s", operation.pk)
        if (row.busy or started) and not any(each.state in Operation.UNFINISHED for each in run.operations):
            # A request may have arrived during the pass.
            changes["busy"] = bool(unfinished_operations(row.name))
        if not run.turn.finish(due_at, **changes):
            raise TurnLostError
        if "detail_digest" in changes and not sql.update(Detail, detail, "application_id = %s", row.name):
            Detail.objects.create(application_id=row.name, **detail)
        publish(run.events)
        _wake_others(run, changes)


def _declaration(run: Pass) -> dict[str, Any]:
    if not run.rendering:
        return {}
    values: dict[str, Any] = {"inputs": run.rendering.versions}
    if (declaration := run.declaration).known:
        declared = {"releases": sorted(declaration.releases), "volumes": sorted(declaration.volumes)}
        values |= {"declared": declared, "declared_for": run.row.version}
    return values


def _fingerprints(run: Pass, findings: Report) -> dict[str, str]:
    """What the watch compares. A refusal may be lifted by an object that belongs to no stack."""
    if not findings.observed:
        # No reading matches this, so the watch's first success wakes it. After an internal error it backs off.
        return {"": ""} if run.unreachable else {}
    names = {each["name"] for each in findings.releases} | set(run.snapshot.releases_of(run.owner))
    names |= {""} if findings.diff.get("refused") else set()
    return {name: run.snapshot.fingerprint(name, run.owner) for name in names}


def _next_turn(run: Pass, now: datetime, observed: bool) -> tuple[int, datetime]:
    """The count of failures in a row, and when the next pass is due."""
    failures = 0
    # The fetch backs off by itself, and the watch reports when the swarm is back.
    if run.error and observed and not run.row.fetch_error:
        woken = run.row.observed_at is not None and run.row.triggered_at > run.row.observed_at
        failures = max(1, run.row.failures + (not woken))
    due_at = now + (schedule.backoff(holds.FIRST_RETRY, failures) if failures else run.row.interval)
    run.memo.pop("wake_at", None)
    if run.wake_at and run.wake_at < due_at:
        due_at = run.wake_at
        run.memo["wake_at"] = due_at.isoformat()
    return failures, due_at


def _wake_others(run: Pass, changes: dict[str, Any]) -> None:
    row = run.row
    if run.wrote:
        schedule.hasten_watch(run.swarm)
    if row.dependants or dependencies.WAITS_FOR in run.memo:
        dependencies.wake_those_done_waiting(Application.objects.filter(name__in=[row.name, *row.dependants]))
    if "declared_for" in changes and "declared" in changes and row.declared_for:
        # One of them may have been refused a release that this application has now given up.
        schedule.trigger(Application.objects.filter(swarm=run.swarm, failures__gt=0).exclude(name=row.name))
