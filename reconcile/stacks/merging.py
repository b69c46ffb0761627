"""Lays one definition of a service over another: as the Docker CLI does for files, and as Compose does for extends."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

from reconcile.stacks.places import Items, Place, Section
from reconcile.stacks.report import Report

Rule = Callable[[Any, Any, Report], Any]
"""From the earlier value, which it may change, and the later one to the merged value."""


def override_service(base: Section, later: Section, report: Report) -> Section:
    """The Docker CLI's merge. Where that loses something that the user wrote, this does the same and warns."""
    for key in [key for key, value in later.items() if value == []]:
        del later[key]
    for key, identity in _FILE_IDENTITIES.items():
        if key in base:
            entries = _last_of_each(base.placed(key), identity, report) | _last_of_each(
                later.placed(key), identity, report
            )
            later.put(key, Items(entries[name] for name in sorted(entries)), base.at(key))
            del base[key]
    return _merge(base, later, report, _FILE_RULES, _override)


def extend_service(base: Section, later: Section, report: Report) -> Section:
    return _merge(base, later, report, _EXTENDS_RULES, _extend)


def _merge(base: Section, later: Section, report: Report, rules: Mapping[str, Rule], default: Rule) -> Section:
    for key, place in later.places.items():
        if key not in later:
            base.places.setdefault(key, place)
        elif base.get(key) is None:
            base.put(key, later[key], place)
        elif later[key] is not None:
            merged = rules.get(key, default)(base[key], later[key], report)
            if merged is not base[key]:
                base.put(key, merged, place)
    return base


def _override(base: Any, later: Any, report: Report) -> Any:
    if isinstance(base, Section):
        return _merge(base, later, report, _FILE_RULES, _override)
    if isinstance(base, Items):
        return Items(base.placed() + later.placed())
    return later or base


def _extend(base: Any, later: Any, report: Report) -> Any:
    if isinstance(base, Section):
        return extend_service(base, later, report)
    return _replacing_by(repr)(base, later, report) if isinstance(base, Items) else later


def _replace(base: Any, later: Any, report: Report) -> Any:
    return later


def _replace_unless_empty(base: Any, later: Any, report: Report) -> Any:
    return later or base


def _update(base: Section, later: Section, report: Report) -> Section:
    base.update(later)
    base.places.update(later.places)
    return base


def _each(rule: Rule) -> Rule:
    """For a mapping whose keys are the user's own names."""
    return lambda base, later, report: _merge(base, later, report, {}, rule)


def _replacing_by(identity: Callable[[Any], Hashable]) -> Rule:
    return lambda base, later, _: Items(
        {identity(entry[0]): entry for entry in base.placed() + later.placed()}.values()
    )


def _last_of_each(
    entries: list[tuple[Section, Place]], identity: Callable[[Section], Any], report: Report
) -> dict[Any, tuple[Section, Place]]:
    kept: dict[Any, tuple[Section, Place]] = {}
    for entry, place in entries:
        if lost := kept.get(identity(entry)):
            report.warn(
                lost[1],
                "is dropped, as docker stack deploy drops it: of a service that is in several files it keeps one port "
                "per published number, one mount per target and one config or secret per source; "
                "define the service in one file, or use extends",
            )
        kept[identity(entry)] = entry, place
    return kept


def _override_environment(base: Section, later: Section, report: Report) -> Section:
    for name, value in later.items():
        if value or not base.get(name):
            base.put(name, value, later.at(name))
    return base


def _override_attachment(base: Section, later: Section, report: Report) -> Section:
    base.put("aliases", later.get("aliases", Items()), later.at("aliases"))
    return base


def _override_test(base: Items, later: Items, report: Report) -> Items:
    if base and later:
        report.warn(
            later.places[0],
            "is appended to the earlier file's test, as docker stack deploy appends it; set the test in one file only",
        )
    return Items(base.placed() + later.placed())


def _other_driver(base: Section, later: Section) -> bool:
    return bool(base.get("driver") and later.get("driver") and base["driver"] != later["driver"])


def _override_logging(base: Section, later: Section, report: Report) -> Any:
    if _other_driver(base, later):
        return later
    if "options" not in base and later.pop("options", None):
        report.warn(
            later.at("options"),
            "is dropped, as docker stack deploy drops it; add `options: {}` to the earlier file's logging",
        )
    return _override(base, later, report)


def _extend_logging(base: Section, later: Section, report: Report) -> Section:
    return later if _other_driver(base, later) else extend_service(base, later, report)


_FILE_IDENTITIES: dict[str, Callable[[Section], Any]] = {
    "ports": lambda port: port.get("published", 0),
    "volumes": lambda mount: mount.get("target", ""),
    "configs": lambda grant: grant["source"],
    "secrets": lambda grant: grant["source"],
}
_BY_NAME: dict[str, Rule] = dict.fromkeys(("labels", "sysctls", "ulimits", "options", "driver_opts"), _update)
_FILE_RULES: dict[str, Rule] = {
    **_BY_NAME,
    **dict.fromkeys(("command", "entrypoint"), _replace_unless_empty),
    **dict.fromkeys(("replicas", "cpus", "retries", "parallelism", "max_attempts"), _replace),
    "depends_on": _each(_replace),
    "environment": _override_environment,
    "logging": _override_logging,
    "networks": _each(_override_attachment),
    "test": _override_test,
}
_EXTENDS_RULES: dict[str, Rule] = {
    **_BY_NAME,
    **dict.fromkeys(("command", "entrypoint", "test"), _replace),
    **dict.fromkeys(("depends_on", "networks"), _each(_extend)),
    **dict.fromkeys(("configs", "secrets"), _replacing_by(lambda grant: grant.get("target") or grant["source"])),
    "environment": _update,
    "logging": _extend_logging,
    "ports": _replacing_by(lambda port: (port.get("published"), port.get("target"), port.get("protocol") or "tcp")),
    "volumes": _replacing_by(lambda mount: mount.get("target")),
}
