"""An application's own prune, and the tidying that needs no switch."""

from collections.abc import Collection
from contextlib import suppress

from django.utils import timezone

from reconcile.observed import LiveObject
from reconcile.passes import holds, removal
from reconcile.passes.context import Pass, Target
from reconcile.passes.removal import Outcome
from reconcile.passes.work import SHORTLY
from reconcile.plan import contents
from reconcile.plan.application import Plan
from reconcile.plan.prune import Leftover, expired_records
from reconcile.records import Record
from reconcile.swarm.engine import RefusedError


def prune(run: Pass, plan: Plan, target: Target) -> bool:
    """After a successful apply, by a person's sync or an automated policy. False while there is more to do shortly."""
    if not (plan.doomed or plan.doomed_releases) or not plan.is_applied:
        return True
    if not run.actor and (not holds.may_act(run) or holds.reason_to_wait(run, plan)):
        return True
    outcomes = [_resources(run, target, plan.doomed), _releases(run, plan.doomed_releases)]
    run.warnings += [f"prune is held: {each.held}" for each in outcomes if each.held]
    if held_by := sorted({name for each in outcomes for name in each.held_by}):
        run.memo["prune_held_by"] = held_by
    return all(each.finished or each.held for each in outcomes)


def clear_the_way(run: Pass, plan: Plan, target: Target) -> bool:
    """Before an apply. False until the services that must not overlap with it are gone."""
    services, releases = plan.in_the_way
    outcomes = [_resources(run, target, services), _releases(run, releases)]
    if any(run.current(plan, target).in_the_way):
        reasons = [f", but {each.held}" for each in outcomes if each.held]
        run.held = "what it replaces must be pruned first" + "".join(reasons[:1])
        return False
    # A stack that was just removed holds its networks on the nodes until its last task has ended.
    emptied = (each.name for each in plan.releases if run.policy.prune_first or not each.live.services)
    if any(map(run.snapshot.is_stopping, emptied)):
        run.held = "the tasks that it replaces are still stopping"
        run.wake_in(SHORTLY)
        return False
    return True


def tidy(run: Pass, plan: Plan, target: Target) -> None:
    """Retire superseded configs and secrets, and trim the history."""
    names = [each.name for each in plan.releases if any(_untidy(run, plan, each.name))]
    if not names or not run.lease(names):
        return
    # Another stack may have been allowed to use a version, so only the whole swarm can tell that it is unused.
    if any(_untidy(run, plan, name)[1] for name in names):
        run.observe(timezone.now())
    else:
        run.reread(names)
    plan, writer = run.plan(target), run.writer()
    for name in names:
        labelled, unused, expired = _untidy(run, plan, name)
        with suppress(RefusedError):
            for version in labelled:
                writer.relabel(version, contents.retired_labels(version))
            for version in unused:
                writer.delete(version.kind, version.id, version.name)
        for record in expired:
            writer.delete("config", record.id, record.name)
    run.reread(names, again=True)


def _untidy(run: Pass, plan: Plan, name: str) -> tuple[list[LiveObject], list[LiveObject], list[Record]]:
    release = next(each for each in plan.releases if each.name == name)
    if release.action != "unchanged" or release.held:
        return [], [], []
    versions = contents.superseded(release.release.stack, release.live)
    unused = [each for each in versions if not plan.situation.snapshot.users((each.kind, each.name))]
    labelled = [each for each in versions if each not in unused and each.labels != contents.retired_labels(each)]
    leftovers = [each for each in plan.leftovers if each.release == name]
    return labelled, unused, expired_records(release.live, leftovers, run.policy.history_max)


def _resources(run: Pass, target: Target, doomed: Collection[Leftover]) -> Outcome:
    if not doomed:
        return Outcome(True)
    if hold := removal.standing_hold(run, run.row.name):
        return hold
    names, chosen = {each.release for each in doomed}, {each.id for each in doomed}
    if all(removal.given_up(run, each) for each in doomed):
        return removal.delete(run, run.row.name, list(doomed))
    if not run.lease(names):
        return Outcome(False)
    run.observe(timezone.now())
    outcome = removal.delete(run, run.row.name, [each for each in run.plan(target).doomed if each.id in chosen])
    run.reread(names, again=True)
    return outcome


def _releases(run: Pass, names: Collection[str]) -> Outcome:
    return removal.remove_releases(run, run.owner, names, volumes=run.policy.prune_volumes) if names else Outcome(True)
