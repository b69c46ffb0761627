"""Reading what configures a part: a switch, or a YAML file that a variable names."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from reconcile import yamlfile
from reconcile.errors import InputError, ReconcileError
from reconcile.yamlfile import read_flag

_MESSAGES = {
    "missing": "is required",
    "string_type": "must be text; put it in quotes",
    "tuple_type": "must be a list, such as [first, second]",
    "model_type": "must be a mapping of keys to values",
    "path_not_file": "names no file; mount it there, or correct the path",
}


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, defer_build=True, extra="forbid", hide_input_in_errors=True, str_strip_whitespace=True
    )


Whole = TypeVar("Whole", bound=Section)


def read_switch(variable: str, environment: Mapping[str, str]) -> bool | None:
    """None if it is not set."""
    if variable not in environment:
        return None
    text = environment[variable].strip()
    if (switch := {"1": True, "0": False}.get(text, read_flag(text))) is None:
        raise ReconcileError(f"{variable} must be true or false")
    return switch


def read_bytes(variable: str, environment: Mapping[str, str]) -> bytes:
    try:
        return Path(environment[variable]).read_bytes()
    except OSError as error:
        raise ReconcileError(f"{variable}: cannot read {environment[variable]}: {error.strerror}") from None


def read_file(variable: str, environment: Mapping[str, str], model: type[Whole]) -> Whole:
    """Raises ReconcileError with all of the file's faults, and quotes none of its values."""
    document = yamlfile.load(read_bytes(variable, environment), environment[variable])
    try:
        return model.model_validate(document.value or {})
    except ValidationError as error:
        raise InputError(document.problem(*_fault(model, detail)) for detail in error.errors()) from None


def refuse_repeats(what: str, values: Iterable[str]) -> None:
    """For a validator."""
    seen = set()
    for value in values:
        if value in seen:
            raise ValueError(f"has the {what} {value} twice; keep one")
        seen.add(value)


def _fault(model: Any, detail: ErrorDetails) -> tuple[yamlfile.KeyPath, str]:
    path = detail["loc"]
    if detail["type"] != "extra_forbidden":
        message = detail["msg"].removeprefix("Value error, ").replace("Input should be", "must be")
        return path, _MESSAGES.get(detail["type"], message)
    # A missing space after the colon makes a URL, with any credential in it, part of its key.
    key = str(path[-1]).partition(":")[0]
    for step in (step for step in path[:-1] if isinstance(step, str)):
        model = get_args(model.model_fields[step].annotation)[0]
    return (*path[:-1], key), yamlfile.unknown_key(
        key, (field.alias or name for name, field in model.model_fields.items())
    )
