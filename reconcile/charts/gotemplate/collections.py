"""Sprig's functions on lists and maps, where they depend on Go's types or on which value is which."""

from dataclasses import replace
from typing import Any

from reconcile.charts.gotemplate.formatting import show
from reconcile.charts.gotemplate.types import MAP, NilMap, NilSlice, Struct, TextList, deep_equal, type_of
from reconcile.charts.secret_marks import holds_secret, mark, rebuild


def items(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise TypeError(f"needs a list, but got {type_of(value)}")
    return value


def has(needle: Any, haystack: Any) -> bool:
    return haystack is not None and any(deep_equal(needle, item) for item in items(haystack))


def unique(value: Any) -> list[Any]:
    result: list[Any] = []
    lookalikes: dict[tuple[str, str], list[Any]] = {}
    for item in items(value):
        seen = lookalikes.setdefault((type_of(item), show(item)), [])
        if not has(item, seen):
            seen.append(item)
            result.append(item)
    return result


def without(value: Any, *unwanted: Any) -> list[Any]:
    return [item for item in items(value) if not has(item, list(unwanted))]


def part(value: Any, *bounds: int) -> list[Any] | None:
    if not items(value):
        return None
    start, end = (*bounds, *(0, len(value))[len(bounds) :])[:2]
    if not 0 <= start <= end <= len(value):
        raise IndexError("the bounds are out of range")
    return type(value)(value[start:end])  # type: ignore[no-any-return]


def texts(value: Any) -> TextList:
    listed = value if isinstance(value, list) else [value]
    return TextList(_text(item) for item in listed if item is not None)


def make_map(*values: Any) -> dict[str, Any]:
    return {_text(key): value for key, value in zip(values[::2], (*values[1::2], ""), strict=False)}


def _text(value: Any) -> Any:
    return mark(show(value)) if holds_secret(value) else show(value)


def put(target: dict[str, Any], key: str, value: Any) -> dict[str, Any]:
    if isinstance(target, NilMap):
        raise TypeError("cannot set a key in a map that does not exist")
    target[key] = value
    return target


def dig(*arguments: Any) -> Any:
    if len(arguments) < 3 or not all(isinstance(key, str) for key in arguments[:-2]):
        raise TypeError("needs one or more string keys, a default and a map")
    *keys, default, value = arguments
    for key in keys:
        if type_of(value) != MAP:
            raise TypeError(f"needs a map, but got {type_of(value)}")
        if key not in value:
            return default
        value = value[key]
    return value


def deep_copy(value: Any) -> Any:
    if value is None:
        raise TypeError("cannot copy a value that is not set")
    return rebuild(
        value, lambda part: replace(part, fields=deep_copy(part.fields)) if isinstance(part, Struct) else part
    )


def merge(target: dict[str, Any], *sources: dict[str, Any], overwrite: bool) -> dict[str, Any]:
    """Changes the target, and shares the sources' nested maps with it, as charts have come to rely on."""
    target = {} if isinstance(target, NilMap) else target
    for source in sources:
        for key, new in list(source.items()):
            old = target.get(key)
            if isinstance(old, dict) and isinstance(new, dict):
                merge(old, new, overwrite=overwrite)
                if old:
                    continue
            if overwrite or (new is not None and not old):
                target[key] = new
    return target


def concatenate(*lists: Any) -> list[Any]:
    return [item for value in lists for item in items(value)] or NilSlice()
