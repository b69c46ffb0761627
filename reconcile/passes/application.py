"""The pass: resolve, render, observe, plan, apply, record. It can be killed at any line and run again."""

import logging
from datetime import timedelta

from django.db import InterfaceError, OperationalError
from django.utils import timezone

from reconcile import schedule
from reconcile.errors import ReconcileError
from reconcile.models import Application, Operation
from reconcile.passes import (
    advancing,
    announcements,
    dependencies,
    holds,
    operations,
    people,
    pinning,
    pruning,
    recording,
    removal,
    report,
    syncing,
)
from reconcile.passes.catch_up import NotFetchedYetError
from reconcile.passes.context import INTERRUPTIONS, Pass
from reconcile.passes.report import Report
from reconcile.passes.runtime import StoppingError
from reconcile.plan.application import Plan
from reconcile.schedule import Turn, TurnLostError
from reconcile.swarm.engine import RefusedError, UnreachableError

State, Kind = Operation.State, Operation.Kind

log = logging.getLogger(__name__)


def reconcile(turn: Turn[Application]) -> None:
    run = Pass(turn)
    findings = _attempt(run)
    run.runtime.refuse_if_stopping()
    recording.record(run, findings)


def _attempt(run: Pass) -> Report:
    try:
        return _steps(run)
    except (StoppingError, TurnLostError, InterfaceError, OperationalError):
        raise
    except NotFetchedYetError:
        run.error = run.error or run.row.status.get("error", "")
        # The fetch wakes it sooner, unless this worker dies.
        run.wake_in(schedule.RETRY)
        return report.unplanned(run, observed=True)
    except UnreachableError as error:
        run.error, run.unreachable = str(error), True
        _fail_requests(run)
    except Exception as error:
        run.runtime.refuse_if_stopping()
        log.exception("pass failed", extra={"application": run.row.name})
        holds.note_failure(run, f"internal error ({type(error).__name__}); the controller's log has the place")
        _fail_requests(run, running_too=True)
    return report.unplanned(run, observed=False)


def _steps(run: Pass) -> Report:
    run.memo.pop(dependencies.WAITS_FOR, None)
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
