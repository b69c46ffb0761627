"""Scalars that remember that they came from secret material, however a template passes them around."""

from collections.abc import Callable, Iterator
from typing import Any


class SecretText(str):
    secret = True


class SecretFloat(float):
    secret = True


class Integer(int):
    """An integer of another Go type than `int`, or a secret integer or boolean."""

    secret = False
    go_type = "int"
    label = ""
    """What it prints as, if its type has a name for it, as a month has."""

    def __str__(self) -> str:
        return self.label or str(int(self))


def integer(value: int, go_type: str, label: str = "") -> Integer:
    result = Integer(value)
    result.go_type, result.label = go_type, label
    return result


def is_secret(value: object) -> bool:
    return getattr(value, "secret", False)


def holds_secret(value: object) -> bool:
    return any(is_secret(part) for part in scalars(value))


def scalars(value: object) -> Iterator[Any]:
    """Every key and scalar at any depth, those in the fields of a template's structs too."""
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from scalars(item)
    else:
        yield value
        for field in getattr(value, "fields", {}).values():
            yield from scalars(field)


def rebuild(value: Any, scalar: Callable[[Any], Any], key: Callable[[Any], Any] = lambda key: key) -> Any:
    """A deep copy with every scalar and key passed through a function."""
    if isinstance(value, dict):
        return type(value)({key(name): rebuild(item, scalar, key) for name, item in value.items()})
    if isinstance(value, list):
        return type(value)([rebuild(item, scalar, key) for item in value])
    return scalar(value)


def mark(scalar: Any) -> Any:
    """The scalar as secret material. Null stays as it is."""
    if isinstance(scalar, str):
        return SecretText(scalar)
    if isinstance(scalar, float):
        return SecretFloat(scalar)
    if isinstance(scalar, int):
        marked = integer(scalar, "bool", str(scalar).lower()) if isinstance(scalar, bool) else Integer(scalar)
        vars(marked).update(getattr(scalar, "__dict__", {}), secret=True)
        return marked
    return scalar


def unmark(scalar: Any) -> Any:
    """The scalar as one of Python's own types."""
    if isinstance(scalar, Integer):
        return bool(scalar) if scalar.go_type == "bool" else int(scalar)
    if isinstance(scalar, str):
        return str(scalar)
    return float(scalar) if isinstance(scalar, SecretFloat) else scalar
