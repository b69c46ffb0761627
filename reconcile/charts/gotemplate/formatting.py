"""Prints values as Go's fmt package does."""

import math
import re
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from reconcile.charts.gotemplate.types import NilSlice, Struct, entries, is_integer, to_bytes, type_of

_INDEX = r"(?:\[([^]]*)\])?"
_DIRECTIVE = re.compile(rf"%([-+# 0]*){_INDEX}(\*|[0-9]+)?(?:(\.){_INDEX}(\*|[0-9]+)?)?{_INDEX}(.?)", re.DOTALL)
_ESCAPES = dict(zip("\a\b\f\n\r\t\v\\", "abfnrtv\\", strict=True))
_BASE_PREFIXES = {"b": "0b", "o": "0", "x": "0x", "X": "0X"}
_WIDEST = 10**6


@dataclass(frozen=True)
class _Format:
    verb: str = "v"
    flags: str = ""
    width: int = 0
    precision: int | None = None

    def pad(self, text: str) -> str:
        if "-" in self.flags:
            return text.ljust(self.width)
        return text.rjust(self.width, "0" if "0" in self.flags else " ")

    def pad_number(self, negative: bool, digits: str) -> str:
        sign = "-" if negative else "+" if "+" in self.flags else " " if " " in self.flags else ""
        if "0" in self.flags and "-" not in self.flags:
            digits = digits.rjust(self.width - len(sign), "0")
        return self.pad(sign + digits)

    def without(self, flag: str) -> "_Format":
        return replace(self, flags=self.flags.replace(flag, ""))


_DEFAULT = _Format()


def show(value: Any) -> str:
    """The value as `%v` prints it."""
    return value if isinstance(value, str) else _format(value, _DEFAULT)


def sprint(*values: Any) -> str:
    """Puts a space between two values if neither is a string."""
    spaced = [False, *(not isinstance(value, str) for value in values)]
    return "".join(" " * (spaced[index] and spaced[index + 1]) + show(value) for index, value in enumerate(values))


def sprintf(template: str, *values: Any) -> str:
    arguments = _Arguments(values)
    text = _DIRECTIVE.sub(arguments.expand, template)
    if arguments.reordered or not (unused := values[arguments.position :]):
        return text
    return f"{text}%!(EXTRA {', '.join(map(_with_type, unused))})"


def quote(text: str, mark: str = '"', ascii_only: bool = False) -> str:
    if text.isprintable() and not ascii_only:
        return mark + text.replace("\\", "\\\\").replace(mark, "\\" + mark) + mark
    return mark + "".join(_escape(character, mark, ascii_only) for character in text) + mark


def _escape(character: str, mark: str, ascii_only: bool) -> str:
    code = ord(character)
    if character == mark or character in _ESCAPES:
        return "\\" + _ESCAPES.get(character, mark)
    if character.isprintable() and (code < 0x80 or not ascii_only):
        return character
    if len(encoded := to_bytes(character)) == 1:
        return f"\\x{encoded.hex()}"
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


class _Arguments:
    """Hands one printf call's arguments to its directives."""

    def __init__(self, values: tuple[Any, ...]) -> None:
        self.values = values
        self.position = 0
        self.reordered = False
        self._found = True

    def expand(self, directive: re.Match[str]) -> str:
        flags, width_index, width_text, dot, precision_index, precision_text, index, verb = directive.groups()
        self._found = width_index is None or width_text == "*" or not (width_text or dot)
        width = self._size(width_index, width_text)
        precision = self._size(precision_index, precision_text)
        self._seek(index)
        faults = "%!(BADWIDTH)" * (width is None) + "%!(BADPREC)" * (precision is None or precision < 0)
        if not verb or verb == "%":
            return faults + (verb or "%!(NOVERB)")
        if not self._found or self.position >= len(self.values):
            return f"{faults}%!{verb}({'MISSING' if self._found else 'BADINDEX'})"
        if verb == "v":
            flags = flags.replace("+", "") + "F" * ("+" in flags)
        if not dot or precision is None or precision < 0:
            precision = None
        self.position += 1
        style = _Format(verb, flags + "-" * ((width or 0) < 0), abs(width or 0), precision)
        return faults + _format(self.values[self.position - 1], style)

    def _seek(self, index: str | None) -> None:
        if index is not None:
            self.reordered = True
            if index.isdecimal() and 0 < int(index) <= len(self.values):
                self.position = int(index) - 1
            else:
                self._found = False

    def _size(self, index: str | None, text: str | None) -> int | None:
        self._seek(index)
        size = int(text or 0) if text != "*" else next(iter(self.values[self.position :]), None)
        self.position += text == "*" and self.position < len(self.values)
        return size if size is not None and is_integer(size) and abs(size) <= _WIDEST else None


def _with_type(value: Any, style: _Format = _DEFAULT) -> str:
    return "<nil>" if value is None else f"{type_of(value)}={_format(value, replace(style.without('#'), verb='v'))}"


def _format(value: Any, style: _Format) -> str:
    verb = style.verb
    if type_of(value) == "bool":
        value = bool(value)
    if verb == "T":
        return style.pad(type_of(value)[: style.precision])
    if verb in "vsqxX" and (label := getattr(value, "content", None) or getattr(value, "label", None)):
        value = str(label)
    text = None
    if isinstance(value, str):
        text = _string(value, style)
    elif isinstance(value, bool):
        text = style.pad(str(value).lower()) if verb in "tv" else None
    elif isinstance(value, int):
        text = _integer(int(value), style)
    elif isinstance(value, float):
        text = _float(value, style)
    elif isinstance(value, complex):
        text = f"({_format(value.real, style)}{_format(value.imag, replace(style, flags=style.flags + '+'))}i)"
    elif value is not None:
        text = _collection(value, style)
    elif verb == "v":
        text = style.pad("<nil>")
    return f"%!{verb}({_with_type(value, style)})" if text is None else text


def _collection(value: Any, style: _Format) -> str:
    """The verb applies to each element."""
    source = style.verb == "v" and "#" in style.flags

    def element(item: Any) -> str:
        return _format(item, style) if item is not None else "interface {}(nil)" if source else "<nil>"

    if isinstance(value, Struct):
        named = source or "F" in style.flags
        ends, items = "{}", [f"{name}:" * named + element(item) for name, item in value.fields.items()]
    elif isinstance(value, dict):
        ends, items = "map[]", [f"{element(key)}:{element(item)}" for key, item in entries(value)]
    else:
        ends, items = "[]", [element(item) for item in value]
    if source:
        return type_of(value) + ("(nil)" if isinstance(value, NilSlice) else "{" + ", ".join(items) + "}")
    return ends[:-1] + " ".join(items) + ends[-1]


def _string(value: str, style: _Format) -> str | None:
    verb, flags = style.verb, style.flags
    if verb in "xX":
        prefix = "0x" * ("#" in flags)
        digits = to_bytes(value)[: style.precision].hex(" ").replace(" ", f" {prefix}" if " " in flags else "")
        text = digits and prefix + digits
        return style.pad(text.upper() if verb == "X" else text)
    text = value[: style.precision]
    if verb == "q" and "#" in flags and not re.search("[\0-\b\n-\x1f`\x7f\ufeff\udc80-\udcff]", text):
        return style.pad(f"`{text}`")
    if verb == "q" or (verb == "v" and "#" in flags):
        return style.pad(quote(text, ascii_only="+" in flags))
    return style.pad(text) if verb in "sv" else None


def _integer(value: int, style: _Format) -> str | None:
    verb, flags = style.verb, style.flags
    if verb in "cqU":
        valid = 0 <= value <= 0x10FFFF and not 0xD800 <= value <= 0xDFFF
        character = chr(value) if valid else "\N{REPLACEMENT CHARACTER}"
        if verb != "U":
            return style.pad(character if verb == "c" else quote(character, "'", "+" in flags))
        example = f" '{character}'" * ("#" in flags and valid and character.isprintable())
        return style.without("0").pad(f"U+{value % 2**64:0{max(style.precision or 0, 4)}X}{example}")
    if verb not in "vdboOxX":
        return None
    if style.precision == 0 and value == 0:
        return " " * style.width
    digits = format(abs(value), {"v": "d", "O": "o"}.get(verb, verb)).zfill(style.precision or 0)
    if style.precision is None and "0" in flags and "-" not in flags:
        digits = digits.zfill(style.width - (value < 0 or "+" in flags or " " in flags))
    if "#" in flags and not (verb in "oO" and digits.startswith("0")):
        digits = _BASE_PREFIXES.get(verb.replace("O", "o"), "") + digits
    return style.without("0").pad_number(value < 0, "0o" * (verb == "O") + digits)


def _float(value: float, style: _Format) -> str | None:
    verb, size = style.verb.lower(), abs(value)
    if style.verb not in "vbeEfFgGxX":
        return None
    if math.isnan(value):
        return style.without("0").pad_number(False, "NaN")
    if math.isinf(value):
        flags = style.flags.replace("0", "") + "+" * (" " not in style.flags)
        return replace(style, flags=flags).pad_number(value < 0, "Inf")
    if verb == "b":
        fraction, exponent = math.frexp(size)
        digits = f"{int(fraction * 2**53)}p{exponent - 53 if size else -1074:+}"
    elif verb == "x":
        mantissa, power = size.hex().split("p")
        digits = f"{mantissa.rstrip('0').rstrip('.')}p{int(power):+03}"
    elif verb in "vg" and style.precision is None:
        digits = _shortest(size)
    else:
        point = "#" * ("#" in style.flags and verb != "v")
        digits = format(size, f"{point}.{6 if style.precision is None else style.precision}{verb.replace('v', 'g')}")
    return style.pad_number(math.copysign(1, value) < 0, digits.upper() if style.verb.isupper() else digits)


def _shortest(size: float) -> str:
    number = Decimal(repr(size)).normalize()
    power = number.adjusted()
    return f"{number:f}" if -4 <= power < 6 else f"{number.scaleb(-power):f}e{power:+03}"
