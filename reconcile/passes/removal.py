"""Deleting what was proved to be ours and unwanted: for an application's pass, and for the sweep."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from reconcile import schedule
from reconcile.desired import NAMESPACE_LABEL
from reconcile.models import Application, AppSet, Repository
from reconcile.passes.work import SHORTLY, Work
from reconcile.plan import prune
from reconcile.plan.prune import Leftover
from reconcile.plan.situation import Declaration
from reconcile.records import Owner
from reconcile.swarm.cluster import list_volumes
from reconcile.swarm.engine import Engine, RefusedError
from seams import swarms

MOST_ATTEMPTS = 3
BETWEEN_ATTEMPTS = timedelta(seconds=3)
REFRESH_PATIENCE = timedelta(seconds=30)
"""After this, applications that have not answered are holding the prune rather than on their way."""


@dataclass(frozen=True)
class Outcome:
    finished: bool
    held: str = ""
    """Why nothing more will happen until something else changes."""
    held_by: tuple[str, ...] = ()


def standing_hold(work: Work[Any], application: str) -> Outcome | None:
    """What stops every kind of prune."""
    if not AppSet.objects.filter(error="", loaded_at__isnull=False).exists():
        return Outcome(False, "the app set did not load")
    if not Application.objects.exists():
        return Outcome(False, "the app set is empty")
    unheard = work.neighbours().filter(declared_for="").exclude(name=application)
    if names := tuple(unheard.order_by("name").values_list("name", flat=True)):
        return _await(work, names, _asked_at(work, [""]))
    return None


def remove_releases(
    work: Work[Any], owner: Owner, names: Collection[str], *, volumes: bool, departed: bool = False
) -> Outcome:
    """One commit can move a release to another application, so all must have spoken since we saw it abandoned."""
    if hold := standing_hold(work, owner.application):
        return hold
    if any(name not in work.memo.get("asked", ()) for name in names):
        _asked_at(work, names)
        schedule.trigger(AppSet.objects.all())
        schedule.trigger(Repository.objects.filter(applications__in=work.neighbours()).distinct())
    since = _asked_at(work, names)
    # The app set first, so that the applications that are read next are at least as new.
    checked = AppSet.objects.filter(checked_at__gte=since, error="").exists()
    declarations = work.declarations()
    if (silent := prune.silent(declarations, since)) or not checked:
        return _await(work, tuple(silent), since)
    if departed and Application.objects.filter(name=owner.application).exists():
        return Outcome(False)
    if not work.lease(names):
        return Outcome(False)
    work.observe(timezone.now())
    if owner in work.snapshot.suspensions:
        return Outcome(False, f"{owner.application} is suspended")
    abandoned = [name for name in names if prune.is_abandoned(name, owner, declarations, work.snapshot)]
    outcomes = [_remove_release(work, owner, name, declarations, volumes) for name in abandoned]
    work.reread(abandoned, again=True)
    return next((each for each in outcomes if not each.finished), Outcome(True))


def delete(
    work: Work[Any], application: str, doomed: Sequence[Leftover], engines: Mapping[str, list[Engine]] | None = None
) -> Outcome:
    """Services first; the rest only once their tasks have ended. `engines` are the nodes that hold each volume."""
    services = [each for each in doomed if each.kind == "service"]
    stopping = any(work.snapshot.is_stopping(each.release) for each in doomed)
    ready = services or ([] if stopping else [each for each in doomed if _may_try(work, each)])
    deleted = [each for each in ready if _delete(work, application, each, (engines or {}).get(each.id))]
    if deleted:
        work.emit(application, "resources-pruned", "pruned " + ", ".join(each.label for each in deleted))
    remaining = [each for each in doomed if each not in deleted]
    if any(not given_up(work, each) for each in remaining):
        work.wake_in(SHORTLY if services else BETWEEN_ATTEMPTS)
        return Outcome(False)
    listed = ", ".join(each.label for each in remaining)
    return Outcome(not remaining, listed and f"{listed} could not be deleted; remove whatever uses it, then sync")


def given_up(work: Work[Any], leftover: Leftover) -> bool:
    return bool(work.memo.get("in_use", {}).get(leftover.id, {}).get("count", 0) >= MOST_ATTEMPTS)


def all_given_up(work: Work[Any]) -> bool:
    attempts = work.memo.get("in_use", {}).values()
    return bool(attempts) and all(each["count"] >= MOST_ATTEMPTS for each in attempts)


def forget_requests(work: Work[Any], still_wanted: Collection[str], leftovers_remain: bool) -> None:
    """A release that is abandoned again later needs fresh declarations of its own."""
    asked = work.memo.pop("asked", {})
    if kept := {name: at for name, at in asked.items() if name in still_wanted or (not name and leftovers_remain)}:
        work.memo["asked"] = kept
    if not leftovers_remain:
        work.memo.pop("in_use", None)


def _asked_at(work: Work[Any], names: Collection[str]) -> datetime:
    asked = work.memo.setdefault("asked", {})
    return max(datetime.fromisoformat(asked.setdefault(name, timezone.now().isoformat())) for name in names)


def _await(work: Work[Any], silent: tuple[str, ...], since: datetime) -> Outcome:
    waited = timezone.now() - since
    work.wake_in(min(max(SHORTLY, waited / 2), timedelta(minutes=1)))
    who = ", ".join(silent[:10]) or "the app set"
    return Outcome(False, f"it waits to hear what {who} declares" if waited > REFRESH_PATIENCE else "", silent)


def _remove_release(
    work: Work[Any], owner: Owner, name: str, declarations: Mapping[str, Declaration], volumes: bool
) -> Outcome:
    engines, out_of_reach = _find_volumes(work, name) if volumes else ({}, [])
    live = work.snapshot.stack(name)
    doomed = prune.removal(live, owner.controller, declarations, work.snapshot, volumes=volumes)
    outcome = delete(work, owner.application, doomed, engines)
    if not outcome.finished:
        return outcome
    if any(each.kind == "service" for each in doomed) or work.snapshot.is_stopping(name):
        work.wake_in(SHORTLY)
        return Outcome(False)
    # Records go last, and the current one last of all: they are the proof by which an interrupted prune resumes.
    for record in live.records:
        work.writer().delete("config", record.id, record.name)
    found = prune.leftovers(live, None, owner.controller, work.snapshot.volumes.values())
    left = [each.label for each in found if each not in doomed]
    notes = [f"left {', '.join(left)}"] if left else []
    if out_of_reach and any(kind == "volume" for record in live.records for kind, _ in prune.recorded_names(record)):
        command = f"docker volume ls --filter label={NAMESPACE_LABEL}={name}"
        notes.append(f"volumes on {', '.join(sorted(out_of_reach))} are out of reach, and `{command}` there lists them")
    work.emit(owner.application, "resources-pruned", "; ".join([f"pruned release {name}", *notes]))
    return outcome


def _find_volumes(work: Work[Any], release: str) -> tuple[dict[str, list[Engine]], list[str]]:
    """The engines that hold each of the release's volumes, and the nodes that cannot be asked."""
    registry, manager = swarms.registry.get(), work.cluster.engine
    own_id = manager.call("GET", "/info")["Swarm"]["NodeID"]
    engines, out_of_reach = [manager], []
    for node in (node for node in work.snapshot.nodes.values() if node.id != own_id):
        wanted = swarms.Node(work.swarm, node.id, node.facts["node.hostname"])
        if endpoint := registry.node_endpoint(wanted) if isinstance(registry, swarms.NodeReach) else None:
            engines.append(Engine(endpoint))
        else:
            out_of_reach.append(wanted.hostname)
    holders: dict[str, list[Engine]] = {}
    for engine in engines:
        found = list_volumes(engine, label=[f"{NAMESPACE_LABEL}={release}"])
        work.add_volumes(found)
        for volume in found:
            holders.setdefault(volume.id, []).append(engine)
    return holders, out_of_reach


def _may_try(work: Work[Any], leftover: Leftover) -> bool:
    last = work.memo.get("in_use", {}).get(leftover.id)
    return not last or (not given_up(work, leftover) and timezone.now() >= datetime.fromisoformat(last["next"]))


def _delete(work: Work[Any], application: str, leftover: Leftover, engines: list[Engine] | None) -> bool:
    try:
        for engine in engines or [work.cluster.engine]:
            work.writer().delete(leftover.kind, leftover.id, leftover.name, engine)
    except RefusedError as error:
        attempts = work.memo.setdefault("in_use", {})
        count = attempts.get(leftover.id, {"count": 0})["count"] + 1
        attempts[leftover.id] = {"count": count, "next": (timezone.now() + BETWEEN_ATTEMPTS * count).isoformat()}
        if count == MOST_ATTEMPTS:
            work.emit(application, "prune-failed", str(error))
        return False
    return True
