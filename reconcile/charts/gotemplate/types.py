"""Go's types, on Python's values."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from gotpl.funcs.sprig._values import NilSlice as NilSlice

from reconcile.charts.secret_marks import mark, rebuild
from reconcile.charts.values import NumberKey

ANY = "interface {}"
LIST = "[]interface {}"
MAP = "map[string]interface {}"
TIME = "time.Time"
DURATION = "time.Duration"
VERSION = "*semver.Version"
CERTIFICATE = "sprig.certificate"

MISSING: Any = object()
"""What a key that does not exist gives. None is a key that holds null, which Go treats more strictly."""


class NilMap(dict[str, Any]):
    """What a missing value becomes where a function wants a map."""


class TextMap(dict[str, Any]):
    go_type = "map[string]string"


class TextList(list[Any]):
    go_type = "[]string"


class NilTextList(TextList, NilSlice):
    pass


class IntegerList(list[Any]):
    go_type = "[]int"


class ListOfLists(list[Any]):
    go_type = "[][]interface {}"


@dataclass(frozen=True)
class Struct:
    """Either exported fields, or an opaque `content` that only its type's methods look into."""

    go_type: str
    fields: dict[str, Any] = field(default_factory=dict)
    content: Any = None
    secret: bool = False


@dataclass(frozen=True)
class Function:
    call: Callable[..., Any]
    parameters: tuple[str, ...] = ()
    rest: str = ""
    """The type of any further arguments."""


_PLAIN_TYPES = ((bool, "bool"), (str, "string"), (int, "int"), (float, "float64"), (dict, MAP), (list, LIST))
_KINDS = {"time.Month": "int", "time.Weekday": "int", DURATION: "int64"}


def type_of(value: Any) -> str:
    if own := getattr(value, "go_type", ""):
        return own
    for python_type, name in _PLAIN_TYPES:
        if isinstance(value, python_type):
            return name
    return "complex128" if isinstance(value, complex) else "<nil>"


def kind_of(value: Any) -> str:
    name = type_of(value)
    if isinstance(value, Struct):
        return "ptr" if name.startswith("*") else "struct"
    if isinstance(value, dict | list):
        return "map" if isinstance(value, dict) else "slice"
    return "invalid" if value is None else _KINDS.get(name, name)


def is_integer(value: object) -> bool:
    return isinstance(value, int) and type_of(value) != "bool"


def deep_equal(left: Any, right: Any) -> bool:
    if type_of(left) != type_of(right) or isinstance(left, NilSlice) != isinstance(right, NilSlice):
        return False
    if isinstance(left, dict):
        return left.keys() == right.keys() and all(deep_equal(left[key], right[key]) for key in left)
    if isinstance(left, list):
        return len(left) == len(right) and all(map(deep_equal, left, right))
    return bool(
        left.content == right.content and left.fields == right.fields if isinstance(left, Struct) else left == right
    )


def entries(mapping: dict[str, Any]) -> list[tuple[Any, Any]]:
    """The keys as Go types them, in the order in which it visits them, each with its value."""
    typed = [(int(key) if isinstance(key, NumberKey) else key, value) for key, value in mapping.items()]
    return sorted(typed, key=lambda entry: (isinstance(entry[0], str), entry[0]))


def make_secret(value: Any) -> Any:
    return rebuild(value, lambda part: replace(part, secret=True) if isinstance(part, Struct) else mark(part), mark)


def to_bytes(text: str) -> bytes:
    """Go's strings are bytes, and may stop in the middle of a character or hold binary data."""
    return text.encode(errors="surrogateescape")


def from_bytes(data: bytes) -> str:
    return data.decode(errors="surrogateescape")
