"""Times, durations and versions in a template: Sprig's functions on them, and their methods."""

from collections.abc import Callable
from contextlib import suppress
from operator import attrgetter
from typing import Any

from goduration.go import Duration
from gotime.go import UTC, Location, Time

from reconcile.charts.gotemplate.types import DURATION, TIME, VERSION, Function, Struct, type_of
from reconcile.charts.secret_marks import Integer, integer
from reconcile.charts.semver import Version
from reconcile.durations import SECOND, format_duration, parse_duration

_DAY = 86400 * SECOND
_ROUND_UNITS = {"y": 365 * _DAY, "mo": 30 * _DAY, "d": _DAY, "h": 3600 * SECOND, "m": 60 * SECOND, "s": SECOND}


def now() -> Struct:
    """Local time is always UTC, so that every worker renders the same."""
    return _time(Time.now().utc())


def means_now(value: Any) -> bool:
    """Sprig's date functions take anything that is not a time for the present."""
    return type_of(value) not in (TIME, "int", "int64")


def date(layout: str, value: Any, zone: str = "UTC") -> str:
    location = UTC
    with suppress(ValueError, LookupError):
        location = Location.load(zone)
    return _instant(value).in_location(location).format(layout)


def to_date(layout: str, text: str) -> Struct:
    return _time(Time.parse_in_location(layout, text, UTC))


def zero_time() -> Struct:
    return _time(Time.zero())


def date_modify(change: str, value: Struct) -> Struct:
    return _time(value.content.add(Duration(parse_duration(change))))


def ago(value: Any) -> str:
    return str(Time.now().subtract(_instant(value)).round(Duration(SECOND)))


def duration(value: Any) -> str:
    seconds = 0
    if type_of(value) in ("string", "int64"):
        with suppress(ValueError):
            seconds = int(value)
    return format_duration((seconds * SECOND + 2**63) % 2**64 - 2**63)


def duration_round(value: Any) -> str:
    length = value if type_of(value) == "int64" else 0
    if type_of(value) == TIME:
        length = Time.now().subtract(value.content).nanoseconds
    elif isinstance(value, str):
        with suppress(ValueError):
            length = parse_duration(value)
    return next((f"{abs(length) // size}{unit}" for unit, size in _ROUND_UNITS.items() if abs(length) > size), "0s")


def version(value: Version) -> Struct:
    return Struct(VERSION, content=value)


def _instant(value: Any) -> Time:
    if means_now(value):
        return Time.now()
    return value.content if isinstance(value, Struct) else Time.from_unix(int(value))


def _time(instant: Time) -> Struct:
    if not instant.location.name:
        instant = instant.in_location(Location.fixed(instant.format("-0700"), instant.zone()[1]))
    return Struct(TIME, content=instant)


def _duration(nanoseconds: int) -> Integer:
    return integer(nanoseconds, DURATION, format_duration(nanoseconds))


def _increment(place: int) -> Function:
    def call(old: Version) -> Struct:
        step = 0 if place == 2 and old.prerelease else 1
        numbers = (*old.numbers[:place], old.numbers[place] + step, 0, 0)[:3]
        return version(Version.parse("v" * old.original.startswith("v") + ".".join(map(str, numbers))))

    return Function(call)


def _relabel(prerelease: str, metadata: str, old: Version) -> Struct:
    return version(Version.parse("v" * old.original.startswith("v") + str(Version(old.numbers, prerelease, metadata))))


def _comparison(go_type: str, test: Callable[[int], Any]) -> Function:
    return Function(lambda ours, theirs: test(ours.compare(theirs.content)), (go_type,))


# A method's first argument is the content of its struct.
METHODS: dict[str, dict[str, Function]] = {
    TIME: {
        **{name: Function(attrgetter(name.lower())) for name in ("Year", "Day", "Hour", "Minute", "Second")},
        "Nanosecond": Function(attrgetter("nanosecond")),
        "YearDay": Function(attrgetter("year_day")),
        "Month": Function(lambda time: integer(time.month, "time.Month", str(time.month))),
        "Weekday": Function(lambda time: integer(time.weekday, "time.Weekday", str(time.weekday))),
        "Unix": Function(lambda time: integer(time.unix(), "int64")),
        "UnixMilli": Function(lambda time: integer(time.unix_milliseconds(), "int64")),
        "UnixMicro": Function(lambda time: integer(time.unix_microseconds(), "int64")),
        "UnixNano": Function(lambda time: integer(time.unix_nanoseconds(), "int64")),
        "String": Function(str),
        "IsZero": Function(Time.is_zero),
        "Format": Function(Time.format, ("string",)),
        **dict.fromkeys(("UTC", "Local"), Function(lambda time: _time(time.utc()))),
        "Add": Function(lambda time, length: _time(time.add(Duration(int(length)))), (DURATION,)),
        "Round": Function(lambda time, length: _time(time.round(Duration(int(length)))), (DURATION,)),
        "Truncate": Function(lambda time, length: _time(time.truncate(Duration(int(length)))), (DURATION,)),
        "AddDate": Function(lambda time, *amounts: _time(time.add_date(*amounts)), ("int", "int", "int")),
        "Sub": Function(lambda time, other: _duration(time.subtract(other.content).nanoseconds), (TIME,)),
        "Compare": _comparison(TIME, int),
        "Before": _comparison(TIME, lambda order: order < 0),
        "Equal": _comparison(TIME, lambda order: order == 0),
        "After": _comparison(TIME, lambda order: order > 0),
    },
    DURATION: {
        "Hours": Function(lambda length: length / (3600 * SECOND)),
        "Minutes": Function(lambda length: length / (60 * SECOND)),
        "Seconds": Function(lambda length: length / SECOND),
        "String": Function(str),
    },
    "time.Month": {"String": Function(str)},
    "time.Weekday": {"String": Function(str)},
    VERSION: {
        "Major": Function(lambda ours: integer(ours.numbers[0], "uint64")),
        "Minor": Function(lambda ours: integer(ours.numbers[1], "uint64")),
        "Patch": Function(lambda ours: integer(ours.numbers[2], "uint64")),
        **{name: Function(attrgetter(name.lower())) for name in ("Prerelease", "Metadata", "Original")},
        **{name: _increment(place) for place, name in enumerate(("IncMajor", "IncMinor", "IncPatch"))},
        "SetPrerelease": Function(lambda ours, text: _relabel(text, ours.metadata, ours), ("string",)),
        "SetMetadata": Function(lambda ours, text: _relabel(ours.prerelease, text, ours), ("string",)),
        "String": Function(str),
        "Compare": _comparison(VERSION, int),
        "LessThan": _comparison(VERSION, lambda order: order < 0),
        "LessThanEqual": _comparison(VERSION, lambda order: order <= 0),
        "Equal": _comparison(VERSION, lambda order: order == 0),
        "GreaterThanEqual": _comparison(VERSION, lambda order: order >= 0),
        "GreaterThan": _comparison(VERSION, lambda order: order > 0),
    },
}
