"""A release's values: the chart's, with each values file laid over them."""

from collections.abc import Iterable
from typing import Any

from reconcile import yamlfile
from reconcile.charts.secret_marks import mark, rebuild
from reconcile.desired import Json
from reconcile.errors import InputError, Problem
from reconcile.files import File


def merge(lower: Json, upper: Json) -> Json:
    """Maps merge. Anything else replaces, null included."""
    merged = dict(lower)
    for key, value in upper.items():
        below = merged.get(key)
        merged[key] = merge(below, value) if isinstance(below, dict) and isinstance(value, dict) else value
    return merged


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
            values = merge(values, rebuild(layer, mark) if file.sensitive else layer)
    if problems:
        raise InputError(problems)
    return values


def mapping_in(document: yamlfile.Document) -> Json:
    value: Any = document.value
    if not isinstance(value, dict | None):
        raise InputError([Problem(document.name, "must be a mapping of keys to values, such as `replicas: 2`", 1)])
    return value or {}
