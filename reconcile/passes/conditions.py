"""The health of an application's releases, from the swarm and the records alone: git may be down or ahead."""

from dataclasses import replace

from reconcile.observed import LiveStack, Task, mode
from reconcile.passes.context import Pass
from reconcile.plan import images
from reconcile.plan.health import ServiceHealth, service_health, worst
from reconcile.plan.prune import recorded_names
from reconcile.plan.releases import ReleasePlan
from reconcile.plan.services import rolled_back_since
from reconcile.status import Health, HealthState, ServiceStatus, TaskStatus

MOST_TASKS_SHOWN = 50


def services_of(run: Pass, live: LiveStack, plan: ReleasePlan | None, *, syncing: bool) -> list[ServiceStatus]:
    record = live.record
    if plan and not (record and plan.new_revision):
        healths = {each.name: each.health for each in plan.services}
    else:
        names = sorted(name for kind, name in recorded_names(record) if kind == "service") if record else []
        healths = {name: _recorded_health(run, live, name) for name in names}
    statuses = []
    for name, health in healths.items():
        if health.state == "missing" and syncing:
            health = replace(health, state="progressing", message="waiting for an earlier step")
        if health.changes_at:
            run.look_again(health.changes_at)
        statuses.append(_status(run, live, name, health))
    return statuses


def health_of(services: list[ServiceStatus], otherwise: HealthState = "unknown") -> Health:
    state = worst(each["health"] for each in services) if services else otherwise
    healthy = sum(each["health"] == "healthy" for each in services)
    health: Health = {"state": state, "services": {"healthy": healthy, "total": len(services)}}
    if cause := next((each for each in services if each["health"] == state and "message" in each), None):
        health["message"] = f"{cause['name']}: {cause['message']}"
    return health


def _recorded_health(run: Pass, live: LiveStack, name: str) -> ServiceHealth:
    service = live.services.get(name)
    progress = live.record.progress.get(name.removeprefix(f"{live.name}_")) if live.record else None
    ours = service and progress and (progress.state == "rejected" or rolled_back_since(progress, service))
    history = bool(service and progress and service.rolled_back_by_swarm and not ours)
    return service_health(service, run.snapshot.nodes, run.snapshot.at, run.policy.timeout, rollback_is_history=history)


def _status(run: Pass, live: LiveStack, name: str, health: ServiceHealth) -> ServiceStatus:
    service = live.services.get(name)
    status: ServiceStatus = {
        "name": name,
        "mode": mode(service.spec) if service else "",
        "running": health.running,
        "desired": health.target,
        "health": health.state,
    }
    if health.completed:
        status["completed"] = health.completed
    if health.message:
        status["message"] = run.masked(health.message, live)
    if service and service.update.state:
        status["updateState"] = service.update.state
    if service:
        status["image"] = run.masked(images.image(service.spec), live)
        status["tasks"] = [_task(run, live, task) for task in health.tasks[:MOST_TASKS_SHOWN]]
    return status


def _task(run: Pass, live: LiveStack, task: Task) -> TaskStatus:
    status: TaskStatus = {"id": task.id, "state": task.state}
    if isinstance(task.slot, int):
        status["slot"] = task.slot
    if node := run.snapshot.nodes.get(task.node):
        status["node"] = node.facts["node.hostname"]
    if task.error:
        status["message"] = run.masked(task.error, live)
    return status
