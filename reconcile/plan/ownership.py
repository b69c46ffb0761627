"""Whether an application may write to a release."""

from dataclasses import dataclass
from typing import Literal

from reconcile.observed import LiveStack
from reconcile.plan.situation import Situation


@dataclass(frozen=True)
class Claim:
    kind: Literal["free", "ours", "handover", "adoption", "refused"]
    reason: str = ""
    """Why it is refused, or why this adoption needs a person."""


def claim(stack: LiveStack, situation: Situation) -> Claim:
    us, record = situation.owner, stack.record
    if stack.owner == us:
        return Claim("ours")
    if stack.owner and stack.owner.controller == us.controller:
        return _from_sibling(stack.name, stack.owner.application, situation)
    if record is None and not stack.services:
        return Claim("free")
    if not (situation.application.adopt or situation.application.is_self):
        origin = "was not deployed by this controller"
        if record:
            origin = f"is stamped {record.stamp}" if record.stamp else "has a release record with no owner"
        remedy = "set adopt: true on the application to take it over in place, or choose another release name"
        return Claim("refused", f"the stack {stack.name} {origin}; {remedy}")
    if stack.owner and any(earlier.owner == us for earlier in stack.records):
        # Two controllers that both adopt would otherwise take it from each other for ever.
        return Claim("adoption", f"controller {stack.owner.controller} has taken {stack.name} from this one")
    return Claim("adoption")


def _from_sibling(release: str, holder: str, situation: Situation) -> Claim:
    declaration, us = situation.declarations().get(holder), situation.owner.application
    if declaration and release in declaration.releases:
        both = f"applications {holder} and {us} both declare the release {release}"
        return Claim("refused", f"{both}; {holder} owns it, so remove it from one of them")
    if declaration and not declaration.known:
        return Claim("refused", f"the release {release} belongs to {holder}, which has yet to say that it gave it up")
    return Claim("handover")
