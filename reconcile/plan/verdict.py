"""How a sync stands."""

from dataclasses import dataclass
from typing import Literal

from reconcile.plan.application import Plan
from reconcile.plan.services import ServicePlan


@dataclass(frozen=True)
class Verdict:
    state: Literal["applying", "rolling-out", "converged", "failed", "timed-out"]
    followed: list[ServicePlan]
    causes: list[ServicePlan]
    """The services that failed or, in any other state, that are rolling out."""


def judge(plan: Plan, *, correction: bool, overdue: bool) -> Verdict:
    """A correction answers only for the services that it writes or waits for; any other sync for all."""
    frontier, operation = plan.frontier, plan.situation.intent.operation
    followed = list(plan.services)
    if correction:
        awaited = {each.name for each in frontier.blockers}
        followed = [
            each
            for each in followed
            if each.write or each.name in awaited or (each.progress and each.progress.operation == operation)
        ]
    failed = [each for each in followed if each.rollout == "failed"]
    rolling = [each for each in followed if each.rollout == "progressing"]
    if failed and not frontier.may_advance:
        return Verdict("failed", followed, failed)
    if frontier.applied and all(each.rollout == "converged" for each in followed):
        return Verdict("converged", followed, [])
    # The time for which new tasks are watched is not held against them.
    if overdue and not (rolling and all(each.health.proving and not each.deferred for each in rolling)):
        return Verdict("timed-out", followed, failed + rolling)
    return Verdict("rolling-out" if frontier.applied else "applying", followed, rolling)
