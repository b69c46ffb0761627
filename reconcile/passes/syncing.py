"""Starting a sync: on request, by an automated policy, or to finish one that the database has forgotten."""

from contextlib import suppress
from dataclasses import replace

from reconcile.errors import ReconcileError
from reconcile.models import Operation
from reconcile.passes import applying, holds, operations, people
from reconcile.passes.context import INTERRUPTIONS, Pass, Target, stored_target
from reconcile.plan.application import Plan
from reconcile.plan.situation import Intent
from reconcile.records import PENDING
from reconcile.swarm.engine import RefusedError

State, Kind = Operation.State, Operation.Kind


def answer_requests(run: Pass) -> None:
    for request in people.waiting(run):
        run.actor = request.actor
        try:
            if request.kind in operations.DEPLOYING:
                choose = people.sync_target if request.kind == Kind.SYNC else people.rollback_target
                _begin(run, request, choose(run, request))
            elif request.kind == Kind.RESTART:
                people.restart(run, request)
            elif request.kind == Kind.REFRESH:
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
    running = operations.running(run)
    if not running and not run.policy.automated and not run.suspensions:
        _resume_from_records(run)
    if not holds.may_act(run) or tracked.refusals or any(each.state == State.REQUESTED for each in run.operations):
        return
    # A sync of another commit is replaced even if this one has nothing to write, or it would deploy its later steps.
    if running[-1].target["digests"] != _digests(tracked) if running else tracked.frontier.batches:
        run.held = holds.reason_to_wait(run, tracked)
        if not run.held and not holds.backing_off(run):
            intent = replace(run.tracked.intent, operation=people.new_token())
            _begin(run, Operation(application=run.row, kind=Kind.SYNC), replace(run.tracked, intent=intent), tracked)


def _begin(run: Pass, operation: Operation, target: Target, plan: Plan | None = None) -> None:
    operation.revision = target.commit
    plan = plan or run.permitted_plan(target)
    digests, running = _digests(plan), operations.running(run)
    correction = not (operation.actor or running) and all(each.action == "unchanged" for each in plan.releases)
    operation.target = stored_target(target) | {"digests": digests, "correction": correction}
    for earlier in (each for each in running if each.target["digests"] != digests):
        operations.close(earlier, f"replaced by a sync of {target.commit[:12]} before it converged")
    if dropped := {name for each in running for name in each.target["digests"]} - digests.keys():
        with suppress(RefusedError):
            applying.mark_failed(run, dropped, unconverged=())
    operations.start(run, operation)


def _resume_from_records(run: Pass) -> None:
    stacks = map(run.snapshot.stack, run.known_stacks)
    records = [stack.record for stack in stacks if stack.record and stack.owner == run.owner]
    latest = max(records, key=lambda record: record.created_at, default=None)
    if not latest or not (token := latest.note("operation")):
        return
    unfinished = any(each.status == PENDING and each.note("operation") == token for each in records)
    if unfinished and not run.row.operations.filter(target__intent__operation=token).exists():
        target = Target(latest.note("commit"), people.recorded_source(latest.payload.get("source")), Intent(token))
        _begin(run, Operation(application=run.row, kind=Kind.SYNC, actor=latest.note("actor")), target)


def _digests(plan: Plan) -> dict[str, str]:
    return {release.name: release.inputs or release.digest for release in plan.rendered}
