"""Durations as Go writes them, such as 90s or 1h30m."""

import re
from decimal import Decimal

SECOND = 10**9
_UNITS = {
    "ns": 1,
    "us": 10**3,
    "\N{MICRO SIGN}s": 10**3,
    "\N{GREEK SMALL LETTER MU}s": 10**3,
    "ms": 10**6,
    "s": SECOND,
    "m": 60 * SECOND,
    "h": 3600 * SECOND,
}
_TERM = rf"([0-9]{{1,20}}(?:\.[0-9]{{0,20}})?|\.[0-9]{{1,20}})({'|'.join(_UNITS)})"
_DURATION = re.compile(rf"[+-]?(?:0|(?:{_TERM})+)")


def parse_duration(text: str) -> int:
    """The duration in nanoseconds. The ValueError does not quote the text, which may be secret."""
    if not _DURATION.fullmatch(text):
        raise ValueError("must be a duration with a unit, such as 90s, 5m or 1h30m")
    total = sum(int(Decimal(number) * _UNITS[unit]) for number, unit in re.findall(_TERM, text))
    if total >= 2**63:
        raise ValueError("must be a duration of less than 292 years")
    return -total if text.startswith("-") else total


def format_duration(nanoseconds: int) -> str:
    if nanoseconds < 0:
        return "-" + format_duration(-nanoseconds)
    if 0 < nanoseconds < SECOND:
        unit = next(unit for unit in ("ms", "\N{MICRO SIGN}s", "ns") if nanoseconds >= _UNITS[unit])
        return f"{Decimal(nanoseconds) / _UNITS[unit]:f}{unit}"
    minutes, rest = divmod(nanoseconds, _UNITS["m"])
    hours, minutes = divmod(minutes, 60)
    larger = f"{hours}h{minutes}m" if hours else f"{minutes}m" if minutes else ""
    return f"{larger}{Decimal(rest) / SECOND:f}s"
