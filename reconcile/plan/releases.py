"""The plan for one release."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

from reconcile.desired import Release, Service, Stack
from reconcile.observed import LiveStack, Snapshot, keyed_digest
from reconcile.plan import contents, engine_version
from reconcile.plan.ownership import Claim, claim
from reconcile.plan.recall import differs_by_chance
from reconcile.plan.services import ServicePlan, credential_rotated, is_unfinished, plan_service
from reconcile.plan.situation import Situation
from reconcile.plan.wanted import Subject, image_moved
from reconcile.records import (
    DEPLOYED,
    FAILED,
    PENDING,
    STATUS_LABEL,
    WRITTEN_LABEL,
    Progress,
    spec_digest,
    with_progress,
)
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
    """It renders differently every time, and its record masks what was deployed, so nothing can be compared."""
    services: tuple[ServicePlan, ...]
    owes_contents: bool
    """Its record is written, and some config or secret is not."""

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
    def deferred(self) -> list[ServicePlan]:
        """Services that differ from a spec on which they have yet to converge, and cannot be written just now."""
        return [each for each in self.services if each.deferred and each.rollout != "converged"]

    @property
    def is_proven(self) -> bool:
        """Whether the revision that is deployed now has had its services up."""
        recorded = (
            each for each in self.services if each.subject.recorded and each.subject.recorded.state != "converged"
        )
        return all(each.health.state == "healthy" or each.health.proving for each in recorded)

    @property
    def has_work(self) -> bool:
        return self.new_revision or self.owes_contents or bool(self.writes)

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
        if written := record.written or not (self.has_work or self.deferred):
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
    record, ours = live.record, right.kind == "ours"
    same = bool(record and record.digest in (release.digest, release.unmasked_digest))
    by_chance = differs_by_chance(release, situation)
    held = bool(by_chance and ours and by_chance.written and by_chance.note("inputs"))
    recorded = ours and (same or held)
    # A rename deploys nothing new, so it is no occasion to undo a hand edit.
    settled = bool(record and record.written and (recorded or (same and right.kind == "handover")))
    subjects = _subjects(release, stack, live, situation.snapshot, settled=settled, comparable=not held)
    if held:
        # Any write would carry values that no other service of the release has.
        situation = replace(situation, intent=replace(situation.intent, pins={}, only_follow=True))
    complete = settled and (held or not any(is_unfinished(subject, situation) for subject in subjects))
    enforce = not situation.intent.only_follow and (not complete or situation.application.drift_detection == "live")
    unchanged = ours and complete and (held or not any(credential_rotated(subject, situation) for subject in subjects))
    moved = settled and any(image_moved(subject, situation) for subject in subjects)
    return ReleasePlan(
        release=release if stack is release.stack else replace(release, stack=stack),
        live=live,
        claim=right,
        action="unchanged" if unchanged else "upgrade" if record else "install",
        new_revision=not recorded or moved,
        held=held,
        services=tuple(plan_service(subject, situation, enforce=enforce) for subject in subjects),
        owes_contents=recorded and not settled and bool(contents.writes(stack, situation.snapshot)),
    )


def _subjects(
    release: Release, stack: Stack, live: LiveStack, snapshot: Snapshot, *, settled: bool, comparable: bool
) -> list[Subject]:
    recorded = live.record.progress if live.record else {}
    completions = {key for each in stack.services for key, condition in each.awaits.items() if "completed" in condition}
    return [
        Subject(
            release=release.name,
            service=service,
            digest=_digest(release, rendered, recorded.get(service.key), snapshot.key),
            live=(running := live.services.get(service.name)),
            recorded=recorded.get(service.key),
            settled=settled,
            comparable=comparable,
            awaited_to_complete=service.key in completions,
            is_controller=running is not None and running.id == snapshot.own_service,
        )
        for service, rendered in zip(stack.services, release.stack.services, strict=True)
    ]


def _digest(release: Release, service: Service, recorded: Progress | None, key: bytes) -> str:
    """An unchanged service keeps its digest when a sibling brings the stack's first secret, or drops its last."""
    digest = release.spec_digests[service.key]
    if recorded and recorded.spec != digest:
        other = spec_digest(service.spec, None if release.stack.secret_values else partial(keyed_digest, key))
        return other if other == recorded.spec else digest
    return digest
