"""The value of a constant in a template, which like Go's depends on the type that is wanted of it."""

import re
from functools import lru_cache
from typing import Any

from gotpl.parse import nodes

from reconcile.charts.gotemplate.types import ANY, DURATION, from_bytes, to_bytes

Constant = nodes.BoolNode | nodes.StringNode | nodes.NumberNode | nodes.CharacterNode | nodes.ComplexNode
_ESCAPE = re.compile(r"\\(?:x..|[0-7]{3}|u.{4}|U.{8}|.)")
_INTEGER_RANGES = {**dict.fromkeys(("int", DURATION), range(-(2**63), 2**63)), "uint32": range(2**32)}


def constant(node: Constant, wanted: str) -> Any:
    value: Any
    if isinstance(node, nodes.StringNode | nodes.BoolNode):
        value = _text(node) if isinstance(node, nodes.StringNode) else node.value
        if wanted in (ANY, "string" if isinstance(value, str) else "bool"):
            return value
    else:
        value = ord(node.value) if isinstance(node, nodes.CharacterNode) else _number(node.text)
        if wanted == ANY and (not isinstance(value, int) or value in _INTEGER_RANGES["int"]):
            return value
        if wanted == "float64" and not isinstance(value, complex):
            return float(value)
        if wanted in _INTEGER_RANGES and value == int(value.real) and int(value) in _INTEGER_RANGES[wanted]:
            return int(value)
    raise TypeError("the number is too large" if wanted == ANY else f"{wanted} is wanted here")


def _text(node: nodes.StringNode) -> str:
    """In Go, a hexadecimal or octal escape is one byte and not one character."""
    if node.value.isascii() or node.quoted.startswith("`"):
        return node.value
    return from_bytes(to_bytes(_ESCAPE.sub(_unescape, node.quoted[1:-1])))


def _unescape(escape: re.Match[str]) -> str:
    character = escape[0].encode().decode("unicode_escape")
    return character if escape[0][1] in "uU" else from_bytes(character.encode("latin-1"))


@lru_cache(maxsize=1024)
def _number(text: str) -> int | float | complex:
    text = text.replace("_", "").lower()
    if text.endswith("i"):
        return complex(text[:-1] + "j")
    if "0x" in text:
        return float.fromhex(text) if "p" in text else int(text, 16)
    if "." in text or "e" in text:
        return float(text)
    return int(text, 8 if re.match("[-+]?0[0-9]", text) else 0)
