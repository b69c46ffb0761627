"""The plan for one service: whether it is written, what that does to its tasks, and how its rollout stands."""

from dataclasses import dataclass, field, replace
from typing import Literal

from reconcile.desired import IMAGE_LABEL, Json
from reconcile.observed import LiveService, is_job, may_complete
from reconcile.plan import fields, images
from reconcile.plan.fields import PLACEMENT, Difference
from reconcile.plan.health import ServiceHealth, service_health, update_failure
from reconcile.plan.placement import admits
from reconcile.plan.situation import Situation
from reconcile.plan.wanted import Subject, image_moved, wanted_spec
from reconcile.records import Progress
from reconcile.status import RolloutState

Effect = Literal["none", "start", "restart", "rerun"]

_UNDONE: tuple[RolloutState, str] = ("failed", "something else changed it before it converged; sync with --retry")


@dataclass(frozen=True)
class ServicePlan:
    subject: Subject
    wanted: Json = field(repr=False)
    differences: tuple[Difference, ...]
    health: ServiceHealth
    progress: Progress | None
    """What the record should say now."""
    rollout: RolloutState
    message: str
    write: Progress | None = None
    """What the record says from just before the write. None if the service is not to be written."""
    force: bool = False
    effect: Effect = "none"
    deferred: bool = False
    """It has drifted, and its correction must wait."""

    @property
    def key(self) -> str:
        return self.subject.service.key

    @property
    def name(self) -> str:
        return self.subject.service.name

    @property
    def live(self) -> LiveService | None:
        return self.subject.live

    @property
    def rejected(self) -> bool:
        return bool(self.progress and self.progress.state == "rejected" and not self.write)

    @property
    def drifted(self) -> bool:
        return self.live is None or bool(self.differences)

    @property
    def changes(self) -> list[str]:
        names = [each.name for each in self.differences]
        if "image" in names:
            names = [name for name in names if name != f"labels[{IMAGE_LABEL}]"]
        if self.live and self.write and self.subject.recorded and self.write.auth != self.subject.recorded.auth:
            names.append("registryAuth")
        return names

    def outgoing(self) -> Json:
        """The spec to send. Parts that do not differ stay as they are live, since even their order restarts tasks."""
        if self.live is None:
            return self.wanted
        spec, live = dict(self.wanted), self.live.spec
        template = dict(spec["TaskTemplate"] if _changes_template(self.differences) else live["TaskTemplate"])
        if any(each.under(PLACEMENT) for each in self.differences):
            template["Placement"] = spec["TaskTemplate"].get("Placement")
        template["ForceUpdate"] = live["TaskTemplate"].get("ForceUpdate", 0) + self.force
        if not any(each.under("EndpointSpec") for each in self.differences):
            spec["EndpointSpec"] = live.get("EndpointSpec")
        return spec | {"TaskTemplate": template}


def is_unfinished(subject: Subject, situation: Situation) -> bool:
    """Whether it has yet to get the spec that its release stands for, although the manifest is as recorded."""
    return image_moved(subject, situation) or subject.is_owed


def plan_service(subject: Subject, situation: Situation, *, enforce: bool) -> ServicePlan:
    """`enforce` says that what differs is to be written: the release is changing, or live drift is on."""
    plan, progress = _observe(subject, situation, enforce)
    live, intent = subject.live, situation.intent
    if intent.only_follow:
        return plan
    if progress is None or subject.is_owed:
        return _with_write(plan, situation, "writing")
    if intent.retry and plan.rollout == "failed" and progress.operation != intent.operation:
        return _with_write(replace(plan, force=not plan.drifted), situation, "writing")
    if progress.state == "rejected":
        return plan
    if plan.drifted and (enforce or (live is None and intent.requested)):
        waits = _must_wait(progress, subject, situation)
        return replace(plan, deferred=True) if waits else _with_write(plan, situation, "correcting")
    if live and credential_rotated(subject, situation) and not _must_wait(progress, subject, situation):
        # Only the credential changes, so a hand edit that is no drift of ours stays.
        plan = _with_write(replace(plan, wanted=live.spec, differences=()), situation, "correcting")
        return replace(plan, write=plan.write and replace(plan.write, image=progress.image, unpinned=progress.unpinned))
    return plan


def _observe(subject: Subject, situation: Situation, enforce: bool) -> tuple[ServicePlan, Progress | None]:
    """The plan with no write yet, and the service's progress with the wanted spec, if it has made any."""
    live, snapshot, timeout = subject.live, situation.snapshot, situation.application.sync_policy.timeout
    wanted = wanted_spec(subject, situation)
    differences = fields.differences(wanted, live.spec) if live else ()
    drifted = live is None or bool(differences)
    begun = (
        None if image_moved(subject, situation) else subject.progress or _needless(subject, situation, wanted, drifted)
    )
    rolled_back = bool(live and begun and rolled_back_since(begun, live))
    history = not (differences or rolled_back)
    health = service_health(live, snapshot.nodes, snapshot.at, timeout, rollback_is_history=history)
    # Nothing will put our spec back, so what converges now is someone else's.
    undone = bool(begun and begun.state == "writing" and differences and subject.comparable and not enforce)
    undone = undone and health.state == "healthy" and not (rolled_back or subject.is_owed)
    progress = begun and _advanced(begun, subject, health, rolled_back and drifted, drifted, enforce or undone)
    rollout, message = _UNDONE if undone else _rollout(progress, subject, health)
    return ServicePlan(subject, wanted, differences, health, progress or subject.recorded, rollout, message), progress


def _needless(subject: Subject, situation: Situation, wanted: Json, drifted: bool) -> Progress | None:
    """Progress without a write: another program recorded this release, or the service already runs the spec."""
    if drifted and not subject.settled:
        return None
    fresh = _fresh_progress(subject, situation, wanted)
    auth = subject.recorded.auth if subject.recorded else fresh.auth
    return replace(fresh, state="converged" if subject.settled else "writing", before=None, unpinned=False, auth=auth)


def _with_write(plan: ServicePlan, situation: Situation, state: Literal["writing", "correcting"]) -> ServicePlan:
    write = replace(_fresh_progress(plan.subject, situation, plan.wanted), state=state)
    effect = _effect(plan.subject, plan.wanted, plan.differences, plan.force, situation)
    return replace(plan, write=write, effect=effect, rollout="queued", message="")


def credential_rotated(subject: Subject, situation: Situation) -> bool:
    recorded, spec = subject.recorded, subject.service.spec
    if not (recorded and subject.live) or recorded.state == "rejected" or _would_rerun(subject.live):
        return False
    return recorded.auth != situation.credentials.get(images.image(spec), "")


def _fresh_progress(subject: Subject, situation: Situation, wanted: Json) -> Progress:
    reference, live = images.image(subject.service.spec), subject.live
    digest = images.digest(images.image(wanted))
    return Progress(
        spec=subject.digest,
        state="writing",
        before=live.version if live else 0,
        update=live.update.mark if live else "",
        image=digest,
        unpinned=not digest,
        auth=situation.credentials.get(reference, ""),
        operation=situation.intent.operation,
    )


def rolled_back_since(progress: Progress, live: LiveService) -> bool:
    return progress.state != "converged" and live.rolled_back_by_swarm and live.update.mark != progress.update


def _advanced(
    progress: Progress, subject: Subject, health: ServiceHealth, rejected: bool, drifted: bool, enforce: bool
) -> Progress:
    if progress.state == "converged" or (progress.state == "rejected" and drifted):
        return progress
    if rejected:
        return replace(progress, state="rejected")
    finished = not subject.awaited_to_complete or health.completed >= health.target
    if health.state == "healthy" and finished and not (enforce and drifted) and not subject.is_owed:
        return replace(progress, state="converged")
    return replace(progress, state="writing") if progress.state == "rejected" else progress


def _rollout(progress: Progress | None, subject: Subject, health: ServiceHealth) -> tuple[RolloutState, str]:
    if progress is None:
        return "queued", ""
    if progress.state == "converged":
        return "converged", ""
    if progress.state == "rejected":
        live = subject.live
        cause = f": {update_failure(live)}" if live and live.rolled_back_by_swarm else ""
        return "failed", f"Swarm rolled the update back{cause}"
    if health.state == "missing" or (health.state == "degraded" and not health.may_recover):
        return "failed", health.message
    waiting = "waiting for it to complete" if subject.awaited_to_complete else "something else has changed it"
    return "progressing", health.message or waiting


def _must_wait(progress: Progress, subject: Subject, situation: Situation) -> bool:
    live = subject.live
    if subject.service.name in situation.postponed:
        return True
    # While our update is unfinished, another write would make its unproven spec Swarm's rollback target.
    if not (live and progress.state == "writing" and progress.before and live.update.in_flight):
        return False
    return (
        situation.snapshot.at < (live.update.started_at or live.updated_at) + situation.application.sync_policy.timeout
    )


def _would_rerun(live: LiveService) -> bool:
    return is_job(live.spec) or (may_complete(live.spec) and any(task.state == "complete" for task in live.tasks))


def _changes_template(differences: tuple[Difference, ...]) -> bool:
    return any(each.under("TaskTemplate") and not each.under(PLACEMENT) for each in differences)


def _effect(
    subject: Subject, wanted: Json, differences: tuple[Difference, ...], force: bool, situation: Situation
) -> Effect:
    live, nodes = subject.live, situation.snapshot.nodes
    if live is None:
        return "start"
    if _would_rerun(live):
        return "rerun"
    hosts = [nodes[task.node] for task in live.tasks if not task.ended and task.node in nodes]
    moves = any(each.under(PLACEMENT) for each in differences) and not all(admits(wanted, node) for node in hosts)
    replaced = _changes_template(differences) or any(each.under("EndpointSpec") for each in differences)
    # Any write resumes a paused update, which replaces the tasks that it had not reached.
    resumes = any(not task.current and not task.ended for task in live.tasks)
    return "restart" if force or moves or replaced or resumes else "none"
