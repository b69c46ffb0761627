"""Starting syncs, and taking a running one as far as it can go without waiting."""

import time
from dataclasses import replace

from django.utils import timezone

from reconcile.durations import SECOND, format_duration
from reconcile.errors import ReconcileError
from reconcile.models import Operation
from reconcile.passes import applying, holds, operations, people, pinning, pruning, report
from reconcile.passes.catch_up import NotFetchedYetError
from reconcile.passes.context import Pass, Target, stored_target, target_of
from reconcile.passes.runtime import StoppingError
from reconcile.passes.work import SHORTLY
from reconcile.plan.application import Plan
from reconcile.plan.services import ServicePlan
from reconcile.plan.situation import Intent
from reconcile.records import PENDING
from reconcile.schedule import TurnLostError
from reconcile.swarm.cluster import list_volumes
from reconcile.swarm.engine import RefusedError, UnreachableError

State, Kind = Operation.State, Operation.Kind

INTERRUPTIONS = (UnreachableError, NotFetchedYetError, StoppingError, TurnLostError)
"""After these a sync has not failed: a later pass takes it up where the swarm says that it stopped."""
MOST_REREADS = 6


class RefusedPlanError(ReconcileError):
    pass


def answer_requests(run: Pass) -> None:
    for request in people.waiting(run):
        run.actor = request.actor
        try:
            if request.kind in operations.DEPLOYING:
                choose = people.sync_target if request.kind == Kind.SYNC else people.rollback_target
                holds.forgive(run)
                _begin(run, request, choose(run, request))
            elif request.kind == Kind.RESTART:
                people.restart(run, request)
            elif request.kind == Kind.REFRESH:
                run.runtime.renders.forget(run.row.name)
                holds.forgive(run)
                run.memo.pop("tracked", None)
                operations.start(run, request)
            else:
                (people.suspend if request.kind == Kind.SUSPEND else people.resume)(run)
                operations.close(request)
        except INTERRUPTIONS:
            raise
        except ReconcileError as error:
            operations.finish(run, request, str(error))
        run.actor = ""


def start_if_due(run: Pass, tracked: Plan) -> None:
    """Begin a sync that nobody asked for: an automated one, or the rest of one that the database has forgotten."""
    running = operations.running(run)
    if holds.may_act(run) and not tracked.refusals and tracked.frontier.batches:
        if any(each.target["digests"] == _digests(tracked) for each in running):
            return
        if any(each.state == State.REQUESTED for each in run.operations):
            return
        run.held = holds.reason_to_wait(run, tracked)
        if not run.held and not holds.backing_off(run):
            intent = replace(run.tracked.intent, operation=people.new_token())
            _begin(run, Operation(application=run.row, kind=Kind.SYNC), replace(run.tracked, intent=intent), tracked)
    elif not running and not run.policy.automated and not run.suspensions:
        _resume_from_records(run)


def advance(run: Pass) -> None:
    for restart in [each for each in run.operations if each.kind == Kind.RESTART and each.state == State.APPLYING]:
        try:
            people.follow_restart(run, restart)
        except people.RequestError as error:
            operations.close(restart, str(error))
    if not (running := operations.running(run)):
        return
    run.actor = running[-1].actor
    try:
        _judge(run, running, _write(run, running))
    except INTERRUPTIONS:
        raise
    except ReconcileError as error:
        holds.note_failure(run, str(error))
        _fail(run, running, str(error), set())


def _begin(run: Pass, operation: Operation, target: Target, plan: Plan | None = None) -> None:
    operation.revision = target.commit
    plan = plan or _permitted_plan(run, target)
    operation.target = stored_target(target, _digests(plan))
    operation.target["correction"] = not operation.actor and all(each.action == "unchanged" for each in plan.releases)
    for earlier in operations.running(run):
        if earlier.target["digests"] != operation.target["digests"]:
            operations.close(earlier, f"replaced by a sync of {target.commit[:12]} before it converged")
    operations.start(run, operation)


def _resume_from_records(run: Pass) -> None:
    records = (run.snapshot.stack(name).record for name in run.known_stacks)
    pending = next((each for each in records if each and each.owner == run.owner and each.status == PENDING), None)
    if pending and pending.note("operation"):
        source = people.recorded_source(pending.payload.get("source"))
        target = Target(pending.note("commit"), source, Intent(pending.note("operation")))
        _begin(run, Operation(application=run.row, kind=Kind.SYNC, actor=pending.note("actor")), target)


def _digests(plan: Plan) -> dict[str, str]:
    return {release.name: release.inputs or release.digest for release in plan.rendered}


def _permitted_plan(run: Pass, target: Target) -> Plan:
    plan = run.checked_plan(target)
    if plan.refusals:
        raise RefusedPlanError(run.masked("\n".join(plan.refusals)))
    return plan


def _write(run: Pass, running: list[Operation]) -> Plan:
    """Write until a barrier or the end, and return the plan as it then stands."""
    operation, target = running[-1], target_of(running[-1])
    names = list(operation.target["digests"])
    plan, rereads = run.plan(target), 0
    held_back = run.postponed
    may_write = operation.state == State.APPLYING or holds.may_act(run)
    while may_write and plan.frontier.batches and run.lease(names):
        pinning.resolve_new(run, plan)
        run.reread(names)
        _look_for_rival_volumes(run, plan)
        plan = _permitted_plan(run, target)
        if not plan.frontier.batches or not pruning.clear_the_way(run, plan, target):
            break
        if plan.situation.snapshot is not run.snapshot:
            plan = run.plan(target)
        try:
            applying.apply(run, plan, target)
            run.reread_written(names)
            holds.note_corrections(run, plan.frontier.batches)
            # Whatever changes one of them again at once is answered by a later pass, which backs off.
            run.postponed |= {each.name for batch in plan.frontier.batches for each in batch.services}
        except RefusedError as error:
            if not error.overtaken or (rereads := rereads + 1) > MOST_REREADS:
                raise
            if "out of sequence" not in str(error):
                time.sleep(0.05 * rereads)
                run.observe(timezone.now())
            run.reread(names, again=True)
        for each in running:
            each.deadline = timezone.now() + run.policy.timeout
        plan = run.plan(target)
    if any(each.deferred and each.name in run.postponed - held_back for each in plan.services):
        run.wake_in(SHORTLY)
    return settle(run, plan, target)


def _look_for_rival_volumes(run: Pass, plan: Plan) -> None:
    """A volume that another stack left behind shows only on the node. Names with one underscore have no rival."""
    new = (each for release in plan.releases if release.new_revision for each in release.release.stack.volumes)
    if names := [each.name for each in new if each.name.count("_") > 1]:
        run.add_volumes(list_volumes(run.cluster.engine, name=names))


def settle(run: Pass, plan: Plan, target: Target) -> Plan:
    """Bring the records' labels up to date with the rollout."""
    names = list(applying.unsettled(plan))
    if not names or not run.lease(names):
        return plan
    run.reread(names)
    plan = plan if plan.situation.snapshot is run.snapshot else run.plan(target)
    for name, labels in applying.unsettled(plan).items():
        if name in names and (record := run.snapshot.stack(name).record):
            run.writer().relabel_record(record, labels)
    run.reread_written(names)
    return run.plan(target)


def _judge(run: Pass, running: list[Operation], plan: Plan) -> None:
    operation, frontier = running[-1], plan.frontier
    target, applying_still = target_of(operation), operation.state == State.APPLYING
    followed = list(plan.services)
    if operation.target["correction"]:
        ours = [
            each
            for each in followed
            if each.write or (each.progress and each.progress.operation == target.intent.operation)
        ]
        followed = ours + [each for each in frontier.blockers if each not in ours]
    elif not applying_still:
        # A hand edit that nobody may correct is drift, and no part of this rollout.
        followed = [each for each in followed if not (each.write and each.write.state == "correcting")]
    for each in running:
        each.progress = [report.progress(run, service) for service in followed]
    failed = [each for each in followed if each.rollout == "failed"]
    unconverged = [each for each in followed if each.rollout != "converged"]
    # The time for which new tasks are watched is not held against them.
    rolling = [each for each in unconverged if each.rollout != "queued"]
    proving = bool(rolling) and all(each.health.proving for each in rolling)
    late = bool(operation.deadline and timezone.now() >= operation.deadline and not proving)
    if failed and not frontier.may_advance:
        _fail(run, running, _causes(run, failed), {each.subject.release for each in failed})
        return
    done = frontier.applied or not applying_still
    pruned = done and not failed and pruning.prune(run, plan, target)
    if done and not unconverged and (pruned or late):
        run.memo.pop("failure", None)
        for each in running:
            operations.finish(run, each)
    elif late:
        _time_out(run, running, rolling)
    else:
        for each in running if done and not failed else ():
            run.memo.pop("failure", None)
            operations.applied(run, each)
        for changes_at in filter(None, (service.health.changes_at for service in rolling)):
            run.look_again(changes_at)
        if operation.deadline and timezone.now() < operation.deadline:
            run.wake(operation.deadline)


def _time_out(run: Pass, running: list[Operation], stuck: list[ServicePlan]) -> None:
    waited = format_duration(int(run.policy.timeout.total_seconds() * SECOND))
    error = f"timed out after {waited}: {_causes(run, stuck) or run.held or 'the next step could not start'}"
    if not stuck:
        holds.note_failure(run, error)
    _fail(
        run,
        running,
        error,
        {each.subject.release for each in stuck if each.progress and each.progress.state == "writing"},
    )


def _causes(run: Pass, services: list[ServicePlan]) -> str:
    return "; ".join(f"{each.name}: {run.masked(each.message)}" for each in services[:5])


def _fail(run: Pass, running: list[Operation], error: str, unconverged: set[str]) -> None:
    names = list(running[-1].target["digests"])
    for each in running[:-1]:
        operations.close(each, error)
    operations.finish(run, running[-1], error)
    if run.lease(names):
        run.reread(names, again=True)
        applying.mark_failed(run, set() if running[-1].target["correction"] else unconverged)
        run.reread_written(names)
