"""From the bytes of applications.yaml to an app set, or to all of its faults."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from reconcile import limits, yamlfile
from reconcile.appset.defaults import PERSONAL_KEYS, with_defaults
from reconcile.appset.rules import Fault, broken_rules
from reconcile.appset.types import Application, AppSet, Section
from reconcile.errors import InputError, Problem
from reconcile.yamlfile import Document, KeyPath

_FILE_KEYS = ("apiVersion", "defaults")
_MESSAGES = {
    "missing": "is required",
    "string_type": "must be a single value, not a list or a mapping",
    "tuple_type": "must be a list, such as [first, second]",
    "dict_type": "must be a mapping, such as {NAME: value}",
    "model_type": "must be a mapping of keys to values",
    **dict.fromkeys(
        ("int_type", "int_parsing", "int_parsing_size", "greater_than_equal", "less_than"),
        "must be a whole number, 0 or more",
    ),
}


def load_app_set(data: bytes, name: str) -> AppSet:
    document = yamlfile.load(data, name)
    written = _top_level(document)
    api_version, defaults = written.pop("apiVersion", None), written.pop("defaults", None) or {}
    faults = list(_file_faults(api_version, defaults))
    if isinstance(defaults, dict) and isinstance(applications := written.get("applications"), list):
        _refuse_too_many(document, applications, defaults)
        written["applications"] = [with_defaults(application, defaults) for application in applications]
    declared = _without_blanks(AppSet, written)
    faults += broken_rules(declared)
    try:
        app_set = AppSet.model_validate(declared, by_name=False)
    except ValidationError as error:
        faults += (_fault(AppSet, detail) for detail in error.errors())
    if faults:
        problems = (_problem(document, path, message) for path, message in faults)
        raise InputError(sorted(problems, key=lambda problem: problem.line or 0))
    return app_set


def _top_level(document: Document) -> dict[str, Any]:
    if not isinstance(document.value, dict):
        state = "is empty" if document.value is None else "is not a mapping"
        raise InputError([Problem(document.name, f"{state}; list applications under `applications:`, or give it []")])
    keys = (key for key in document.value if not key.startswith("x-"))
    return {key: _as_typed(document, (key,), document.value[key]) for key in keys}


def _as_typed(document: Document, path: KeyPath, value: Any) -> Any:
    """Every scalar as its text, so that `1.10` stays 1.10. The field that it lands in decides what it means."""
    if isinstance(value, dict):
        return {key: _as_typed(document, (*path, key), item) for key, item in value.items()}
    if isinstance(value, list):
        return ["" if item is None else _as_typed(document, (*path, index), item) for index, item in enumerate(value)]
    text = value if isinstance(value, str) else document.typed(path) or ""
    if path[-2:-1] == ("env",):
        return text
    return None if value is None else text.strip()


def _without_blanks(model: type[Section] | None, value: Any) -> Any:
    """A section's key with no value is a key that was not written."""
    if model and isinstance(value, list):
        return [_without_blanks(model, item) for item in value]
    if model and isinstance(value, dict):
        keys = _keys(model)
        kept = (key for key in value if value[key] not in (None, "") or key not in keys)
        return {key: _without_blanks(keys.get(key), value[key]) for key in kept}
    return value


def _file_faults(api_version: Any, defaults: Any) -> Iterator[Fault]:
    if api_version and api_version != "v1":
        yield ("apiVersion",), "must be v1"
    if isinstance(defaults, dict):
        yield from ((("defaults", key), "cannot be a default") for key in PERSONAL_KEYS if key in defaults)
    try:
        Application.model_validate(_without_blanks(Application, defaults), by_name=False)
    except ValidationError as error:
        faults = (_fault(Application, detail) for detail in error.errors() if detail["type"] != "missing")
        yield from ((("defaults", *path), message) for path, message in faults)


def _refuse_too_many(document: Document, applications: list[Any], defaults: dict[str, Any]) -> None:
    if len(applications) > limits.APPLICATIONS:
        raise InputError([document.problem(("applications",), f"has more than the limit of {limits.APPLICATIONS:,}")])
    if len(applications) * _size(defaults) > limits.YAML_NODES:
        message = f"under every application, expands past the limit of {limits.YAML_NODES:,} YAML nodes"
        raise InputError([document.problem(("defaults",), message)])


def _size(value: Any) -> int:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + sum(map(_size, items))


def _fault(model: type[Section], detail: ErrorDetails) -> Fault:
    path = tuple(step for step in detail["loc"] if step != "[key]")
    if detail["type"] == "extra_forbidden":
        for step in path[:-1]:
            model = (_keys(model)[step] if isinstance(step, str) else None) or model
        return path, yamlfile.unknown_key(str(path[-1]), [*_keys(model), *(_FILE_KEYS if model is AppSet else ())])
    message = detail["msg"].removeprefix("Value error, ").replace("Input should be", "must be")
    return path, _MESSAGES.get(detail["type"], message)


def _problem(document: Document, path: KeyPath, message: str) -> Problem:
    problem = document.problem(_where_written(document, path), message)
    # A missing space after the colon makes a URL, with any password in it, part of its key.
    return replace(problem, key=re.sub("://.*", "://...", problem.key))


@cache
def _keys(model: type[Section]) -> dict[str, type[Section] | None]:
    """A section's keys, each with the section that it holds."""
    keys = {}
    for name, field in model.model_fields.items():
        kinds = (kind for kind in (field.annotation, *get_args(field.annotation)) if isinstance(kind, type))
        keys[field.alias or name] = next((kind for kind in kinds if issubclass(kind, Section)), None)
    return keys


def _where_written(document: Document, path: KeyPath) -> KeyPath:
    """A fault in a value that an application inherited belongs to `defaults`."""
    if path[:1] != ("applications",) or len(path) < 3 or _value_at(document, path) is not None:
        return path
    inherited: KeyPath = ("defaults", *path[2:])
    if path[2] == "allow" and isinstance(path[-1], int) and isinstance(own := _value_at(document, path[:-1]), list):
        inherited = (*inherited[:-1], path[-1] - len(own))
    return path if _value_at(document, inherited) is None else inherited


def _value_at(document: Document, path: KeyPath) -> Any:
    value = document.value
    for step in path:
        try:
            value = value[step]
        except (LookupError, TypeError):
            return None
    return value
