"""One spelling for each value in a spec, so that what the Engine fills in, drops or respells compares equal."""

import ipaddress
from collections.abc import Callable
from typing import Any

import orjson

from reconcile.desired import Json
from reconcile.durations import format_duration


def stated(value: Any) -> Any:
    """Without its zero values, which the Engine adds and drops freely."""
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := stated(item))}
    return value


def text(value: Any) -> str:
    return value if isinstance(value, str) else orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()


def unordered(values: list[Any] | None) -> list[str]:
    return sorted({text(stated(value)) for value in values or ()})


def or_else(default: Any) -> Callable[[Any], Any]:
    return lambda value: stated(value) or default


def exact(value: Any) -> Any:
    """For a field whose zero means something other than its absence."""
    return value


def duration(value: int | None) -> str:
    return format_duration(value or 0)


def optional_duration(value: int | None) -> str | None:
    return None if value is None else format_duration(value)


def port_key(port: Json) -> str:
    published = port.get("PublishedPort") or "dynamic"
    return (
        f"{published}:{port.get('TargetPort')}/{port.get('Protocol') or 'tcp'}/{port.get('PublishMode') or 'ingress'}"
    )


def mount(spec: Json) -> str:
    # Swarm has no field for Consistency.
    options = stated({key: value for key, value in spec.items() if key.endswith("Options")})
    words = [spec.get("Type") or "bind", spec.get("Source"), spec.get("ReadOnly") and "read-only"]
    return " ".join(filter(None, [*words, options and text(options)]))


def file(reference: Json) -> str:
    if not (target := reference.get("File")):
        return "runtime"
    return f"{target['Name']} {target.get('UID')}:{target.get('GID')} {target.get('Mode', 0):04o}"


def networks(attachments: list[Json] | None) -> list[str]:
    def describe(each: Json) -> str:
        options = stated({"aliases": sorted(each.get("Aliases") or ()), "options": each.get("DriverOpts")})
        return f"{each['Target']} {text(options)}" if options else str(each["Target"])

    return sorted(map(describe, attachments or ()))


def present(value: Any) -> str | None:
    return None if value is None else "set"


def filled(value: Any) -> str | None:
    return "set" if stated(value) else None


def count(value: int | None) -> int:
    return 1 if value is None else value


def addresses(values: list[str] | None) -> list[str] | None:
    """Engine 29 gives an IPv6 address back in its shortest spelling."""
    return [_address(value) for value in values] if values else None


def _address(value: str) -> str:
    try:
        return str(ipaddress.ip_address(value))
    except ValueError:
        return value
