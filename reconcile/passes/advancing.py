"""Taking a running sync as far as it can go without waiting."""

import time
from collections.abc import Collection
from dataclasses import replace

from django.utils import timezone

from reconcile.durations import SECOND, format_duration
from reconcile.errors import ReconcileError
from reconcile.models import Operation
from reconcile.passes import applying, holds, operations, people, pinning, pruning, report
from reconcile.passes.context import INTERRUPTIONS, Pass, RefusedPlanError, Target, target_of
from reconcile.passes.work import SHORTLY
from reconcile.plan.application import Plan
from reconcile.plan.verdict import Verdict, judge
from reconcile.swarm.cluster import list_volumes
from reconcile.swarm.engine import RefusedError

State, Kind = Operation.State, Operation.Kind

MOST_REREADS = 6


def advance(run: Pass) -> None:
    for restart in [each for each in run.operations if each.kind == Kind.RESTART and each.state == State.APPLYING]:
        try:
            people.follow_restart(run, restart)
        except people.RequestError as error:
            operations.close(restart, str(error))
    if not (running := operations.running(run)):
        return
    run.actor, target = running[-1].actor, target_of(running[-1])
    if running[-1].state == State.ROLLING_OUT and not holds.may_act(run):
        target = replace(target, intent=replace(target.intent, only_follow=True))
    try:
        _conclude(run, running, settle(run, _write(run, running, target), target), target)
    except INTERRUPTIONS:
        raise
    except ReconcileError as error:
        holds.note_failure(run, str(error))
        _fail(run, running, str(error), ())


def settle(run: Pass, plan: Plan, target: Target) -> Plan:
    """Bring the records' labels up to date with the rollout."""
    names = list(applying.unsettled(plan))
    if not names or not run.lease(names):
        return plan
    run.reread(names)
    for name, labels in applying.unsettled(run.current(plan, target)).items():
        if name in names and (record := run.snapshot.stack(name).record):
            run.writer().relabel_record(record, labels)
            run.snapshot = run.snapshot.with_labels(record, labels)
    return run.plan(target)


def _write(run: Pass, running: list[Operation], target: Target) -> Plan:
    """Write until a barrier or the end, and return the plan as it then stands."""
    names, written, rereads = list(running[-1].target["digests"]), set[str](), 0
    plan = run.plan(target)
    while plan.frontier.batches and not target.intent.only_follow and run.lease(names):
        plan = _ready_to_write(run, plan, target)
        if not plan.frontier.batches or not pruning.clear_the_way(run, plan, target):
            break
        plan = run.current(plan, target)
        services = {each.name for batch in plan.frontier.batches for each in batch.services}
        owed = {
            f"a config or secret of {each.release.name}" for each in plan.frontier.batches if each.release.owes_contents
        }
        if again := (services | owed) & written:
            raise RefusedPlanError(f"{', '.join(sorted(again))} still had to be written just after being written")
        try:
            applying.apply(run, plan, target)
        except RefusedError as error:
            if not error.overtaken or (rereads := rereads + 1) > MOST_REREADS:
                raise
            if "out of sequence" not in str(error):
                time.sleep(0.05 * rereads)
                run.observe(timezone.now())
            run.reread(names, again=True)
        else:
            run.reread_written(names)
            holds.note_corrections(run, plan.frontier.batches)
            # Whatever changes one of them again at once is answered by a later pass, which backs off.
            written |= services | owed
            run.postponed |= services
        for each in running:
            each.deadline = timezone.now() + run.policy.timeout
        plan = run.plan(target)
    if any(each.deferred and each.name in written for each in plan.services):
        run.wake_in(SHORTLY)
    return run.current(plan, target)


def _ready_to_write(run: Pass, plan: Plan, target: Target) -> Plan:
    """The plan with its images resolved, from a read made under the lease."""
    pinning.resolve_new(run, plan)
    run.reread([each.name for each in plan.releases])
    # A volume that another stack left behind shows only on the node. Names with one underscore have no rival.
    new = (each for release in plan.releases if release.new_revision for each in release.release.stack.volumes)
    if volumes := [each.name for each in new if each.name.count("_") > 1]:
        run.add_volumes(list_volumes(run.cluster.engine, name=volumes))
    plan = run.permitted_plan(target)
    if plan.needs_a_person and not run.actor:
        raise RefusedPlanError(run.masked(plan.needs_a_person))
    return plan


def _conclude(run: Pass, running: list[Operation], plan: Plan, target: Target) -> None:
    deadline = running[-1].deadline or timezone.now()
    overdue = timezone.now() >= deadline
    verdict = judge(plan, correction=running[-1].target["correction"], overdue=overdue)
    for each in running:
        each.progress = [report.progress(run, service) for service in verdict.followed]
    if verdict.state in ("failed", "timed-out"):
        _give_up(run, running, verdict)
        return
    if verdict.state != "applying":
        run.memo.pop("failure", None)
        pruned = pruning.prune(run, plan, target)
        for each in running:
            (operations.finish if verdict.state == "converged" and (pruned or overdue) else operations.applied)(
                run, each
            )
    for changes_at in filter(None, (service.health.changes_at for service in verdict.causes)):
        run.look_again(changes_at)
    if not overdue and operations.running(run):
        run.wake(deadline)


def _give_up(run: Pass, running: list[Operation], verdict: Verdict) -> None:
    error = "; ".join(f"{each.name}: {run.masked(each.message)}" for each in verdict.causes[:5])
    if verdict.state == "timed-out":
        waited = format_duration(int(run.policy.timeout.total_seconds() * SECOND))
        error = f"timed out after {waited}: {error or run.held or 'the next step could not start'}"
    if not verdict.causes:
        holds.note_failure(run, error)
    # A correction that fails says nothing against the revision.
    ours = (each for each in verdict.causes if each.progress and each.progress.state != "correcting")
    _fail(run, running, error, {each.subject.release for each in ours})


def _fail(run: Pass, running: list[Operation], error: str, unconverged: Collection[str]) -> None:
    names = list(running[-1].target["digests"])
    for each in running[:-1]:
        operations.close(each, error)
    operations.finish(run, running[-1], error)
    if run.lease(names):
        applying.mark_failed(run, names, unconverged)
