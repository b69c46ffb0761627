"""Whether a service works, judged from its tasks."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

from reconcile.durations import SECOND, format_duration
from reconcile.observed import LiveNode, LiveService, Task, is_job, may_complete, mode, restart_policy
from reconcile.plan.placement import admits
from reconcile.status import HealthState

WORST_FIRST: tuple[HealthState, ...] = ("degraded", "missing", "progressing", "unknown", "healthy")
SHORTEST_MONITOR = timedelta(seconds=5)
LATELY = timedelta(minutes=2)
REACTION = timedelta(seconds=1)
"""How long after a write the orchestrator may not yet have begun to act on it."""


@dataclass(frozen=True)
class ServiceHealth:
    state: HealthState
    message: str = ""
    changes_at: datetime | None = None
    """When the passing of time alone would change the verdict."""
    may_recover: bool = False
    """Degraded, but not by anything that ends a rollout: it is slow, or has counted attempts left."""
    proving: bool = False
    """Every task is up, and only has to stay so for a while."""
    running: int = 0
    completed: int = 0
    target: int = 0
    tasks: tuple[Task, ...] = ()


def service_health(
    service: LiveService | None,
    nodes: Mapping[str, LiveNode],
    now: datetime,
    timeout: timedelta,
    *,
    rollback_is_history: bool = False,
) -> ServiceHealth:
    """`rollback_is_history` says that a finished rollback ended on the spec that git asks for."""
    if service is None:
        return ServiceHealth("missing", "the service does not exist")
    slots = _Slots(service, nodes, now, timeout, rollback_is_history)
    verdict = next(filter(None, (rule(slots) for rule in RULES)), ServiceHealth("healthy"))
    return replace(verdict, running=slots.running, completed=slots.completed, target=slots.target, tasks=slots.newest)


def worst(states: Iterable[HealthState]) -> HealthState:
    return min(states, key=WORST_FIRST.index, default="unknown")


class _Slots:
    """The facts that the rules share."""

    def __init__(
        self,
        service: LiveService,
        nodes: Mapping[str, LiveNode],
        now: datetime,
        timeout: timedelta,
        rollback_is_history: bool,
    ) -> None:
        self.service, self.now, self.timeout, self.rollback_is_history = service, now, timeout, rollback_is_history
        spec = service.spec
        self.job, self.may_complete = is_job(spec), may_complete(spec)
        tasks = (task for task in service.tasks if task.desired_state != "remove" and (task.current or not self.job))
        self.tasks = sorted(tasks, key=lambda task: task.created_at)
        newest = list({task.slot: task for task in self.tasks}.values())
        if mode(spec).startswith("global"):
            occupied = {task.node for task in newest}
            admitted = (node for node in nodes.values() if node.runs_tasks and admits(spec, node))
            eligible = {node.id for node in admitted if node.id in occupied or self._takes_a_task(node)}
            eligible |= {task.node for task in newest if self._done(task)}
            newest = [task for task in newest if task.node in eligible]
            self.target = len(eligible)
        else:
            counts = spec["Mode"].get("Replicated") or spec["Mode"].get("ReplicatedJob") or {}
            self.target = counts.get("TotalCompletions" if self.job else "Replicas", 1)
        lost = {node.id for node in nodes.values() if not node.runs_tasks}
        self.newest = tuple(task for task in newest if task.node not in lost or self._done(task))
        self.running = sum(self._runs(task) for task in self.newest)
        self.completed = sum(self._done(task) for task in self.newest)
        self.waiting = [task for task in self.newest if not self._done(task) and (self.job or not self._runs(task))]
        self.reached = self.completed + (0 if self.job else self.running)

    def _takes_a_task(self, node: LiveNode) -> bool:
        # A global job is not extended to a node that joins after it has begun.
        return node.availability == "active" and not (self.job and self.tasks)

    def _runs(self, task: Task) -> bool:
        return task.state == "running" and task.desired_state in ("running", "complete")

    def _done(self, task: Task) -> bool:
        return self.may_complete and task.state == "complete"

    @cached_property
    def crashes(self) -> list[Task]:
        """Tasks of the present template that ended although they should not have, oldest first."""
        update = self.service.update
        since = update.started_at if update.state in ("updating", "paused", "completed") else None
        return [
            task
            for task in self.tasks
            if task.current
            and (task.failed or (task.state == "complete" and not self.may_complete))
            and (since is None or task.updated_at >= since)
        ]

    def cause(self) -> str:
        """The scheduler's or a task's own reason for being below target."""
        reasons = [task.error for task in self.waiting if task.error] + [_why(task) for task in self.crashes[-1:]]
        return f": {reasons[0]}" if reasons else ""

    def shortfall(self) -> str:
        return f"{self.reached}/{self.target} tasks {'completed' if self.job else 'running'}"


def _why(task: Task) -> str:
    return task.error or "the task exited with code 0, and its restart policy starts it again"


def _just_written(slots: _Slots) -> ServiceHealth | None:
    service = slots.service
    settled_at = service.updated_at + REACTION
    if service.previous and not service.update.state and slots.now < settled_at and slots.target:
        return ServiceHealth("progressing", "the service was just updated", settled_at)
    return None


def _update_failed(slots: _Slots) -> ServiceHealth | None:
    state = slots.service.update.state
    descriptions = {
        "paused": "Swarm paused the update",
        "rollback_paused": "Swarm paused the rollback",
        "rollback_completed": "the update was rolled back",
    }
    # Swarm takes a one-shot's clean exit for a failed update.
    finished = slots.completed >= slots.target and all(task.current for task in slots.newest)
    history = finished if state == "paused" else state == "rollback_completed" and slots.rollback_is_history
    if state not in descriptions or history:
        return None
    return ServiceHealth("degraded", f"{descriptions[state]}: {update_failure(slots.service)}")


def update_failure(service: LiveService) -> str:
    """The error of the task that made Swarm stop an update."""
    started_at = service.update.started_at
    failed = [task for task in service.tasks if task.error and started_at and task.updated_at >= started_at]
    return max(failed, key=lambda task: task.updated_at).error if failed else service.update.message


def _out_of_retries(slots: _Slots) -> ServiceHealth | None:
    # Swarm adds a replacement in the same transaction that shuts a task down, so none is coming.
    spent = [task for task in slots.newest if task.current and task.failed and task.desired_state == "shutdown"]
    if spent and slots.reached < slots.target:
        return ServiceHealth("degraded", f"failed with no retry left: {_why(spent[-1])}")
    return None


def _nothing_to_run(slots: _Slots) -> ServiceHealth | None:
    return None if slots.target else ServiceHealth("healthy")


def _keeps_failing(slots: _Slots) -> ServiceHealth | None:
    unfinished = {task.slot for task in slots.newest if not (slots.may_complete and task.state == "complete")}
    recent: dict[int | str, list[Task]] = {}
    for task in slots.crashes:
        if task.slot in unfinished and slots.now < task.updated_at + LATELY:
            recent.setdefault(task.slot, []).append(task)
    if not (repeated := next((tasks for tasks in recent.values() if len(tasks) > 1), None)):
        return None
    return ServiceHealth(
        "degraded",
        f"tasks keep failing: {_why(repeated[-1])}",
        changes_at=repeated[-2].updated_at + LATELY,
        may_recover=bool(restart_policy(slots.service.spec).get("MaxAttempts")),
    )


def _below_target(slots: _Slots) -> ServiceHealth | None:
    if slots.reached >= slots.target:
        return None
    fallback = max([slots.service.updated_at, *(task.updated_at for task in slots.tasks)])
    overdue_at = min((task.created_at for task in slots.waiting), default=fallback) + slots.timeout
    if slots.now < overdue_at:
        return ServiceHealth("progressing", slots.shortfall() + slots.cause(), overdue_at)
    waited = format_duration(int(slots.timeout.total_seconds() * SECOND))
    return ServiceHealth("degraded", f"{slots.shortfall()} after {waited}{slots.cause()}", may_recover=True)


def _updating(slots: _Slots) -> ServiceHealth | None:
    replaced = all(task.current for task in slots.newest)
    if slots.service.update.state == "rollback_started":
        return ServiceHealth("progressing", "rolling back")
    if slots.service.update.in_flight or not replaced:
        return ServiceHealth("progressing", "updating", proving=replaced)
    return None


def _too_young(slots: _Slots) -> ServiceHealth | None:
    monitor = timedelta(seconds=(slots.service.spec.get("UpdateConfig") or {}).get("Monitor", 0) / SECOND)
    started = [task.updated_at for task in slots.newest if task.state == "running"]
    if started and slots.now < (proven_at := max(started) + max(monitor, SHORTEST_MONITOR)):
        return ServiceHealth("progressing", "checking that new tasks stay up", proven_at, proving=True)
    return None


RULES: tuple[Callable[[_Slots], ServiceHealth | None], ...] = (
    _just_written,
    _update_failed,
    _out_of_retries,
    _nothing_to_run,
    _keeps_failing,
    _below_target,
    _updating,
    _too_young,
)
"""The first rule with a verdict decides; with none, the service is healthy."""
