"""The plan for one release."""

from dataclasses import dataclass, replace
from functools import cached_property

from reconcile.desired import Release
from reconcile.observed import LiveStack
from reconcile.plan import contents, engine_version
from reconcile.plan.ownership import Claim, claim
from reconcile.plan.services import ServicePlan, Subject, image_moved, is_outdated, plan_service
from reconcile.plan.situation import Situation
from reconcile.records import DEPLOYED, FAILED, PENDING, STATUS_LABEL, WRITTEN_LABEL, Progress, with_progress
from reconcile.status import Action


@dataclass(frozen=True)
class ReleasePlan:
    release: Release
    """As it is to be sent to this swarm."""
    live: LiveStack
    """Empty if the stack is someone else's, so that nothing of theirs is shown or touched."""
    claim: Claim
    action: Action
    new_revision: bool
    held: bool
    """It renders differently every time, and its inputs are those that were deployed."""
    services: tuple[ServicePlan, ...]

    @property
    def name(self) -> str:
        return self.release.name

    @property
    def revision(self) -> int:
        """The number that a new record would get."""
        return self.live.records[-1].revision + 1 if self.live.records else 1

    @cached_property
    def writes(self) -> tuple[ServicePlan, ...]:
        return tuple(service for service in self.services if service.write)

    @property
    def has_work(self) -> bool:
        return self.new_revision or bool(self.writes)

    @property
    def converged(self) -> bool:
        return not self.new_revision and all(service.rollout == "converged" for service in self.services)

    def progress(self, writing: tuple[ServicePlan, ...] = ()) -> dict[str, Progress]:
        entries = {service.key: service.progress for service in self.services}
        entries |= {service.key: service.write for service in writing}
        return {key: entry for key, entry in entries.items() if entry}

    def settled_labels(self, *, awaited: bool) -> dict[str, str] | None:
        """The labels that bring the current record up to date with the rollout, unless it already is.

        `awaited` says that a barrier waits for the release, so it counts as deployed only once it converges.
        """
        record = self.live.record
        # A record that another program wrote is left exactly as it is until a service has to be written.
        if not record or self.new_revision or (record.status == DEPLOYED and not record.progress):
            return None
        labels = dict(record.labels)
        if (progress := self.progress()) != record.progress:
            labels = with_progress(labels, progress)
        if written := record.written or not self.writes:
            labels[WRITTEN_LABEL] = "true"
        rollouts = (each.rollout for each in self.services if each.progress and each.progress.state != "correcting")
        if "failed" in rollouts:
            labels[STATUS_LABEL] = FAILED
        elif written and (self.converged or (record.status == PENDING and not awaited)):
            labels[STATUS_LABEL] = DEPLOYED
        return None if labels == record.labels else labels


def plan_release(release: Release, situation: Situation) -> ReleasePlan:
    live = situation.snapshot.stack(release.name)
    right = claim(live, situation)
    live = LiveStack(release.name) if right.kind == "refused" else live
    stack = contents.keep_adopted_names(engine_version.fit(release.stack, situation.snapshot.api_version), live)
    record = live.record
    ours = right.kind == "ours"
    same = bool(record and record.digest in (release.digest, release.unmasked_digest))
    held = not same and _is_held(release, live, situation)
    settled = bool(record and record.written and (held or (same and ours)))
    completions = {key for each in stack.services for key, condition in each.awaits.items() if "completed" in condition}
    subjects = [
        Subject(
            release=release.name,
            service=service,
            digest=release.spec_digests[service.key],
            live=live.services.get(service.name),
            recorded=record.progress.get(service.key) if record else None,
            settled=settled,
            awaited_to_complete=service.key in completions,
            is_controller=service.name in live.services
            and live.services[service.name].id == situation.snapshot.own_service,
        )
        for service in stack.services
    ]
    if held:
        # Any write would carry values that no other service of the release has.
        situation = replace(situation, intent=replace(situation.intent, pins={}, requested=False, retry=False))
    outdated = not held and any(is_outdated(subject, situation) for subject in subjects)
    unchanged = settled and ours and not outdated
    enforce = not held and (not unchanged or situation.application.drift_detection == "live")
    services = tuple(plan_service(subject, situation, enforce=enforce) for subject in subjects)
    moved = settled and any(image_moved(subject, situation) for subject in subjects)
    return ReleasePlan(
        release=release if stack is release.stack else replace(release, stack=stack),
        live=live,
        claim=right,
        action="unchanged" if unchanged else "upgrade" if record else "install",
        new_revision=not (ours and (same or held)) or moved,
        held=held,
        services=tuple(
            replace(each, write=None, rollout="converged") if held and each.write else each for each in services
        ),
    )


def _is_held(release: Release, live: LiveStack, situation: Situation) -> bool:
    record, intent = live.record, situation.intent
    if release.reproducible or not record or not record.written or live.owner != situation.owner:
        return False
    asked_again = intent.requested and record.note("operation") != intent.operation
    # The Go controller kept no digest of the inputs, only the chart's version and the values.
    chart = record.payload.get("chart") or {} if not record.note("inputs") else {}
    alike = chart.get("version") == release.chart.version and (record.payload.get("values") or {}) == release.values
    return not asked_again and (alike or record.note("inputs") == release.inputs)
