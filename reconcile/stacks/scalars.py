"""The small syntaxes inside a stack file's values. No ValueError here quotes the text, which may be secret."""

import math
import re
from array import array
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction

from reconcile.desired import Json
from reconcile.durations import SECOND
from reconcile.yamlfile import read_flag

PROPAGATIONS = ("private", "rprivate", "shared", "rshared", "slave", "rslave")
PROTOCOLS = ("tcp", "udp", "sctp")
HIGHEST_PORT = 65535
WINDOWS_PATH = re.compile(r"[A-Za-z]:[\\/]|\\\\")

_NUMBER = r"[-+]?(?:[0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30})(?:[eE][-+]?[0-9]{1,2})?"
_SIZE = re.compile(rf"({_NUMBER}) ?(?:([kmgtp])(?:i?b)?|b)?", re.IGNORECASE | re.ASCII)
_SIZE_UNITS = {unit: 1024**power for power, unit in enumerate(("", "K", "M", "G", "T", "P"))}
_RANGE = r"([0-9]{1,9})(?:-([0-9]{1,9}))?"
_PORT = re.compile(rf"(?:(?:(.*):)?(?:{_RANGE})?:)?{_RANGE}(?:/([A-Za-z]*))?")
_MOUNT_FIELD = r"((?:[^\W\d_]:)?+[^:]*+)"
_MOUNT = re.compile(rf"{_MOUNT_FIELD}(?::{_MOUNT_FIELD})?(?::{_MOUNT_FIELD})?")
_QUOTED = r"""'([^']*+)'|"((?:[^"\\]|\\.)*+)"|\\(.)"""
_WORD = re.compile(rf"""#[^\n]*|(?P<word>(?:[^ \t\r\n'"\\]|{_QUOTED})++)|(?P<unfinished>['"\\])""", re.DOTALL)


def go_text(value: object) -> str:
    """A number or boolean as Go prints it, which is how the Docker CLI puts it in a label or variable."""
    if not isinstance(value, float):
        return str(value).lower() if isinstance(value, bool) else str(value)
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "+Inf" if value > 0 else "-Inf"
    number = Decimal(repr(value)).normalize()
    exponent = number.adjusted()
    return f"{number:f}" if -4 <= exponent < 6 else f"{number.scaleb(-exponent):f}e{exponent:+03}"


def parse_boolean(text: str) -> bool:
    if (value := read_flag(text)) is None:
        raise ValueError("must be true or false")
    return value


def whole_number(lowest: int = 0, highest: int = 2**63 - 1) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(_NUMBER, text.strip()) or (number := Fraction(text)).denominator != 1:
            raise ValueError("must be a whole number")
        if not lowest <= number <= highest:
            raise ValueError(f"must be at least {lowest}" if number < lowest else f"must be at most {highest}")
        return int(number)

    return parse


def parse_ratio(text: str) -> float:
    """Rounded to the 32 bits in which the Engine keeps it, so that it reads back the same."""
    if not re.fullmatch(_NUMBER, text.strip()):
        raise ValueError("must be a number")
    stored = array("f", [float(text)])
    roundings = (float(f"{stored[0]:.{digits}g}") for digits in range(1, 10))
    return next(rounded for rounded in roundings if array("f", [rounded]) == stored)


def parse_size(text: str) -> int:
    match = _SIZE.fullmatch(text.strip())
    size = int(float(match[1]) * _SIZE_UNITS[(match[2] or "").upper()]) if match else -1
    if not 0 <= size < 2**63:
        raise ValueError("must be a size such as 512M or 1.5G")
    return size


def format_size(size: int) -> str:
    return next(f"{size // factor}{unit}" for unit, factor in reversed(_SIZE_UNITS.items()) if size % factor == 0)


def parse_cpus(text: str) -> int | None:
    """Billionths of a CPU."""
    if not text:
        return None
    if not re.fullmatch(rf"{_NUMBER}|[0-9]{{1,9}}/[1-9][0-9]{{0,9}}", text.strip()):
        raise ValueError("must be a number of CPUs, such as 0.5")
    billionths = Fraction(text) * SECOND
    if billionths.denominator != 1 or not 0 <= billionths < 2**63:
        raise ValueError("must be a positive number of CPUs with at most nine decimals")
    return int(billionths)


def format_cpus(billionths: int) -> str:
    return f"{Decimal(billionths) / SECOND:f}"


def split_command(text: str) -> list[str]:
    """Not `shlex`: for the Docker CLI, a backslash in double quotes escapes any character, and # only starts a word."""
    words = []
    for match in _WORD.finditer(text):
        if match["unfinished"]:
            raise ValueError("has an unclosed quote or ends in a backslash; close it, or write the command as a list")
        if match["word"]:
            words.append(re.sub(_QUOTED, _unquote, match["word"], flags=re.DOTALL))
    return words


def _unquote(match: re.Match[str]) -> str:
    return match[1] or match[3] or re.sub(r"\\(.)", r"\1", match[2] or "", flags=re.DOTALL)


def expand_ports(text: str) -> list[Json]:
    """The long forms of [[address:]published:]target[/protocol], where either port may be a range."""
    match = _PORT.fullmatch(text.strip())
    if not match:
        raise ValueError("must be a port such as 8080:80, 53:53/udp or 8000-8010:8000-8010")
    targets, published = _port_range(match[4], match[5]), _port_range(match[2] or "0", match[3])
    if len(targets) == 1:
        pairs = [(targets[0], port) for port in published]
    elif not match[2]:
        pairs = [(target, 0) for target in targets]
    elif len(targets) == len(published):
        pairs = list(zip(targets, published, strict=True))
    else:
        raise ValueError("must have as many published ports as target ports")
    common = {"protocol": match[6] or "tcp", "mode": "ingress", "host_ip": match[1] or None}
    # The Docker CLI orders a range by the text of its target ports.
    pairs.sort(key=lambda pair: str(pair[0]))
    return [{"target": target, "published": port or None, **common} for target, port in pairs]


def _port_range(first: str, last: str | None) -> range:
    if not int(first) <= int(last or first) <= HIGHEST_PORT:
        raise ValueError(f"must have ports up to {HIGHEST_PORT}, with the lower end of a range first")
    return range(int(first), int(last or first) + 1)


def expand_mount(text: str) -> list[Json]:
    """The long form of [source:]target[:options], where a single letter before a colon is a Windows drive."""
    match = _MOUNT.fullmatch(text)
    if not match or "" in match.groups():
        raise ValueError("must be source:target or source:target:options, with no empty part")
    source, target, options = match.groups()
    if target is None:
        return [{"type": "volume", "target": source}]
    is_path = source.startswith((".", "/", "~", "\\\\")) or source[1:2] == ":"
    mount: Json = {"type": "bind" if is_path else "volume", "source": source, "target": target}
    for option in (options or "").split(","):
        option = option.strip()
        if option in ("ro", "rw"):
            mount["read_only"] = option == "ro" or None
        elif option == "nocopy":
            mount["volume"] = {"nocopy": True}
        elif option in PROPAGATIONS:
            mount["bind"] = {"propagation": option}
    return [mount]


def parse_host(text: str) -> str:
    """An extra host as host:address, or without a colon if it has no address."""
    host, colon, address = text.replace("=", ":", 1).partition(":")
    bracketed = len(address) > 2 and address[0] + address[-1] == "[]"
    return host + colon + (address[1:-1] if bracketed else address)
