"""A release's values: the chart's, with each values file laid over them."""

import re
from collections.abc import Iterable
from typing import Any

from reconcile import yamlfile
from reconcile.charts.outline import outline
from reconcile.charts.secret_marks import mark, rebuild, scalars
from reconcile.desired import Json
from reconcile.errors import InputError, Problem
from reconcile.files import File

_NUMBER = re.compile("0|-?[1-9][0-9]{0,17}")


class NumberKey(str):
    """A key such as the 443 of `{443: web}`. It is text in a record and to a schema, but a number to a template."""


def merge(lower: Json, upper: Json) -> Json:
    """Maps merge. Anything else replaces, null included, and so does a map with number keys, as in the Go engine."""
    merged = dict(lower)
    for key, value in upper.items():
        below: Any = merged.get(key)
        merged[key] = merge(below, value) if _merges(below) and _merges(value) else value
    return merged


def _merges(value: Any) -> bool:
    return isinstance(value, dict) and not any(isinstance(key, NumberKey) for key in value)


def read_values(files: Iterable[File]) -> Json:
    """What comes from a sensitive file is marked as secret. Its keys are not, as encryption leaves them readable."""
    values: Json = {}
    problems: list[Problem] = []
    for file in files:
        try:
            layer = mapping_in(yamlfile.load(file.data, file.path, first_only=True))
        except InputError as error:
            problems += error.problems
        else:
            if any(isinstance(part, str) and _NUMBER.fullmatch(part) for part in scalars(layer)):
                written = outline(file.data, _number_or_text)
                layer = {key: _with_number_keys(value, written[key]) for key, value in layer.items()}
            values = merge(values, rebuild(layer, mark) if file.sensitive else layer)
    if problems:
        raise InputError(problems)
    return values


def _number_or_text(event: Any) -> str:
    return NumberKey(event.value) if not event.style and _NUMBER.fullmatch(event.value) else str(event.value)


def _with_number_keys(value: Any, written: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_number_keys(value[key], written[key]) for key in written if key in value}
    return list(map(_with_number_keys, value, written)) if isinstance(value, list) else value


def mapping_in(document: yamlfile.Document) -> Json:
    value: Any = document.value
    if not isinstance(value, dict | None):
        raise InputError([Problem(document.name, "must be a mapping of keys to values, such as `replicas: 2`", 1)])
    return value or {}
