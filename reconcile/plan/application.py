"""The plan for an application: its releases, what it would delete, and why it may not go ahead."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from reconcile.desired import Release
from reconcile.plan import feasibility, fields, guards, ports, prune, self_update
from reconcile.plan.prune import Leftover
from reconcile.plan.recall import as_deployed, differs_by_chance
from reconcile.plan.releases import ReleasePlan, plan_release
from reconcile.plan.services import ServicePlan
from reconcile.plan.situation import Situation
from reconcile.plan.steps import Frontier, frontier
from reconcile.records import DEPLOYED


@dataclass(frozen=True)
class Plan:
    situation: Situation
    rendered: tuple[Release, ...]
    releases: tuple[ReleasePlan, ...]

    @property
    def services(self) -> Iterator[ServicePlan]:
        return (service for release in self.releases for service in release.services)

    @property
    def has_work(self) -> bool:
        return any(release.has_work for release in self.releases)

    @property
    def waits(self) -> bool:
        """The controller that is being replaced cannot know that its successor works, so its sync always waits."""
        return self.situation.application.sync_policy.wait or self.situation.application.is_self

    @cached_property
    def frontier(self) -> Frontier:
        return frontier(self.releases, wait=self.waits)

    @cached_property
    def leftovers(self) -> list[Leftover]:
        controller = self.situation.owner.controller
        return [each for plan in self.releases for each in prune.leftovers(plan.live, plan.release.stack, controller)]

    @cached_property
    def doomed(self) -> list[Leftover]:
        """The leftovers that `pruneResources` deletes."""
        if not self.situation.application.sync_policy.prune_resources or self.situation.application.is_self:
            return []
        found = [each for each in self.leftovers if each.release in self._deployed_by_us]
        return prune.deletable(found, self.situation.snapshot)

    @cached_property
    def orphans(self) -> list[str]:
        """Releases of this application that no application declares any more."""
        situation = self.situation
        undeclared = prune.orphaned_releases(situation.owner, [each.name for each in self.releases], situation.snapshot)
        others = situation.declarations() if undeclared else {}
        others = {name: each for name, each in others.items() if name != situation.owner.application}
        return [name for name in undeclared if not any(name in each.releases for each in others.values())]

    @cached_property
    def orphaned_volumes(self) -> list[tuple[str, str]]:
        """The volumes that those releases declared, and no manifest does now. Only the nodes know which exist."""
        records = [record for name in self.orphans for record in self.situation.snapshot.stack(name).records]
        declared = {
            (record.release, name)
            for record in records
            for kind, name in prune.recorded_names(record)
            if kind == "volume"
        }
        named = (
            {name for each in self.situation.declarations().values() for name in each.volumes} if declared else set()
        )
        return sorted(each for each in declared if each[1] not in named)

    @cached_property
    def spared_because(self) -> str:
        """Why `prune` leaves the orphans for now."""
        return (
            self.situation.spares(self.orphans) if self.orphans and self.situation.application.sync_policy.prune else ""
        )

    @cached_property
    def doomed_releases(self) -> list[str]:
        doomed = self.orphans if self.situation.application.sync_policy.prune and not self.spared_because else []
        return [name for name in doomed if name != guards.controller_stack(self.situation.snapshot)]

    @cached_property
    def is_applied(self) -> bool:
        """All is written, and no barrier is open and nothing has failed: what a prune waits for."""
        deployed = all(plan.live.record and plan.live.record.status == DEPLOYED for plan in self.releases)
        failed = any(each.rollout == "failed" for each in self.services)
        return deployed and self.frontier.applied and not self.has_work and not failed

    @cached_property
    def in_the_way(self) -> tuple[list[Leftover], list[str]]:
        """The services, and the releases whose services, must be gone before anything is written."""
        first = self.has_work and self.situation.application.sync_policy.prune_first
        holders = {clash.holder.id for clash in self._clashes}
        going = [each for each in self._going if first or each.id in holders] if first or holders else []
        stopping = {name for name in self.doomed_releases if first and self.situation.snapshot.is_stopping(name)}
        releases = ({each.release for each in going} & set(self.doomed_releases)) | stopping
        return [each for each in going if each.release not in releases], sorted(releases)

    @cached_property
    def refusals(self) -> list[str]:
        """Any one of them stops every write."""
        situation, application = self.situation, self.situation.application
        refusals = [plan.claim.reason for plan in self.releases if plan.claim.kind == "refused"]
        refusals += self._misconfigured()
        if application.is_self and self.releases[0].name != guards.controller_stack(situation.snapshot):
            # The guards would only ask for an `allow` that the right stack does not need.
            return refusals
        refusals += feasibility.refusals(self.releases, situation.snapshot)
        refusals += self._held_ports()
        lacking: dict[str, set[str]] = {}
        for release in self.rendered:
            forbidden, needed = guards.refusals(
                release.stack, application.allow, situation.snapshot, is_self=application.is_self
            )
            refusals += forbidden
            for key, names in needed.items():
                lacking.setdefault(key, set()).update(names)
        return list(dict.fromkeys(refusals + ([guards.ask_for(lacking)] if lacking else [])))

    @cached_property
    def needs_a_person(self) -> str:
        """Why even an automated application waits for a sync. The usual cause of a difference is a missed variable."""
        for plan in self.releases:
            if plan.new_revision and differs_by_chance(plan.release, self.situation):
                return f"{plan.name} renders differently every time, so check the diff, then sync"
        for plan in (plan for plan in self.releases if plan.claim.kind == "adoption"):
            disturbed = [each for each in plan.writes if each.effect in ("restart", "rerun")]
            if plan.claim.reason:
                return f"{plan.claim.reason}; sync to take it back"
            if disturbed:
                listed = ", ".join(f"{each.name} ({', '.join(each.changes[:5])})" for each in disturbed)
                return f"adopting {plan.name} would restart {listed}; check the diff, then sync"
        return ""

    @cached_property
    def _deployed_by_us(self) -> set[str]:
        return {plan.name for plan in self.releases if plan.claim.kind in ("ours", "handover")}

    @cached_property
    def _going(self) -> list[Leftover]:
        """Every service that this plan prunes."""
        stacks = map(self.situation.snapshot.stack, self.doomed_releases)
        whole = (each for stack in stacks for each in prune.leftovers(stack, None, self.situation.owner.controller))
        return [each for each in (*self.doomed, *whole) if each.kind == "service" and each.proof]

    @cached_property
    def _clashes(self) -> list[ports.Clash]:
        return list(ports.clashes(self.releases, self.situation.snapshot))

    def _held_ports(self) -> Iterator[str]:
        going = {each.id for each in self._going} if self._clashes else set()
        for clash in self._clashes:
            holder, (number, protocol) = clash.holder, clash.port
            if clash.fatal and holder.id not in going:
                prunable = any(each.id == holder.id and each.proof for each in self.leftovers)
                remedy = "set syncPolicy.pruneResources, or remove it" if prunable else "free it first, or use another"
                yield f"{clash.taker.name} needs the port {number}/{protocol}, which {holder.name} holds; {remedy}"

    def _misconfigured(self) -> Iterator[str]:
        application = self.situation.application
        if application.is_self:
            yield from self_update.refusals(self.releases, self.situation.snapshot)
        for name in (name for rule in application.ignore_differences for name in rule.fields):
            if not fields.is_field(name):
                yield f"ignoreDifferences names {name}, which is no field; use a name as drift reports it"


def plan_application(releases: Sequence[Release], situation: Situation) -> Plan:
    rendered = tuple(as_deployed(release, situation) for release in releases)
    return Plan(situation, rendered, tuple(plan_release(release, situation) for release in rendered))
