"""The pass: resolve, render, observe, plan, apply, record. It can be killed at any line and run again."""

import logging
from datetime import datetime, timedelta
from typing import Any

from django.db import InterfaceError, OperationalError, transaction
from django.utils import timezone

from notify.publish import publish
from reconcile import schedule, sql
from reconcile.errors import ReconcileError
from reconcile.models import Application, Detail, Operation
from reconcile.passes import (
    advancing,
    announcements,
    holds,
    operations,
    people,
    pinning,
    pruning,
    removal,
    report,
    syncing,
)
from reconcile.passes.catch_up import NotFetchedYetError
from reconcile.passes.context import INTERRUPTIONS, Pass, unfinished_operations
from reconcile.passes.report import Report
from reconcile.passes.runtime import StoppingError
from reconcile.plan.application import Plan
from reconcile.records import digest_of
from reconcile.schedule import Turn, TurnLostError
from reconcile.swarm.engine import RefusedError, UnreachableError

State, Kind = Operation.State, Operation.Kind

log = logging.getLogger(__name__)


def reconcile(turn: Turn[Application]) -> None:
    run = Pass(turn)
    try:
        findings = _steps(run)
    except (StoppingError, TurnLostError):
        return
    except NotFetchedYetError:
        # The fetch wakes it sooner, unless this worker dies.
        run.wake_in(schedule.RETRY)
        _record(run, report.unplanned(run, observed=True))
        return
    except UnreachableError as error:
        run.error = str(error)
        _fail_requests(run)
        findings = None
    except (InterfaceError, OperationalError):
        raise
    except Exception as error:
        if run.runtime.stopping.is_set():
            return
        log.exception("pass failed", extra={"application": run.row.name})
        holds.note_failure(run, f"internal error ({type(error).__name__}); the controller's log has the place")
        _fail_requests(run, running_too=True)
        findings = None
    if not run.runtime.stopping.is_set():
        _record(run, findings)


def _steps(run: Pass) -> Report:
    run.look()
    run.memo.pop("prune_held_by", None)
    people.start_afresh_if_asked(run)
    holds.postpone_corrections(run)
    plan = _plan_tracked_commit(run)
    if plan:
        announcements.differences(run, plan)
    syncing.answer_requests(run)
    try:
        if plan and (plan := _current(run, plan)):
            syncing.start_if_due(run, plan)
        was_syncing = bool(operations.running(run))
        advancing.advance(run)
        run.actor = ""
        if plan and (plan := _current(run, plan)):
            _keep_house(run, plan, prune=not was_syncing)
    except INTERRUPTIONS:
        raise
    except ReconcileError as error:
        _retry(run, error)
    plan = plan and _current(run, plan)
    for refresh in (each for each in run.operations if each.kind == Kind.REFRESH and each.state == State.APPLYING):
        refresh.revision = run.row.commit
        operations.close(refresh, run.error)
    return report.planned(run, plan) if plan else report.unplanned(run, observed=True)


def _plan_tracked_commit(run: Pass) -> Plan | None:
    if not run.row.commit:
        return None
    try:
        run.rendering = run.render(run.tracked)
        pinning.track(run, run.releases(run.tracked))
        plan = run.checked_plan(run.tracked)
    except INTERRUPTIONS:
        raise
    except ReconcileError as error:
        run.error = run.error or str(error)
        return None
    run.error = run.error or run.masked("\n".join(plan.refusals))
    return plan


def _current(run: Pass, plan: Plan) -> Plan | None:
    """The plan, made again if the swarm has been read since."""
    if plan.situation.snapshot is run.snapshot and plan.situation.postponed == run.postponed:
        return plan
    return _plan_tracked_commit(run)


def _keep_house(run: Pass, plan: Plan, *, prune: bool) -> None:
    if any(each.state == State.APPLYING for each in operations.running(run)):
        return
    plan = advancing.settle(run, plan, run.tracked)
    blockers = plan.frontier.blockers
    if (
        (plan.has_work or any(each.deferred for each in plan.releases))
        and blockers
        and not plan.frontier.batches
        and holds.may_act(run)
    ):
        run.held = run.held or f"waiting for {blockers[0].name}: {blockers[0].message}"
    if prune:
        pruning.prune(run, plan, run.tracked)
    if not run.error and not run.suspensions and (current := _current(run, plan)):
        pruning.tidy(run, current, run.tracked)
    removal.forget_requests(run, plan.doomed_releases, bool(plan.doomed or plan.doomed_releases))


def _retry(run: Pass, error: ReconcileError) -> None:
    if isinstance(error, RefusedError) and error.overtaken:
        run.wake_in(timedelta(seconds=1))
    else:
        holds.note_failure(run, str(error))


def _fail_requests(run: Pass, *, running_too: bool = False) -> None:
    """A suspension stays asked for until it is written, so that nothing slips through when the swarm is back."""
    for operation in run.operations:
        overdue = running_too or (operation.deadline is not None and timezone.now() >= operation.deadline)
        asked = operation.state == State.REQUESTED and operation.kind != Kind.SUSPEND
        if asked or (overdue and operation.state in (State.APPLYING, State.ROLLING_OUT)):
            run.actor = operation.actor
            operations.finish(run, operation, run.error)
        elif operation.deadline and operation.state in Operation.UNFINISHED:
            run.wake(operation.deadline)
    run.actor = ""


def _record(run: Pass, findings: Report | None) -> None:
    row, now = run.row, timezone.now()
    observed = findings is not None
    findings = findings or report.unplanned(run, observed=False)
    announcements.outcome(run, findings.status)
    detail = {"releases": findings.releases, "diff": findings.diff, "history": findings.history}
    values: dict[str, Any] = {"status": findings.status, "detail_digest": digest_of(detail)}
    values |= _declaration(run) | {"fingerprints": _fingerprints(run, findings) if observed else {"": ""}}
    values["failures"], due_at = _next_turn(run, now, observed)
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
            transaction.set_rollback(True)
            return
        if "detail_digest" in changes and not sql.update(Detail, detail, "application_id = %s", row.name):
            Detail.objects.create(application_id=row.name, **detail)
        publish(run.events)
        _wake_others(run, findings, changes)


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


def _wake_others(run: Pass, findings: Report, changes: dict[str, Any]) -> None:
    row = run.row
    if run.wrote:
        schedule.hasten_watch(run.swarm)
    if row.dependants and holds.is_ready(findings.status, row.commit) and not holds.is_ready(row.status, row.commit):
        schedule.trigger(Application.objects.filter(name__in=row.dependants), urgent=True)
    if "declared_for" in changes and "declared" in changes and row.declared_for:
        # One of them may have been refused a release that this application has now given up.
        schedule.trigger(Application.objects.filter(swarm=run.swarm, failures__gt=0).exclude(name=row.name))
