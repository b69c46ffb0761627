"""The plan that a pass would make, on an imagined swarm that runs earlier releases and has all that is external."""

import base64
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import UTC, datetime

from reconcile.appset.types import Allow, Application
from reconcile.desired import NAMESPACE_LABEL, Json, Kind, Release, Stack
from reconcile.observed import CONTENT_LABEL, LiveObject, LiveService, LiveStack, Name, Snapshot, keyed_digest
from reconcile.offline.standins import StandIns
from reconcile.plan import feasibility, guards
from reconcile.plan.application import Plan, plan_application
from reconcile.plan.services import ServicePlan
from reconcile.plan.situation import Situation
from reconcile.records import Owner
from reconcile.redaction import redact
from reconcile.stacks.objects import DIGEST_CHARACTERS

_SOME_TIME = datetime(2000, 1, 1, tzinfo=UTC)
_ANY_API = (1, 999)
_VERSION = re.compile(rf"\A((?:configs|secrets)\[.*)-[0-9a-f]{{{DIGEST_CHARACTERS}}}\]\Z")
NO_SWARM = Snapshot(_SOME_TIME, _ANY_API, {})


def plan_offline(
    application: Application, releases: Sequence[Release], stand_ins: StandIns, earlier: Iterable[Stack] = ()
) -> Plan:
    """An `allow` entry that depends on secret material, or on what the controller itself has, is taken as given."""
    needed = needed_allow(releases, NO_SWARM)
    given = needed if application.is_self else {key: set(filter(stand_ins.appear_in, needed[key])) for key in needed}
    application = allowed(application, given).model_copy(update={"is_self": False})
    declared = {service.name for release in releases for service in release.stack.services}
    pruned = application.sync_policy.prune_resources
    stacks = {stack.name: _running(stack, declared if pruned else None) for stack in earlier}
    made = {name for stack in stacks.values() for name in stack.objects}
    outside = {name: _object(*name, {}) for release in releases for name in _externals(release) if name not in made}
    outside["network", "ingress"] = _object("network", "ingress", {"Ingress": True})
    snapshot = Snapshot(_SOME_TIME, _ANY_API, stacks | {"": LiveStack("", objects=outside)})
    return plan_on(snapshot, application, releases)


def plan_on(snapshot: Snapshot, application: Application, releases: Sequence[Release]) -> Plan:
    """As a controller that is new to the swarm, and adopts what it finds."""
    adopting = application.model_copy(update={"adopt": True})
    return plan_application(releases, Situation(adopting, Owner("", application.name), snapshot, dict))


def allowed(application: Application, more: dict[str, set[str]]) -> Application:
    allow = {key: (*names, *more.get(key, ())) for key, names in application.allow.model_dump(by_alias=True).items()}
    return application.model_copy(update={"allow": Allow.model_construct(None, **allow)})


def changed_fields(service: ServicePlan, secret_values: Collection[str]) -> list[str]:
    """Two versions of a config or secret are one change. A key or a mount's target may come from a secret."""
    return list(dict.fromkeys(redact(_VERSION.sub(r"\1]", name), secret_values) for name in service.changes))


def warnings(plan: Plan) -> list[str]:
    found = (text for each in plan.releases for text in (*each.release.stack.warnings, *feasibility.warnings(each)))
    return list(dict.fromkeys(found))


def needed_allow(releases: Iterable[Release], *snapshots: Snapshot) -> dict[str, set[str]]:
    needed: dict[str, set[str]] = {}
    for release in releases:
        for snapshot in snapshots:
            for key, names in guards.refusals(release.stack, Allow(), snapshot)[1].items():
                needed.setdefault(key, set()).update(names)
    return needed


def _externals(release: Release) -> Iterator[Name]:
    yield from (("network", each.name) for each in release.stack.networks if each.external)
    yield from ((each.kind, each.name) for each in release.stack.contents if each.external)


def _running(stack: Stack, kept: set[str] | None) -> LiveStack:
    services = {
        each.name: LiveService(each.name, 1, _SOME_TIME, _SOME_TIME, each.spec)
        for each in stack.services
        if kept is None or each.name in kept
    }
    objects = [_object("network", each.name, each.spec) for each in stack.networks if not each.external]
    for each in stack.contents:
        if not each.external:
            labels = {NAMESPACE_LABEL: stack.name, CONTENT_LABEL: keyed_digest(NO_SWARM.key, each.data)}
            spec = each.spec | {"Labels": labels, "Data": base64.b64encode(each.data).decode()}
            objects.append(_object(each.kind, each.name, spec))
    return LiveStack(stack.name, services, {(each.kind, each.name): each for each in objects})


def _object(kind: Kind, name: str, spec: Json) -> LiveObject:
    return LiveObject(kind, name, name, 1, _SOME_TIME, spec.get("Labels") or {}, spec)
