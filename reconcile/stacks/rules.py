"""Values that the Engine would refuse, or take for something else. No ValueError here quotes the value."""

import ipaddress
import re
from collections.abc import Callable

from reconcile import limits

SMALLEST_MEMORY = 4 * limits.MIB
SMALLEST_CPU = 10**6
MILLISECOND = 10**6

_CONSTRAINT = re.compile(r"\s*[a-z_][-a-z0-9_.]+\s*[=!]=\s*+[-a-z0-9:_\s.*()?+\[\]\\^$|/]+", re.IGNORECASE | re.ASCII)


def _rule(holds: Callable[..., object], message: str) -> Callable[[object], None]:
    def check(value: object) -> None:
        if not holds(value):
            raise ValueError(message)

    return check


def one_of(*choices: str) -> Callable[[object], None]:
    """An empty value is allowed too, and leaves the choice to the Engine."""
    return _rule(lambda text: not text or text in choices, f"must be {', '.join(choices[:-1])} or {choices[-1]}")


not_negative = _rule(lambda number: number >= 0, "cannot be negative")
ratio = _rule(lambda number: 0 <= number <= 1, "must be between 0 and 1")
health_duration = _rule(lambda duration: duration == 0 or duration >= MILLISECOND, "must be at least 1ms")
enough_cpu = _rule(lambda billionths: billionths == 0 or billionths >= SMALLEST_CPU, "must be at least 0.001")
enough_memory = _rule(lambda size: size == 0 or size >= SMALLEST_MEMORY, "must be at least 4M; is the unit missing?")
constraint = _rule(
    _CONSTRAINT.fullmatch,
    "must be a constraint such as node.role == manager or node.labels.zone != east, with no quotes around the value",
)
restart = _rule(
    re.compile(r"(no|always|unless-stopped|on-failure)(:[0-9]{0,18})?|").fullmatch,
    "must be no, always, unless-stopped, on-failure or on-failure:N",
)
every_address = _rule(
    lambda address: address in ("", "0.0.0.0"),
    "Swarm drops a port's host address, so this would open the port on every interface; remove the address to "
    "accept that, or remove the port and reach the service over a network of the swarm",
)


def name_server(text: str) -> None:
    try:
        ipaddress.ip_address(text)
    except ValueError:
        raise ValueError("must be an IP address such as 10.0.0.2") from None


def subnet(text: str) -> None:
    try:
        ipaddress.ip_network(text if re.fullmatch(r"[^%]*/[0-9]+", text) else "", strict=False)
    except ValueError:
        raise ValueError("must be a subnet such as 10.10.0.0/24") from None


def env_file_format(text: str) -> str:
    if text != "raw":
        raise ValueError("must be raw; leave it out for Compose's dotenv format")
    return text
