"""The value of a constant in a template, which like Go's depends on the type that is wanted of it."""

import re
from functools import lru_cache
from typing import Any

from gotpl.parse import nodes

from reconcile.charts.gotemplate.types import ANY, DURATION

Constant = nodes.BoolNode | nodes.StringNode | nodes.NumberNode | nodes.CharacterNode | nodes.ComplexNode
_INTEGER_RANGES = {**dict.fromkeys(("int", DURATION), range(-(2**63), 2**63)), "uint32": range(2**32)}


def constant(node: Constant, wanted: str) -> Any:
    value: Any
    if isinstance(node, nodes.StringNode | nodes.BoolNode):
        value = node.value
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
