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
from reconcile.offline.planning import allowed, changed_fields, needed_allow, plan_on
from reconcile.offline.proposal import Proposal, proposal_of, survey
from reconcile.offline.recovery import Values, recover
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
    chosen: list[Draft] = []
    names: set[str] = set()
    for trial in (each for each in trials if each.candidate.kind == "releaseFile"):
        if its_own := running.keys() & {release.name for release in trial.releases}:
            running = {name: stack for name, stack in running.items() if name not in its_own}
            trial.candidate = replace(trial.candidate, name=unused_name(trial.candidate.name, names))
            chosen.append(_draft(trial, Values(), snapshot))
    for live in running.values():
        name = unused_name(re.sub(r"[^a-z0-9._-]", "", live.name.lower()).lstrip("._-") or "app", names)
        if match := _best_match(live, name, trials):
            chosen.append(_draft(*match, snapshot))
        else:
            notes.append(
                f"Left out the running stack {live.name}: no file has its services ({', '.join(_keys(live))})."
            )
    if not chosen:
        advice = "check DOCKER_HOST, or leave out --from-swarm"
        raise ReconcileError("\n".join([f"no running stack matches a file in {folder}; {advice}", *notes]))
    used = {path for each in chosen for path in (*each.trial.files.found, *each.trial.candidate.paths)}
    if idle := sorted({each.candidate.paths[-1] for each in trials if not each.candidate.left_out} - used):
        notes.append(f"Left out, as no running stack matches them: {', '.join(idle)}")
    return proposal_of(checkout, chosen, notes)


def _best_match(live: LiveStack, name: str, trials: list[Trial]) -> tuple[Trial, Values] | None:
    """By services, then by how little differs, and only then by name."""
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", live.name, re.ASCII):
        return None
    running, usual_name = _keys(live), valid_name(live.name)
    overlaps = [(_overlap(each, running, usual_name), each) for each in trials if each.candidate.kind != "releaseFile"]
    most = max([_LEAST_OVERLAP, *(overlap for overlap, _ in overlaps)])
    closest = (each for overlap, each in overlaps if overlap == most)
    ranked = []
    for surveyed in sorted(closest, key=lambda each: (each.candidate.name != usual_name, each.candidate.left_out)):
        candidate = surveyed.candidate
        trial = Trial(replace(candidate, name=name), surveyed.checkout, live.name)
        values = recover(trial, live) if trial.releases else Values()
        other_name, variables = candidate.name != usual_name, len(values.public) + len(values.secret)
        if trial.releases and not values.differences and not (other_name and variables):
            return trial, values
        rank = (not trial.releases and other_name, values.differences, other_name, bool(candidate.left_out), variables)
        ranked.append((rank, trial, values))
    return min(ranked, key=lambda each: each[0])[1:] if ranked else None


def _overlap(trial: Trial, running: dict[str, Json], name: str) -> float:
    """Half the world's stacks have a `web`, so the file must also share an image or its name with the stack."""
    rendered = {each.key: images.image(each.spec) for release in trial.releases for each in release.stack.services}
    written = trial.candidate.images
    keys = (rendered or written).keys()

    def same_image(key: str) -> bool:
        names = {_image_name(each.get(key, "")) for each in (written, rendered)}
        return _image_name(images.image(running[key])) in names or any("$" in each for each in names)

    shared = keys & running.keys()
    related = trial.candidate.name == name or any(map(same_image, shared))
    return len(shared) / len(keys | running.keys()) if related else 0


def _keys(live: LiveStack) -> dict[str, Json]:
    return {name.removeprefix(f"{live.name}_"): service.spec for name, service in sorted(live.services.items())}


def _image_name(reference: str) -> str:
    """Without registry, owner and tag. A variable is reduced to its $."""
    return re.sub(r"\$\{[^}]*\}", "$", reference).partition("@")[0].rpartition("/")[2].partition(":")[0]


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
    try:
        releases = trial.render(env, secrets, digest=partial(keyed_digest, snapshot.key))
    except ReconcileError:
        yield "TODO: it does not render with the running values; `swarmcli-cd app get` will say why."
        return
    plan = plan_on(snapshot, allowed(trial.application, needed_allow(releases, snapshot)), releases)
    yield from (f"TODO: {redact(refusal, secrets.values())}" for refusal in plan.refusals)
    verbs = {"start": "starts", "restart": "restarts", "rerun": "reruns", "none": "changes, with no restart,"}
    for service in (service for release in plan.releases for service in release.writes):
        changes = changed_fields(service, secrets.values())
        changes[_FIELDS_SHOWN:] = ["..."] if changes[_FIELDS_SHOWN:] else []
        yield f"Its first sync {verbs[service.effect]} {service.name}: {', '.join(changes)}".removesuffix(": ")
    if strays := [each.name for each in plan.leftovers if each.kind == "service"]:
        yield f"Running, but in none of its files: {', '.join(strays)}"
