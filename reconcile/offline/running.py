"""Matches a checkout's files to the stacks that a swarm runs. It only reads the swarm."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from reconcile.desired import Json
from reconcile.errors import ReconcileError
from reconcile.observed import LiveStack, Snapshot, keyed_digest
from reconcile.offline.checkout import Checkout
from reconcile.offline.discovery import unused_name, valid_name
from reconcile.offline.drafts import Draft, Trial
from reconcile.offline.planning import allowed, needed_allow, plan_on
from reconcile.offline.proposal import Proposal, proposal_of, survey
from reconcile.offline.recovery import Values, recover
from reconcile.offline.rendering import changed, with_env
from reconcile.plan import images
from reconcile.redaction import redact
from reconcile.swarm.cluster import Cluster
from reconcile.swarm.engine import Engine
from reconcile.swarm.local import LocalRegistry
from seams.swarms import Target

_LEAST_OVERLAP = 0.5
_FIELDS_SHOWN = 5


def propose_from_swarm(checkout: Checkout, folder: Path) -> Proposal:
    _, snapshot = Cluster(Engine(LocalRegistry().endpoint(Target(""))), local=False).snapshot(datetime.now(UTC))
    running = {name: stack for name, stack in sorted(snapshot.stacks.items()) if name and stack.services}
    trials, notes = survey(checkout, folder)
    chosen: list[tuple[Trial, Draft]] = []
    names: set[str] = set()
    for trial in (each for each in trials if each.candidate.kind == "releaseFile"):
        if any([running.pop(release.name, None) for release in trial.releases]):
            trial.candidate = replace(trial.candidate, name=unused_name(trial.candidate.name, names))
            chosen.append((trial, _draft(trial, Values(), snapshot)))
    for live in running.values():
        name = unused_name(re.sub(r"[^a-z0-9._-]", "", live.name.lower()).lstrip("._-") or "app", names)
        if match := _best_match(live, name, trials):
            chosen.append((match[0], _draft(*match, snapshot)))
        else:
            notes.append(
                f"Left out the running stack {live.name}: no file has its services ({', '.join(_keys(live))})."
            )
    if not chosen:
        advice = "check DOCKER_HOST, or leave out --from-swarm"
        raise ReconcileError("\n".join([f"no running stack matches a file in {folder}; {advice}", *notes]))
    used = {path for trial, _ in chosen for path in (*trial.files.found, *trial.candidate.paths)}
    if idle := sorted({each.candidate.paths[-1] for each in trials if not each.candidate.left_out} - used):
        notes.append(f"Left out, as no running stack matches them: {', '.join(idle)}")
    return proposal_of(checkout, chosen, notes)


def _best_match(live: LiveStack, name: str, trials: list[Trial]) -> tuple[Trial, Values] | None:
    """By services, then by how little differs, and only then by name."""
    overlaps = [(_overlap(each, live), each) for each in trials if each.candidate.kind != "releaseFile"]
    most = max([_LEAST_OVERLAP, *(overlap for overlap, _ in overlaps)])
    ranked = []
    for surveyed in (each for overlap, each in overlaps if overlap == most):
        candidate = surveyed.candidate
        trial = Trial(replace(candidate, name=name), surveyed.checkout, live.name)
        values = recover(trial, live) if trial.releases else Values()
        other_name = candidate.name != valid_name(live.name)
        rank = (not trial.releases and other_name, values.differences, other_name, bool(candidate.left_out))
        ranked.append(((*rank, len(values.public) + len(values.secret)), trial, values))
    return min(ranked, key=lambda each: each[0])[1:] if ranked else None


def _overlap(trial: Trial, live: LiveStack) -> float:
    """Half the world's stacks have a `web`, so the file must also share an image or its name with the stack."""
    services = {each.key: each.spec for release in trial.releases for each in release.stack.services}
    keys, running = services.keys() or trial.candidate.services, _keys(live)
    if not (shared := keys & running.keys()):
        return 0

    def same_image(key: str) -> bool:
        theirs = _image_name(running[key])
        if key not in services:
            return any(theirs.encode() in data for data in trial.files.found.values())
        return _image_name(services[key]) == theirs or trial.renderer.stand_ins.appear_in(_image_name(services[key]))

    related = trial.candidate.name == valid_name(live.name) or any(map(same_image, shared))
    return len(shared) / len(keys | running.keys()) if related else 0


def _keys(live: LiveStack) -> dict[str, Json]:
    return {name.removeprefix(f"{live.name}_"): service.spec for name, service in sorted(live.services.items())}


def _image_name(spec: Json) -> str:
    return images.image(spec).partition("@")[0].rpartition("/")[2].partition(":")[0]


def _draft(trial: Trial, values: Values, snapshot: Snapshot) -> Draft:
    draft = trial.draft(values.public, values.secret, snapshot)
    if not draft.comments:
        draft.comments += _foresee(trial, draft, snapshot)
    return draft


def _foresee(trial: Trial, draft: Draft, snapshot: Snapshot) -> Iterator[str]:
    """What the first sync would do to the running stack."""
    if None in (*draft.env.values(), *draft.secrets.values()):
        yield "TODO: the running services do not show the value of every variable."
        return
    env, secrets = ({name: value or "" for name, value in each.items()} for each in (draft.env, draft.secrets))
    source = changed(with_env(trial.application.source, env), env_secrets=(draft.secret_name,))
    try:
        releases = trial.renderer.once(source, trial.files, secrets, partial(keyed_digest, snapshot.key))
    except ReconcileError:
        yield "TODO: it does not render with the running values; `swarmcli-cd app get` will say why."
        return
    plan = plan_on(snapshot, allowed(trial.application, needed_allow(releases, snapshot)), releases)
    lines = [f"TODO: {line}" for refusal in plan.refusals for line in refusal.splitlines()]
    verbs = {"start": "starts", "restart": "restarts", "rerun": "reruns", "none": "changes, with no restart,"}
    for service in (service for release in plan.releases for service in release.writes):
        changes = service.changes[:_FIELDS_SHOWN] + ["..."] * (len(service.changes) > _FIELDS_SHOWN)
        lines.append(f"Its first sync {verbs[service.effect]} {service.name}: {', '.join(changes)}".removesuffix(": "))
    if strays := [each.name for each in plan.leftovers if each.kind == "service"]:
        lines.append(f"Running, but in none of its files: {', '.join(strays)}")
    yield from (redact(line, [value for value in secrets.values() if value]) for line in lines)
