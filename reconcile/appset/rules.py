"""The rules that span several keys. They read what was written, so one faulty value hides no other fault."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any

from reconcile.appset.defaults import SOURCE_KINDS
from reconcile.yamlfile import KeyPath, format_path, read_flag

Fault = tuple[KeyPath, str]
Written = dict[str, Any]

_MOST_CYCLES_SHOWN = 10


def broken_rules(app_set: Written) -> Iterator[Fault]:
    applications = _entries(app_set, "applications")
    projects = _entries(app_set, "projects")
    project_names = {_text(project.get("name")) for _, project in projects}
    for path, application in applications:
        for rule in (_source, _chart, _self, _pruning):
            yield from (((*path, *keys), message) for keys, message in rule(application))
        if (project := _text(application.get("project"))) and project not in project_names:
            yield (*path, "project"), "is not one of `projects`; declare it there"
    yield from _repeated_names(applications)
    yield from _repeated_names(projects)
    yield from _shared_stacks(applications)
    yield from _dependencies(applications)
    for path in [path for path, application in applications if read_flag(application.get("self"))][1:]:
        yield (*path, "self"), "is already set on another application, and the controller is only one stack"


def _source(application: Written) -> Iterator[Fault]:
    if not isinstance(source := application.get("source"), dict):
        return
    if len(kinds := [kind for kind in SOURCE_KINDS if kind in source]) != 1:
        found = f", not {' and '.join(kinds)}" if kinds else ""
        yield ("source",), f"needs exactly one of compose, chart and releaseFile{found}"
    if _section(source, "compose").get("files") == []:
        yield ("source", "compose", "files"), "must name at least one stack file"


def _chart(application: Written) -> Iterator[Fault]:
    if not isinstance(chart := _section(application, "source").get("chart"), dict):
        return
    path = ("source", "chart")
    repositories = _entries(chart, "repositories")
    yield from (((*path, *keys), message) for keys, message in _repeated_names(repositories))
    if ("path" in chart) == ("ref" in chart):
        yield path, "needs exactly one of path and ref"
    elif "path" in chart and "version" in chart:
        yield (*path, "version"), "cannot go with path, since Chart.yaml gives the version; remove it"
    elif "ref" in chart:
        if "version" not in chart:
            yield (*path, "version"), "is required with ref, so that an upgrade is always a commit"
        name, slash, _ = _text(chart["ref"]).partition("/")
        if slash and name not in (_text(repository.get("name")) for _, repository in repositories):
            yield (*path, "ref"), f"needs an entry in `repositories` that is named {_shown(name)}"


def _self(application: Written) -> Iterator[Fault]:
    if not read_flag(application.get("self")):
        return
    if "releaseFile" in _section(application, "source"):
        yield ("self",), "needs compose or chart, since a releaseFile is several stacks and the controller is one"
    if _text(application.get("driftDetection")) == "manifest":
        yield ("self",), "needs driftDetection: live, or an update that Swarm rolled back would go unseen"


def _pruning(application: Written) -> Iterator[Fault]:
    on = {key for key, value in _section(application, "syncPolicy").items() if read_flag(value)}
    for key, needed in (("pruneVolumes", ["prune"]), ("pruneFirst", ["prune", "pruneResources"])):
        if key in on and on.isdisjoint(needed):
            yield ("syncPolicy", key), f"does nothing without {' or '.join(needed)}; set that too, or turn this off"


def _repeated_names(entries: list[tuple[KeyPath, Written]]) -> Iterator[Fault]:
    first: dict[str, KeyPath] = {}
    for path, entry in entries:
        if (name := _text(entry.get("name"))) and first.setdefault(name, path) != path:
            yield (*path, "name"), f"{_shown(name)} is also the name of {format_path(first[name])}; rename one of them"


def _shared_stacks(applications: list[tuple[KeyPath, Written]]) -> Iterator[Fault]:
    owners: dict[tuple[str, str], str] = {}
    for path, application in applications:
        name, source = _text(application.get("name")), _section(application, "source")
        swarm = _text(_section(application, "destination").get("swarm"))
        for kind in ("compose", "chart"):
            # Docker compares the names of services without regard to case.
            release = (_text(_section(source, kind).get("release")) or name).lower()
            if kind in source and name and (owner := owners.setdefault((swarm, release), name)) != name:
                both = f"{_shown(owner)} and {_shown(name)}"
                yield (*path, "source", kind), f"{both} would both deploy the stack {_shown(release)}; change `release`"


def _dependencies(applications: list[tuple[KeyPath, Written]]) -> Iterator[Fault]:
    paths = {_text(application.get("name")): path for path, application in applications}
    graph: dict[str, list[str]] = {}
    for path, application in applications:
        needed = application.get("dependsOn")
        names = [_text(name) for name in needed] if isinstance(needed, list) else []
        graph[_text(application.get("name"))] = [name for name in names if name]
        for index, name in enumerate(names):
            if name and name not in paths:
                yield (*path, "dependsOn", index), f"no application is named {_shown(name)}"
    for _ in range(_MOST_CYCLES_SHOWN):
        try:
            TopologicalSorter(graph).prepare()
            return
        except CycleError as error:
            cycle = error.args[1][::-1]
        steps = " -> ".join(map(_shown, cycle if len(cycle) <= 10 else [*cycle[:8], "...", cycle[-1]]))
        yield (*paths[cycle[0]], "dependsOn"), f"is a cycle ({steps}); remove one of these dependencies"
        for name in cycle[1:]:
            del graph[name]


def _entries(section: Written, key: str) -> list[tuple[KeyPath, Written]]:
    items = section[key] if isinstance(section.get(key), list) else []
    return [((key, index), item) for index, item in enumerate(items) if isinstance(item, dict)]


def _section(section: Written, key: str) -> Written:
    return value if isinstance(value := section.get(key), dict) else {}


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""


def _shown(name: str) -> str:
    return format_path((name,))
