"""From plain data to YAML text."""

import io
import re
from collections.abc import Callable
from typing import Any

import yaml

from reconcile.yamlfile.scalars import Scalar, resolve

# Text that other readers take for a boolean, a merge, a date or a number in base 60.
_AMBIGUOUS = re.compile(r"(?i:y|n|yes|no|on|off)|<<|=|[0-9]{4}-[0-9].*|[-+]?[0-9][0-9_]*(?::[0-9._]+)+")
_ODD_LINE_BREAK = re.compile("[\t\r\x85\u2028\u2029]")


def dump(value: Any) -> str:
    """Block-style YAML with sorted keys, which `load` and Go read back to the same value."""
    stream = io.StringIO()
    emit = yaml.CDumper(stream, allow_unicode=True, width=-1).emit
    emit(yaml.StreamStartEvent())
    emit(yaml.DocumentStartEvent())
    _write(value, emit)
    emit(yaml.DocumentEndEvent())
    emit(yaml.StreamEndEvent())
    return stream.getvalue()


def _write(value: Any, emit: Callable[[yaml.Event], None]) -> None:
    if isinstance(value, dict):
        emit(yaml.MappingStartEvent(None, None, True, flow_style=False))
        for key in sorted(value):
            emit(_scalar_event(key))
            _write(value[key], emit)
        emit(yaml.MappingEndEvent())
    elif isinstance(value, list | tuple):
        emit(yaml.SequenceStartEvent(None, None, True, flow_style=False))
        for item in value:
            _write(item, emit)
        emit(yaml.SequenceEndEvent())
    else:
        emit(_scalar_event(value))


def _scalar_event(value: Scalar) -> yaml.ScalarEvent:
    style = None
    if isinstance(value, str):
        text = value
        if resolve(text) is not text or _AMBIGUOUS.fullmatch(text) or _ODD_LINE_BREAK.search(text):
            style = '"'
        elif "\n" in text:
            style = "|"
    elif isinstance(value, float):
        text = repr(value).replace("inf", ".inf").replace("nan", ".nan")
    elif isinstance(value, int | None):
        text = "null" if value is None else str(value).lower()
    else:
        raise TypeError(f"{type(value).__name__} has no YAML form")
    return yaml.ScalarEvent(None, None, (True, True), text, style=style)
