"""Checks values against a chart's values.schema.json."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from referencing import Registry
from referencing.exceptions import Unresolvable

from reconcile.charts.gotemplate.patterns import matches
from reconcile.charts.job import OutOfTime, TemplateFile, explain
from reconcile.charts.secret_marks import holds_secret, rebuild, unmark
from reconcile.desired import Json
from reconcile.errors import InputError, Problem
from reconcile.yamlfile import format_path

_LONGEST_QUOTE = 200
# These name keys, never a value.
_ABOUT_KEYS = ("required", "additionalProperties", "unevaluatedProperties", "dependentRequired", "dependencies")


def check_values(schema: TemplateFile, values: Json) -> None:
    try:
        errors = _validator(schema.text).iter_errors(rebuild(values, unmark))
        problems = [_problem(schema.path, best_match([error]), values) for error in errors]
    except json.JSONDecodeError as error:
        problems = [Problem(schema.path, f"invalid JSON: {error.msg}", error.lineno)]
    except SchemaError as error:
        problems = [Problem(schema.path, f"not a valid schema: {error.message}", key=format_path(tuple(error.path)))]
    except Unresolvable as error:
        problems = [Problem(schema.path, f"$ref {error.ref!r} is not in this file, and nothing else is fetched")]
    except (OutOfTime, RecursionError, ValueError, TypeError, ArithmeticError, re.error) as error:
        problems = [Problem(schema.path, explain(error))]
    if problems:
        raise InputError(sorted(problems, key=str))


@lru_cache(maxsize=16)
def _validator(text: str) -> Validator:
    schema = json.loads(text)
    draft: Any = (
        validators.validator_for(schema, Draft202012Validator) if isinstance(schema, dict) else Draft202012Validator
    )
    draft.check_schema(schema, format_checker=None)
    if isinstance(schema, dict):
        # With it, a reference to the root would switch back to the draft's own `pattern`.
        schema.pop("$schema", None)
    return validators.extend(draft, {"pattern": _pattern})(schema, registry=Registry())  # type: ignore[no-any-return, no-untyped-call]


def _pattern(_validator: Validator, pattern: str, value: Any, _schema: Json) -> Iterator[ValidationError]:
    """Schemas are written for Go's regular expressions, which also never backtrack."""
    if isinstance(value, str) and not matches(pattern, value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _problem(file: str, error: ValidationError, values: Any) -> Problem:
    path = tuple(error.absolute_path)
    for step in path:
        values = values[step]
    message = error.message
    if error.validator not in _ABOUT_KEYS and (holds_secret(values) or len(message) > _LONGEST_QUOTE):
        message = f"does not meet {error.validator}: {json.dumps(error.validator_value)[:_LONGEST_QUOTE]}"
    return Problem(file, message, key=format_path(("values", *path)))
