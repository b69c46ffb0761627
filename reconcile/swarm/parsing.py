"""From the Engine's lists to the stacks that they make up."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime

from reconcile.desired import NAMESPACE_LABEL, Json, Kind
from reconcile.observed import (
    ENDED,
    LiveNode,
    LiveObject,
    LiveService,
    LiveStack,
    Name,
    Task,
    Update,
    container,
    mode,
    mounted_contents,
)
from reconcile.records import RELEASE_LABEL, REVISION_LABEL, TYPE_LABEL, Record, record_name

_moment = datetime.fromisoformat


@dataclass(frozen=True)
class Lists:
    services: Iterable[Json] = ()
    tasks: Iterable[Json] = ()
    networks: Iterable[Json] = ()
    configs: Iterable[Json] = ()
    secrets: Iterable[Json] = ()


def parse_stacks(lists: Lists, network_name: Callable[[str], str]) -> dict[str, LiveStack]:
    tasks: dict[str, list[Json]] = defaultdict(list)
    for task in lists.tasks:
        tasks[task.get("ServiceID", "")].append(task)
    services: dict[str, dict[str, LiveService]] = defaultdict(dict)
    for raw in lists.services:
        service = _service(raw, tasks.pop(raw["ID"], []), network_name)
        services[service.namespace][service.name] = service
    stopping: dict[str, list[str]] = defaultdict(list)
    for task in (task for strays in tasks.values() for task in strays if task["Status"]["State"] not in ENDED):
        stopping[_labels(task["Spec"].get("ContainerSpec") or {}).get(NAMESPACE_LABEL, "")].append(
            task.get("NodeID", "")
        )

    records: dict[str, list[Record]] = defaultdict(list)
    found = [_network(raw) for raw in lists.networks] + [_content("secret", raw) for raw in lists.secrets]
    for raw in lists.configs:
        if record := _record(raw):
            records[record.release].append(record)
        else:
            found.append(_content("config", raw))
    objects: dict[str, dict[Name, LiveObject]] = defaultdict(dict)
    for each in found:
        objects[each.namespace][each.kind, each.name] = each
    return {
        name: LiveStack(
            name,
            services[name],
            objects[name],
            tuple(sorted(records[name], key=lambda r: r.revision)),
            tuple(stopping[name]),
        )
        for name in {*services, *objects, *records, *stopping}
    }


def parse_node(raw: Json) -> LiveNode:
    description, spec = raw.get("Description") or {}, raw["Spec"]
    engine, platform = description.get("Engine") or {}, description.get("Platform") or {}
    facts = {
        "node.id": raw["ID"],
        "node.hostname": description.get("Hostname", ""),
        "node.ip": raw["Status"].get("Addr", ""),
        "node.role": spec.get("Role", ""),
        "node.platform.os": platform.get("OS", ""),
        "node.platform.arch": platform.get("Architecture", ""),
        **{f"node.labels.{name}": value for name, value in _labels(spec).items()},
        **{f"engine.labels.{name}": value for name, value in _labels(engine).items()},
    }
    leader = bool((raw.get("ManagerStatus") or {}).get("Leader"))
    return LiveNode(
        raw["ID"], raw["Status"]["State"], spec["Availability"], facts, engine.get("EngineVersion", ""), leader
    )


def parse_volume(raw: Json) -> LiveObject:
    created_at = _moment(raw.get("CreatedAt") or "1970-01-01T00:00:00Z")
    return LiveObject("volume", raw["Name"], raw["Name"], 0, created_at, _labels(raw), {})


def _labels(raw: Json) -> dict[str, str]:
    return raw.get("Labels") or {}


def _service(raw: Json, tasks: list[Json], network_name: Callable[[str], str]) -> LiveService:
    spec, previous, update = raw["Spec"], raw.get("PreviousSpec"), raw.get("UpdateStatus") or {}
    template, by_node = _template(spec["TaskTemplate"]), mode(spec).startswith("global")
    iteration = (raw.get("JobStatus") or {}).get("JobIteration")
    parsed = tuple(_task(task, spec, template, iteration, by_node) for task in tasks)
    for each in filter(None, (spec, previous)):
        _name_references(each, network_name)
    started_at = _moment(update["StartedAt"]) if update.get("StartedAt") else None
    return LiveService(
        id=raw["ID"],
        version=raw["Version"]["Index"],
        created_at=_moment(raw["CreatedAt"]),
        updated_at=_moment(raw["UpdatedAt"]),
        spec=spec,
        previous=previous,
        update=Update(update.get("State", ""), update.get("Message", ""), started_at),
        tasks=parsed,
    )


def _template(task_spec: Json) -> Json:
    return {key: value for key, value in task_spec.items() if key not in ("Runtime", "Placement")}


def _task(raw: Json, service: Json, template: Json, iteration: Json | None, by_node: bool) -> Task:
    spec, status = raw["Spec"], raw["Status"]
    # A task that was placed is not replaced when only the placement changes; one that failed there says nothing of it.
    placed = status["State"] not in ("failed", "rejected") or spec.get("Placement") == service["TaskTemplate"].get(
        "Placement"
    )
    return Task(
        id=raw["ID"],
        slot=raw.get("NodeID", "") if by_node else raw.get("Slot", 0),
        node=raw.get("NodeID", ""),
        state=status["State"],
        desired_state=raw["DesiredState"],
        error=status.get("Err", ""),
        created_at=_moment(raw["CreatedAt"]),
        updated_at=_moment(raw["UpdatedAt"]),
        current=placed and raw.get("JobIteration") == iteration and _template(spec) == template,
        contents=mounted_contents(spec.get("ContainerSpec") or {}),
    )


def _name_references(spec: Json, network_name: Callable[[str], str]) -> None:
    for attachment in spec["TaskTemplate"].get("Networks") or ():
        attachment["Target"] = network_name(attachment["Target"])
    credential = (container(spec).get("Privileges") or {}).get("CredentialSpec") or {}
    for config in container(spec).get("Configs") or ():
        if config["ConfigID"] == credential.get("Config"):
            credential["Config"] = config["ConfigName"]


def _network(raw: Json) -> LiveObject:
    return LiveObject("network", raw["Id"], raw["Name"], 0, _moment(raw["Created"]), _labels(raw), raw)


def _content(kind: Kind, raw: Json) -> LiveObject:
    spec = raw["Spec"]
    return LiveObject(
        kind, raw["ID"], spec["Name"], raw["Version"]["Index"], _moment(raw["CreatedAt"]), _labels(spec), spec
    )


def _record(raw: Json) -> Record | None:
    """A config that a stack deployed carries its namespace, and is never a record whatever else it claims."""
    spec = raw["Spec"]
    labels = _labels(spec)
    release, revision = labels.get(RELEASE_LABEL, ""), labels.get(REVISION_LABEL, "")
    if labels.get(TYPE_LABEL) != "release" or NAMESPACE_LABEL in labels or not revision.isdecimal():
        return None
    if spec["Name"] != record_name(release, int(revision)):
        return None
    return Record(
        raw["ID"],
        raw["Version"]["Index"],
        _moment(raw["CreatedAt"]),
        release,
        int(revision),
        labels,
        spec.get("Data", ""),
    )
