"""What is provably ours and no longer wanted. Nothing else is ever deleted."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from reconcile.desired import Kind, Stack
from reconcile.errors import ReconcileError
from reconcile.observed import CREATED_LABEL, LiveObject, LiveService, LiveStack, Name, Snapshot, references
from reconcile.plan import contents
from reconcile.plan.guards import controller_stack
from reconcile.plan.situation import Declaration
from reconcile.records import DEPLOYED, Owner, Record, decode
from reconcile.stacks.manifest import declared_names


@dataclass(frozen=True)
class Leftover:
    """Something under a release's namespace label that its manifest does not declare."""

    release: str
    kind: Kind
    name: str
    id: str
    proof: Record | None
    """The newest record of ours that declared it. Without one it is unmanaged."""

    @property
    def label(self) -> str:
        return f"{self.kind} {self.name}"


def leftovers(
    live: LiveStack, stack: Stack | None, controller: str, volumes: Iterable[LiveObject] = ()
) -> list[Leftover]:
    """Services first. `stack` is None for a release that nobody declares any more."""
    wanted = _wanted(stack, live) if stack else set()
    things: list[tuple[Name, LiveService | LiveObject]] = [
        (("service", name), each) for name, each in live.services.items()
    ]
    things += live.objects.items()
    things += [(("volume", each.name), each) for each in volumes if each.namespace == live.name]
    found = (
        Leftover(live.name, kind, name, thing.id, _proof((kind, name), thing, live, controller))
        for (kind, name), thing in things
        if (kind, name) not in wanted
    )
    # The Engine lists in another order when it is given names.
    return sorted(found, key=lambda each: (each.kind != "service", each.kind == "volume", each.kind, each.name))


def deletable(found: Collection[Leftover], snapshot: Snapshot) -> list[Leftover]:
    """The proven leftovers that nothing would need once the proven services are gone."""
    going = {each.id for each in found if each.kind == "service" and each.proof}
    return [
        each
        for each in found
        if each.proof and (each.id in going or all(user.id in going for user in snapshot.users((each.kind, each.name))))
    ]


def orphaned_releases(owner: Owner, declared: Collection[str], snapshot: Snapshot) -> list[str]:
    """Releases that carry this application's stamp although it no longer declares them."""
    return [name for name in snapshot.releases_of(owner) if name not in declared]


def departed(controller: str, applications: Collection[str], snapshot: Snapshot) -> dict[str, list[str]]:
    """The releases of each application that has left the app set."""
    owners = (owner for owner in snapshot.owned if owner.controller == controller)
    return {each.application: snapshot.releases_of(each) for each in owners if each.application not in applications}


def is_abandoned(release: str, owner: Owner, declarations: Mapping[str, Declaration], snapshot: Snapshot) -> bool:
    """It carries the owner's stamp, no application declares it, and it is not the controller itself."""
    declared = any(release in each.releases for each in declarations.values())
    return snapshot.stack(release).owner == owner and not declared and release != controller_stack(snapshot)


def silent(declarations: Mapping[str, Declaration], since: datetime | None = None) -> list[str]:
    """Applications that have yet to say what they declare or, given a moment, to say it again since."""
    return sorted(
        name
        for name, each in declarations.items()
        if not each.known or each.as_of is None or (since is not None and each.as_of < since)
    )


def removal(
    live: LiveStack, controller: str, declarations: Mapping[str, Declaration], snapshot: Snapshot, *, volumes: bool
) -> list[Leftover]:
    """What goes with an abandoned release, before its records."""
    named = {volume for each in declarations.values() for volume in each.volumes}
    doomed = deletable(leftovers(live, None, controller, snapshot.volumes.values() if volumes else ()), snapshot)
    return [each for each in doomed if each.kind != "volume" or each.name not in named]


def expired_records(live: LiveStack, found: Collection[Leftover], keep: int) -> list[Record]:
    """Revisions past `historyMax`, but for those that still prove a leftover to be ours."""
    if not keep or not live.record or live.record.status != DEPLOYED:
        return []
    proofs = [each.proof.revision for each in found if each.proof]
    return [record for record in live.records[:-keep] if not proofs or record.revision < min(proofs)]


def recorded_names(record: Record) -> frozenset[Name]:
    """What a revision declared. One that cannot be read proves nothing."""
    return _recorded_names(record.release, record.name, record.data)


@lru_cache(maxsize=4096)
def _recorded_names(release: str, name: str, data: str) -> frozenset[Name]:
    try:
        declared = declared_names(release, str(decode(name, data).get("manifest") or ""))
    except ReconcileError:
        return frozenset()
    return frozenset((kind, each) for kind, names in declared.items() for each in names)


def _wanted(stack: Stack, live: LiveStack) -> set[Name]:
    names: set[Name] = {("service", each.name) for each in stack.services}
    names |= {name for each in stack.services for name in references(each.spec)}
    names |= {(each.kind, each.name) for each in stack.contents}
    return names | {(each.kind, each.name) for each in contents.superseded(stack, live)}


def _proof(name: Name, thing: LiveService | LiveObject, live: LiveStack, controller: str) -> Record | None:
    if isinstance(thing, LiveObject) and thing.kind in ("config", "secret") and CREATED_LABEL not in thing.labels:
        return None
    dropped_at = None
    for record in reversed(live.records):
        if record.owner and record.owner.controller == controller and name in recorded_names(record):
            # What was made after we stopped declaring the name is a stranger's.
            return record if dropped_at is None or thing.created_at < dropped_at else None
        dropped_at = record.created_at
    return None
