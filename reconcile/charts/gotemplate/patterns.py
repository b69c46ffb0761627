"""Sprig's regular expression functions, on RE2: it has Go's syntax and never backtracks."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import re2  # type: ignore[import-untyped]

from reconcile.charts.gotemplate.types import from_bytes, to_bytes

_REFERENCE = re.compile(r"\$(?:(\$)|(\w+)|\{(\w+)\})")
_OPTIONS = re2.Options()
_OPTIONS.log_errors = False


def _compile(pattern: str) -> Any:
    try:
        return re2.compile(to_bytes(pattern), _OPTIONS)
    except re2.error as error:
        raise ValueError(f"invalid regular expression: {from_bytes(error.args[0])}") from None


def _matches(pattern: str, data: bytes) -> Iterator[Any]:
    """Unlike Python, Go passes over an empty match that touches the match before it."""
    compiled, position, last_end = _compile(pattern), 0, -1
    while position <= len(data) and (match := compiled.search(data, position)):
        start, end = match.span()
        if start < end or start != last_end:
            yield match
        last_end = end
        position = end if start < end else end + max(1, len(to_bytes(from_bytes(data[end : end + 4])[:1])))


def matches(pattern: str, text: str) -> bool:
    return _compile(pattern).search(to_bytes(text)) is not None


def find(pattern: str, text: str) -> str:
    return (find_all(pattern, text, 1) or [""])[0]


def find_all(pattern: str, text: str, most: int) -> list[str] | None:
    _compile(pattern)
    found = islice(_matches(pattern, to_bytes(text)), most if most >= 0 else None)
    return [from_bytes(match[0]) for match in found] or None


def split(pattern: str, text: str, most: int) -> list[str] | None:
    _compile(pattern)
    if most == 0 or not text:
        return None if most == 0 else [""] * bool(pattern)
    data, parts, rest, last_start = to_bytes(text), list[bytes](), 0, 0
    for match in islice(_matches(pattern, data), most if most > 0 else None):
        if len(parts) == most - 1:
            break
        if match.end():
            parts.append(data[rest : match.start()])
        last_start, rest = match.span()
    return [from_bytes(part) for part in parts + [data[rest:]] * (last_start != len(data))]


def replace_literally(pattern: str, text: str, replacement: str) -> str:
    return _replace(pattern, text, lambda _: replacement)


def replace(pattern: str, text: str, replacement: str) -> str:
    def expand(match: Any) -> str:
        return _REFERENCE.sub(lambda found: found[1] or _group(match, found[2] or found[3]), replacement)

    return _replace(pattern, text, expand)


def _group(match: Any, name: str) -> str:
    try:
        return from_bytes(match[int(name) if re.fullmatch("0|[1-9][0-9]*", name) else to_bytes(name)] or b"")
    except IndexError:
        return ""


def _replace(pattern: str, text: str, replacement: Callable[[Any], str]) -> str:
    data, result, rest = to_bytes(text), bytearray(), 0
    for match in _matches(pattern, data):
        result += data[rest : match.start()] + to_bytes(replacement(match))
        rest = match.end()
    return from_bytes(bytes(result + data[rest:]))
