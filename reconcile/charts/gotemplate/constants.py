"""Go's constants: what one spells, and what it becomes where a type is wanted."""

import math
import re
from typing import Any

from reconcile.charts.gotemplate.types import ANY, DURATION, from_bytes, to_bytes

_ESCAPE = re.compile(r"""\\(?:([abfnrtv\\'"]|x[0-9a-fA-F]{2}|[0-3][0-7]{2})|(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}))?""")
_INTEGER_RANGES = {**dict.fromkeys(("int", DURATION), range(-(2**63), 2**63)), "uint32": range(2**32)}


def read_constant(spelling: str) -> str | int | float | complex:
    """Raises ValueError."""
    if spelling[0] == "`":
        return spelling[1:-1].replace("\r", "")
    if spelling[0] not in "\"'":
        return _number(spelling.lower())
    text = from_bytes(to_bytes(_ESCAPE.sub(_unescape, spelling[1:-1])))
    if spelling[0] == '"':
        return text
    if len(text) != 1:
        raise ValueError
    return to_bytes(text)[0] if len(to_bytes(text)) == 1 else ord(text)


def _unescape(escape: re.Match[str]) -> str:
    """A hexadecimal or octal escape is one byte, not one character."""
    if not escape.lastindex:
        raise ValueError
    character = escape[0].encode().decode("unicode_escape")
    return character if escape[2] else from_bytes(character.encode("latin-1"))


def _number(text: str) -> int | float | complex:
    if text.endswith("i"):
        return complex(text[:-1] + "j")
    if not re.search("p" if "0x" in text else "[.e]", text):
        return int(text, 8 if re.match("[-+]?0[0-9_]", text) else 0)
    number = float.fromhex(text.replace("_", "")) if "0x" in text else float(text)
    if math.isinf(number):
        raise ValueError
    return number


def convert_constant(value: Any, wanted: str) -> Any:
    if isinstance(value, str | bool):
        if wanted in (ANY, "string" if isinstance(value, str) else "bool"):
            return value
    elif wanted == ANY:
        if isinstance(value, int) and value not in _INTEGER_RANGES["int"]:
            raise TypeError("the number is too large")
        return value
    elif wanted == "float64" and not value.imag:
        return float(value.real)
    elif value == int(value.real) and int(value.real) in _INTEGER_RANGES.get(wanted, ()):
        return int(value.real)
    raise TypeError(f"{wanted} is wanted here")
