"""Watching a swarm: wake the applications whose stacks changed, and sweep up after departed ones."""

import logging
import re
from datetime import datetime, timedelta
from functools import partial

from django.db import transaction
from django.db.models.fields.json import KeyTransform
from django.utils import timezone

from notify.publish import publish
from reconcile import schedule
from reconcile.models import Application, AppSet, Swarm
from reconcile.observed import LiveNode
from reconcile.passes import removal
from reconcile.passes.work import SHORTLY, Work
from reconcile.plan import prune
from reconcile.records import Owner
from reconcile.schedule import Turn
from reconcile.status import Node
from reconcile.swarm.engine import RefusedError, UnreachableError
from reconcile.swarm.events import ECHO, Listener

SLOWEST = timedelta(seconds=8)
"""With a pass to follow, this keeps health current within 15 seconds."""
PAUSE_PER_READ = 15
"""However lively the swarm, reading it takes no more than this fraction of the time."""
MOST_PRUNED_SHOWN = 100

log = logging.getLogger(__name__)


def watch(turn: Turn[Swarm]) -> None:
    work, row = Work(turn, turn.row.name), turn.row
    changes: dict[str, object] = {"error": ""}
    applications = Application.objects.filter(swarm=row)
    try:
        work.observe(turn.started_at - SHORTLY, probe=True)
        cost = timezone.now() - turn.started_at
        _listen(work)
        # As `memo__prune_held_by`, Django would leave a reference cycle that keeps this frame, and so the snapshot.
        seen = list(applications.values_list("name", "fingerprints", KeyTransform("prune_held_by", "memo")))
        _wake_changed(work, [(name, fingerprints) for name, fingerprints, _ in seen])
        changes["nodes"] = [_node(node) for node in work.snapshot.nodes.values()]
        changes |= _sweep(work, {name for name, _, _ in seen}, {each for _, _, names in seen for each in names or ()})
    except (UnreachableError, RefusedError) as error:
        changes["error"], cost = str(error), SHORTLY
        if not row.error:
            log.error("the swarm cannot be read", extra={"swarm": row.name, "error": str(error)})
            schedule.trigger(applications, at=turn.started_at)
    now = timezone.now()
    if (row.error and not changes["error"]) or "stirred_at" not in work.memo or _was_hastened(work):
        work.memo["stirred_at"] = now.isoformat()
    quiet = now - datetime.fromisoformat(work.memo["stirred_at"])
    rest = min(max(cost * PAUSE_PER_READ, SHORTLY), SLOWEST)
    work.wake(now + min(max(quiet / 3, rest), SLOWEST))
    work.memo["due_at"] = (work.wake_at or now).isoformat()
    with transaction.atomic():
        if turn.finish(work.wake_at or now, memo=work.memo, rested_at=now + rest, **changes):
            publish(work.events)


def _was_hastened(work: Work[Swarm]) -> bool:
    return "due_at" in work.row.memo and work.turn.started_at < datetime.fromisoformat(work.row.memo["due_at"])


def _wake_changed(work: Work[Swarm], seen: list[tuple[str, dict[str, str]]]) -> None:
    controller = work.runtime.options.controller_id
    changed = [
        name
        for name, fingerprints in seen
        if any(work.snapshot.fingerprint(stack, Owner(controller, name)) != was for stack, was in fingerprints.items())
    ]
    if changed:
        work.memo.pop("stirred_at", None)
        # One that was observed after our read began knows better, and a running one may be the cause.
        stale = Application.objects.filter(name__in=changed, observed_at__lt=work.read_at, holder="")
        schedule.trigger(stale, at=work.read_at)


def _sweep(work: Work[Swarm], applications: set[str], held_by: set[str]) -> dict[str, object]:
    options, pruned = work.runtime.options, list(work.row.pruned)
    departed = prune.departed(options.controller_id, applications, work.snapshot)
    if departed:
        declared = {name for each in work.declarations().values() for name in each.releases}
        loaded = AppSet.objects.filter(loaded_at__isnull=False).exists()
        departed = {
            name: left for name, releases in departed.items() if loaded and (left := sorted(set(releases) - declared))
        }
    abandoned = [release for releases in departed.values() for release in releases]
    # One that only moved to another swarm is reported, but has not left the app set.
    moved = set(Application.objects.filter(name__in=departed).values_list("name", flat=True)) if departed else ()
    for name, releases in [each for each in departed.items() if options.prune and each[0] not in moved]:
        owner = Owner(options.controller_id, name)
        outcome = removal.remove_releases(work, owner, releases, volumes=options.prune_volumes, departed=True)
        held_by |= set(outcome.held_by)
        if outcome.finished and not work.snapshot.releases_of(owner):
            pruned.append(name)
            del departed[name]
    removal.forget_requests(work, abandoned, bool(abandoned))
    return {"orphaned": sorted(departed), "pruned": pruned[-MOST_PRUNED_SHOWN:], "prune_held_by": sorted(held_by)}


def _listen(work: Work[Swarm]) -> None:
    shared = work.runtime
    if work.swarm not in shared.listeners:
        listener = Listener(work.cluster, partial(_edited, work.swarm), partial(_stirred, work.swarm), shared.stopping)
        shared.listeners[work.swarm] = listener
        listener.start()


def _edited(swarm: str, service: str, at: datetime) -> None:
    """A write during or just after a pass is probably that pass's own, on another worker, so the watch decides."""
    if stacks := [service[: found.start()] for found in re.finditer("_", service) if found.start()]:
        with schedule.if_the_database_is_there():
            rows = Application.objects.filter(swarm=swarm, fingerprints__has_any_keys=stacks)
            if (resting := rows.filter(holder="", observed_at__lt=at - ECHO)).exists():
                schedule.trigger(resting, urgent=True)
            else:
                schedule.hasten_watch(swarm)


def _stirred(swarm: str) -> None:
    with schedule.if_the_database_is_there():
        schedule.hasten_watch(swarm)


def _node(node: LiveNode) -> Node:
    return {
        "id": node.id,
        "hostname": node.facts["node.hostname"],
        "role": node.facts["node.role"],
        "availability": node.availability,
        "status": node.state,
        "address": node.facts["node.ip"],
        "engineVersion": node.engine_version,
        "leader": node.leader,
    }
