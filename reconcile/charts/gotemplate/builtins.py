"""The functions that Go's template language has without Sprig. `and` and `or` are the evaluator's."""

import operator
from collections.abc import Callable
from typing import Any
from urllib.parse import quote_plus

from reconcile.charts.gotemplate.formatting import show, sprint, sprintf
from reconcile.charts.gotemplate.types import ANY, Function, TextMap, is_integer, kind_of, to_bytes, type_of
from reconcile.charts.secret_marks import integer, is_secret, mark
from reconcile.charts.values import NumberKey

NO_VALUE = "<no value>"
_HTML = str.maketrans({"\0": "\ufffd", '"': "&#34;", "'": "&#39;", "&": "&amp;", "<": "&lt;", ">": "&gt;"})


def _comparison_kind(value: Any) -> str:
    return "int" if is_integer(value) else kind_of(value)


def _mismatch(left: Any, right: Any) -> TypeError:
    return TypeError(f"cannot compare {type_of(left)} with {type_of(right)}")


def _same(left: Any, right: Any) -> bool:
    if left is None or right is None:
        return left is right
    if _comparison_kind(left) != _comparison_kind(right) or isinstance(left, dict | list):
        raise _mismatch(left, right)
    return left is right if kind_of(left) == "ptr" else bool(left == right)


def _less(left: Any, right: Any) -> bool:
    kind = _comparison_kind(left)
    if kind != _comparison_kind(right) or kind not in ("int", "float64", "string"):
        raise _mismatch(left, right)
    return bool(left < right)


def _at_most(left: Any, right: Any) -> bool:
    return _less(left, right) or _same(left, right)


def _length(value: Any) -> Any:
    if not isinstance(value, str | list | dict):
        raise TypeError(f"{type_of(value)} has no length")
    length = len(to_bytes(value) if isinstance(value, str) else value)
    return mark(length) if is_secret(value) else length


def _index(value: Any, *keys: Any) -> Any:
    if value is None:
        raise TypeError("cannot index a value that is not set")
    for key in keys:
        if isinstance(value, dict) and isinstance(key, str):
            value = value.get(key, "" if isinstance(value, TextMap) else None)
        elif isinstance(value, dict) and is_integer(key) and any(isinstance(each, NumberKey) for each in value):
            value = value.get(str(key))
        elif isinstance(value, str | list) and is_integer(key):
            if not 0 <= key < _length(value):
                raise IndexError("the index is out of range")
            if isinstance(value, list):
                value = value[key]
            else:
                byte = integer(to_bytes(value)[key], "uint8")
                value = mark(byte) if is_secret(value) else byte
        else:
            raise TypeError(f"cannot index {type_of(value)} with {type_of(key)}")
    return value


def _call(function: Any, *_: Any) -> None:
    raise TypeError(f"{type_of(function)} is not a function")


def _javascript(text: str) -> str:
    return "".join(
        "\\" + c if c in "\\'\"" else c if c == "\x7f" or (c.isprintable() and c not in "<>&=") else f"\\u{ord(c):04X}"
        for c in text
    )


def _escaper(escape: Callable[[str], str]) -> Function:
    return Function(lambda *values: escape(sprint(*(NO_VALUE if v is None else v for v in values))), rest=ANY)


BUILTINS = {
    "call": Function(_call, (ANY,), ANY),
    "eq": Function(lambda left, *others: any(_same(left, right) for right in others), (ANY, ANY), ANY),
    "ne": Function(lambda left, right: not _same(left, right), (ANY, ANY)),
    "lt": Function(_less, (ANY, ANY)),
    "le": Function(_at_most, (ANY, ANY)),
    "gt": Function(lambda left, right: not _at_most(left, right), (ANY, ANY)),
    "ge": Function(lambda left, right: not _less(left, right), (ANY, ANY)),
    "not": Function(operator.not_, (ANY,)),
    "len": Function(_length, (ANY,)),
    "index": Function(_index, (ANY,), ANY),
    "print": Function(sprint, rest=ANY),
    "println": Function(lambda *values: " ".join(map(show, values)) + "\n", rest=ANY),
    "printf": Function(sprintf, ("string",), ANY),
    "html": _escaper(lambda text: text.translate(_HTML)),
    "js": _escaper(_javascript),
    "urlquery": _escaper(lambda text: quote_plus(to_bytes(text))),
}
