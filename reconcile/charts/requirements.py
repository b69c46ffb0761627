"""The external networks, configs and secrets that a release needs, as requirements.yaml describes them."""

from typing import Literal

from reconcile.charts.fields import Field
from reconcile.charts.fragments import Fragment
from reconcile.charts.secret_marks import is_secret
from reconcile.desired import Json, Requirement, Stack
from reconcile.errors import InputError, Problem

_Kind = Literal["network", "config", "secret"]
_KINDS: tuple[_Kind, ...] = ("network", "config", "secret")
_ON_EVERY_NODE = ("bridge", "default", "host", "none")


def requirements_of(stack: Stack, declaration: Fragment | None) -> tuple[Requirement, ...]:
    """Only what the stack uses is required: a chart also declares what its optional parts would use."""
    used: list[tuple[_Kind, str]] = [
        *(("network", each.name) for each in stack.networks if each.external and each.name not in _ON_EVERY_NODE),
        *((each.kind, each.name) for each in stack.contents if each.external),
    ]
    if declaration is None:
        return tuple(
            Requirement(kind, name, create=_network(name) if kind == "network" else None) for kind, name in used
        )
    declared = _declared(declaration)
    if undeclared := [(kind, name) for kind, name in used if (kind, name) not in declared]:
        raise InputError(
            Problem(
                declaration.document.name, f"lacks {name!a}, which the stack uses as external; add it", key=f"{kind}s"
            )
            for kind, name in undeclared
        )
    return tuple(declared[each] for each in used)


def _declared(declaration: Fragment) -> dict[tuple[_Kind, str], Requirement]:
    top = Field.root(declaration.document)
    declared = {}
    for kind in _KINDS:
        for index, item in enumerate(top[f"{kind}s"].items()):
            if item.is_mapping() and (name := item["name"].text()):
                secret = is_secret(declaration.marked[f"{kind}s"][index].get("description"))
                create = None
                if kind == "network" and item["autoCreate"].flag(default=True):
                    create = _network(name, item["driver"].text(), item["attachable"].flag(default=True))
                declared[kind, name] = Requirement(kind, name, "" if secret else item["description"].text(), create)
    if top.problems:
        raise InputError(map(declaration.in_template, top.problems))
    return declared


def _network(name: str, driver: str = "", attachable: bool = True) -> Json:
    return {"Name": name, "Driver": driver or "overlay", "Attachable": attachable}
