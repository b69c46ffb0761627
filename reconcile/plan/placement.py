"""Which nodes a service's placement constraints admit."""

import ipaddress
import re

from reconcile.desired import Json
from reconcile.observed import LiveNode

_CONSTRAINT = re.compile(r"\s*(.*?)\s*(==|!=)\s*(.*?)\s*", re.DOTALL)
_LABEL = re.compile(r"((?:node|engine)\.labels\.)(.+)", re.IGNORECASE)


def admits(spec: Json, node: LiveNode) -> bool:
    constraints = (spec["TaskTemplate"].get("Placement") or {}).get("Constraints") or ()
    return all(_holds(constraint, node) for constraint in constraints)


def _holds(constraint: str, node: LiveNode) -> bool:
    if not (parts := _CONSTRAINT.fullmatch(constraint)):
        return False
    key, operator, wanted = parts.groups()
    # Only a label's own name is case-sensitive, and a label that is absent compares as empty.
    if label := _LABEL.fullmatch(key):
        fact = node.facts.get(label[1].lower() + label[2], "")
    elif key.lower() in node.facts:
        fact = node.facts[key.lower()]
    else:
        return False
    if key.lower() != "node.ip":
        return (fact.lower() == wanted.lower()) == (operator == "==")
    try:
        return (ipaddress.ip_address(fact) in ipaddress.ip_network(wanted, strict=False)) == (operator == "==")
    except ValueError:
        return False
