"""What a person asked for: suspend, resume and restart are done here; a sync or a rollback gets its target."""

import secrets
from collections.abc import Iterator
from dataclasses import replace

from django.utils import timezone
from pydantic import ValidationError

from reconcile.appset.types import Source
from reconcile.errors import ReconcileError
from reconcile.models import Operation
from reconcile.observed import LiveService
from reconcile.passes import applying, operations, pinning
from reconcile.passes.context import Pass, Target
from reconcile.plan import history, images
from reconcile.plan.health import service_health, update_failure
from reconcile.plan.situation import Intent
from reconcile.requests import CHANGED_ENTRY, NEED_A_FETCH
from reconcile.swarm import controls

State, Kind = Operation.State, Operation.Kind


class RequestError(ReconcileError):
    """What was asked for cannot be done."""


def start_afresh_if_asked(run: Pass) -> None:
    """A person's sync or refresh ends every wait, and trusts nothing that was rendered or resolved before."""
    if any(
        each.state == State.REQUESTED and each.kind in NEED_A_FETCH and _is_fetched(run, each)
        for each in run.operations
    ):
        run.runtime.renders.expire(run.row.name)
        for key in ("failure", "corrections", "in_use", "tracked"):
            run.memo.pop(key, None)


def _is_fetched(run: Pass, request: Operation) -> bool:
    return run.row.fetched_at is not None and run.row.fetched_at >= request.requested_at


def waiting(run: Pass) -> Iterator[Operation]:
    """Requests in the order made. A suspension passes any that still wait for their fetch, and cancels them."""
    unfetched: list[Operation] = []
    for request in [each for each in run.operations if each.state == State.REQUESTED]:
        if request.kind == Kind.SUSPEND:
            for overtaken in unfetched:
                operations.close(overtaken, f"suspended by {request.actor}")
            unfetched = []
        if unfetched or (request.kind in NEED_A_FETCH and not _is_fetched(run, request)):
            unfetched.append(request)
        elif operations.take_up(request):
            request.started_at = timezone.now()
            yield request


def suspend(run: Pass) -> None:
    _hold(run)
    if running := operations.running(run):
        for operation in running:
            if operation.state == State.APPLYING:
                operations.finish(run, operation, f"suspended by {run.actor}")
        applying.mark_failed(run, run.snapshot.releases_of(run.owner), unconverged=())


def resume(run: Pass) -> None:
    run.reread(run.known_stacks, again=True)
    if suspensions := run.suspensions:
        for config_id in suspensions:
            run.writer().delete("config", config_id, "that holds the suspension")
        run.reread(run.known_stacks, again=True)
        run.announce("resumed")


def restart(run: Pass, operation: Operation) -> None:
    run.reread(run.known_stacks, again=True)
    live = _own_service(run, operation.arguments["service"])
    if live.update.in_flight:
        raise RequestError(f"{live.name} is in the middle of an update; restart it once that has ended")
    template = live.spec["TaskTemplate"] | {"ForceUpdate": live.spec["TaskTemplate"].get("ForceUpdate", 0) + 1}
    operation.target = {"service": live.name, "update": live.update.mark}
    auth = run.credentials.header(images.image(live.spec))
    writer = run.writer(run.runtime.renders.secret_values(run.row.name) or ())
    writer.write_service(live.spec | {"TaskTemplate": template}, live, live.namespace, auth)
    operations.start(run, operation)
    run.reread(run.known_stacks, again=True)


def follow_restart(run: Pass, operation: Operation) -> None:
    live = _own_service(run, operation.target["service"])
    health = service_health(live, run.snapshot.nodes, run.snapshot.at, run.policy.timeout)
    if live.update.state.startswith("rollback") and live.update.mark != operation.target["update"]:
        health = replace(health, state="degraded", message=f"Swarm rolled the restart back: {update_failure(live)}")
    late = bool(operation.deadline and timezone.now() >= operation.deadline and not health.proving)
    failed = health.state != "healthy" and (late or (health.state == "degraded" and not health.may_recover))
    message = run.masked(health.message, run.snapshot.stack(live.namespace))
    state = "converged" if health.state == "healthy" else "failed" if failed else "progressing"
    counts = {"running": health.running, "desired": health.target}
    operation.progress = [{"release": live.namespace, "name": live.name, "state": state, "message": message} | counts]
    if state != "progressing":
        operations.close(operation, f"{live.name}: {message}" if failed else "")
    elif operation.deadline and not health.proving:
        run.wake(operation.deadline)


def sync_target(run: Pass, request: Operation) -> Target:
    arguments, target = request.arguments, run.tracked
    if arguments.get("entry", run.row.spec_digest) != run.row.spec_digest:
        raise RequestError(CHANGED_ENTRY)
    if run.row.fetch_error and not (arguments.get("revision") and target.commit):
        raise RequestError(run.row.fetch_error)
    if revision := arguments.get("revision"):
        with run.mirror_with(target.commit) as mirrors:
            commit = mirrors.resolve(run.remote, revision)
            is_tracked = mirrors.is_ancestor(run.remote, commit, target.commit)
        if not is_tracked:
            raise RequestError(f"{revision} is not a commit of {target.source.revision}, which this application tracks")
        if commit != target.commit and run.policy.automated and not run.suspensions:
            raise RequestError(f"{revision} is not the newest commit, and would be replaced at once; suspend it first")
        target = target if commit == target.commit else Target(commit, target.source)
    pins = pinning.pull(run, run.releases(target)) if arguments.get("pull") else target.intent.pins
    return replace(
        target,
        intent=Intent(
            new_token(),
            requested=True,
            retry=bool(arguments.get("retry")),
            goes_back=target.commit != run.row.commit,
            pins=pins,
        ),
    )


def rollback_target(run: Pass, request: Operation) -> Target:
    run.reread(run.known_stacks, again=True)
    stacks = [run.snapshot.stack(name) for name in run.snapshot.releases_of(run.owner)]
    deploy = history.earlier_deploy(stacks, request.arguments.get("revision"), request.arguments.get("number"))
    target = Target(
        deploy.commit,
        recorded_source(deploy.source),
        Intent(new_token(), requested=True, goes_back=True, pins=deploy.pins),
    )
    run.permitted_plan(target)
    _hold(run)
    return target


def recorded_source(source: object) -> Source:
    try:
        return Source.model_validate(source)
    except ValidationError:
        raise RequestError("that revision's record has no usable source settings; use sync --revision") from None


def new_token() -> str:
    return secrets.token_hex(6)


def _hold(run: Pass) -> None:
    run.reread(run.known_stacks, again=True)
    if run.owner not in run.snapshot.suspensions:
        run.writer().create("config", controls.suspension_config(run.owner, run.actor))
        run.reread(run.known_stacks, again=True)
        run.announce("suspended")


def _own_service(run: Pass, name: str) -> LiveService:
    stacks = map(run.snapshot.stack, run.snapshot.releases_of(run.owner))
    found = [
        each for stack in stacks for each in stack.services.values() if each.name in (name, f"{stack.name}_{name}")
    ]
    if len(found) != 1:
        options = " or ".join(each.name for each in found)
        raise RequestError(f"say which: {options}" if found else f"{run.row.name} runs no service named {name}")
    return found[0]
