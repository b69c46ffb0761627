"""`toJson` and `toYaml`, byte for byte as Go's encoding/json and yaml.v3 write them."""

import json
import math
import re
from decimal import Decimal
from functools import cmp_to_key
from itertools import takewhile
from typing import Any

from reconcile.charts.gotemplate.formatting import show
from reconcile.charts.gotemplate.types import TIME, NilSlice, Struct, from_bytes, to_bytes
from reconcile.charts.secret_marks import unmark
from reconcile.charts.values import NumberKey
from reconcile.yamlfile import load

_BREAK = "\r\n\x85\u2028\u2029"
_UNPRINTABLE = "[^\t\n\x20-\x7e\xa0-\ud7ff\ue000-\ufefe\uff00-\ufffd]"
_NEEDS_ESCAPES = re.compile(f"{_UNPRINTABLE}|[\u2028\u2029]| \n")
_NOT_PLAIN = re.compile(rf"""^(?:[ #,\[\]{{}}&*!|>'"%@`]|[-?](?: |\Z)|---|\.\.\.)|:(?: |\Z)| #| \Z|[{_BREAK}]""")
_MAY_BE_TYPED = re.compile(r"[-+]?[.0-9_][-+.0-9A-Za-z_]*")
_READS_AS_ANOTHER_TYPE = re.compile(
    r"|~|[yYnN]|[nN]ull|NULL|[tT]rue|TRUE|[fF]alse|FALSE|[yY]es|YES|[nN]o|NO|[oO]n|ON|[oO]ff|OFF"
    r"|[-+]?[0-9][0-9_]*(?::[0-5]?[0-9])+(?:\.[0-9_]*)?"
    r"|[0-9]{4}-(?:0?[1-9]|1[0-2])-(?:0?[1-9]|[12][0-9]|3[01])"
    r"(?:(?: +|[Tt](?=.*(?:Z|[-+][0-9:]{5})\Z))[0-9]{1,2}(?::[0-9]{1,2}){2}(?:\.[0-9]+)?(?:Z|[-+][0-9]{2}:[0-9]{2})?)?"
)
_YAML_ESCAPES = dict(zip('\0\a\b\t\n\v\f\r\x1b"\\\x85\u2028\u2029', '0abtnvfre"\\NLP', strict=True))
_LONGEST_SIMPLE_KEY = 128


def to_json(value: Any, *, indent: str = "", escape_html: bool = True) -> str:
    special = "[\u2028\u2029\udc80-\udcff" + "<>&" * escape_html + "]"
    text = _json(value, "\n" if indent else "", indent)
    return re.sub(special, lambda found: "\\ufffd" if found[0] > "\ud800" else f"\\u{ord(found[0]):04x}", text)


def _json(value: Any, margin: str, indent: str) -> str:
    if isinstance(value, Struct) and not value.fields:
        value = _text_form(value)
    inner = margin + indent
    if isinstance(value, dict | Struct):
        entries = value.fields.items() if isinstance(value, Struct) else sorted(value.items())
        colon = ": " if indent else ":"
        ends, items = "{}", [_json(key, "", "") + colon + _json(item, inner, indent) for key, item in entries]
    elif isinstance(value, list) and not isinstance(value, NilSlice):
        ends, items = "[]", [_json(item, inner, indent) for item in value]
    elif isinstance(value, float):
        return _json_number(value)
    else:
        return json.dumps(None if isinstance(value, NilSlice) else unmark(value), ensure_ascii=False)
    return ends[0] + inner + f",{inner}".join(items) + margin + ends[1] if items else ends


def _json_number(value: float) -> str:
    if not math.isfinite(value):
        raise ValueError("JSON has no infinity or NaN")
    number = Decimal(repr(value)).normalize()
    return f"{number:f}" if -7 < number.adjusted() < 21 else f"{number:e}"


def _text_form(value: Struct) -> str:
    return str(value.content.format("2006-01-02T15:04:05.999999999Z07:00") if value.go_type == TIME else value.content)


def to_yaml(value: Any) -> str:
    return _yaml(value, "").rstrip("\n")


def _yaml(value: Any, margin: str) -> str:
    """The value as it follows a dash or a colon, with its further lines behind the margin."""
    inner = margin + "  "
    if isinstance(value, Struct) and value.fields:
        lines = [_entry(name.lower(), item, margin) for name, item in value.fields.items()]
    elif isinstance(value, dict) and value:
        lines = [_entry(key, value[key], margin) for key in sorted(value, key=cmp_to_key(_natural_order))]
    elif isinstance(value, list) and value:
        lines = ["- " + _yaml(item, inner) for item in value]
    else:
        return _scalar(value, margin or inner)
    return f"\n{margin}".join(lines)


def _entry(key: str, value: Any, margin: str) -> str:
    inner = margin + "  "
    name, text = key if isinstance(key, NumberKey) else _yaml(key, inner), _yaml(value, inner)
    if len(to_bytes(key)) > _LONGEST_SIMPLE_KEY or re.search(f"[{_BREAK}]", key):
        return f"? {name}\n{margin}: {text}"
    nested = value.fields if isinstance(value, Struct) else isinstance(value, dict | list) and value
    return f"{name}:\n{inner}{text}" if nested else f"{name}: {text}"


def _natural_order(left: str, right: str) -> int:
    """Runs of digits compare as numbers, and other signs come before letters except straight after a digit."""
    if isinstance(left, NumberKey) != isinstance(right, NumberKey):
        return -1 if isinstance(left, NumberKey) else 1
    shared = "".join(ours for ours, _ in takewhile(lambda pair: pair[0] == pair[1], zip(left, right, strict=False)))
    if shared in (left, right):
        return len(left) - len(right)
    number = shared[len(shared.rstrip("0123456789")) :]

    def rank(key: str) -> tuple[int, int, int, str]:
        rest = key[len(shared) :]
        if rest[0].isalpha():
            return -1 if number else 1, 0, 0, rest[0]
        digits = rest[: len(rest) - len(rest.lstrip("0123456789"))]
        return 0, int(number + digits or "0"), len(digits), rest[0]

    return -1 if rank(left) < rank(right) else 1


def _scalar(value: Any, margin: str) -> str:
    if isinstance(value, str):
        return _string(from_bytes(to_bytes(value)), margin)
    if isinstance(value, dict | list):
        return "{}" if isinstance(value, dict) else "[]"
    if isinstance(value, Struct):
        return _text_form(value)
    text = show(value)
    return {"<nil>": "null", "+Inf": ".inf", "-Inf": "-.inf", "NaN": ".nan"}.get(text, text)


def _string(text: str, margin: str) -> str:
    if "\n" in text:
        plain_lines = not _NEEDS_ESCAPES.search(text) and not text.endswith(" ")
        return _literal(text, margin) if plain_lines else _double_quoted(text)
    if "\t" in text or _NEEDS_ESCAPES.search(text) or _READS_AS_ANOTHER_TYPE.fullmatch(text) or _is_number(text):
        return _double_quoted(text)
    return "'" + text.replace("'", "''") + "'" if _NOT_PLAIN.search(text) else text


def _is_number(text: str) -> bool:
    return bool(_MAY_BE_TYPED.fullmatch(text)) and isinstance(load(f"k: {text}".encode(), "").value["k"], int | float)


def _literal(text: str, margin: str) -> str:
    ending = "-" if not text.endswith("\n") else "+" if text == "\n" or text.endswith("\n\n") else ""
    lines = text.removeprefix("\n").removesuffix("\n").split("\n") if text != "\n" else []
    return "\n".join(["|" + "2" * (text[0] in " \n") + ending, *(line and margin + line for line in lines)])


def _double_quoted(text: str) -> str:
    def escape(found: re.Match[str]) -> str:
        code = ord(found[0])
        numeric = f"x{code:02X}" if code <= 0xFF else f"u{code:04X}" if code <= 0xFFFF else f"U{code:08X}"
        return "\\" + _YAML_ESCAPES.get(found[0], numeric)

    return '"' + re.sub(f'{_UNPRINTABLE}|[\t"\\\\{_BREAK}]', escape, text) + '"'
