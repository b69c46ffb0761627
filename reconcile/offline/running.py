"""The applications that `init` proposes for the stacks that a swarm runs. It only reads the swarm."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from reconcile.errors import ReconcileError
from reconcile.observed import LiveStack, Snapshot, keyed_digest
from reconcile.offline.chart_values import other_values
from reconcile.offline.checkout import Checkout
from reconcile.offline.discovery import unused_name
from reconcile.offline.drafts import Draft, Trial
from reconcile.offline.matching import Matcher, recorded_chart, release_files, services_of
from reconcile.offline.planning import allowed, changed_fields, needed_allow, plan_on
from reconcile.offline.proposal import Proposal, proposal_of, survey
from reconcile.offline.recovery import Values
from reconcile.redaction import redact
from reconcile.swarm.cluster import Cluster
from reconcile.swarm.engine import Engine
from reconcile.swarm.local import LocalRegistry
from seams.swarms import Target

_MOST_SHOWN = 5
_VERBS = {"start": "starts", "restart": "restarts", "rerun": "reruns", "none": "changes, with no restart,"}


def propose_from_swarm(checkout: Checkout, folder: Path) -> Proposal:
    _, snapshot = Cluster(Engine(LocalRegistry().endpoint(Target(""))), local=False).snapshot(datetime.now(UTC))
    running = {name: stack for name, stack in sorted(snapshot.stacks.items()) if name and stack.services}
    trials, notes = survey(checkout, folder)
    chosen: list[Draft] = []
    names: set[str] = set()
    declared: set[str] = set()
    for trial, releases in release_files(trials, running):
        declared |= releases
        trial.candidate = replace(trial.candidate, name=unused_name(trial.candidate.name, names))
        chosen.append(_draft(trial, Values(), snapshot))
    matcher = Matcher(checkout, trials)
    for live in (each for each in running.values() if each.name not in declared):
        name = unused_name(re.sub(r"[^a-z0-9._-]", "", live.name.lower()).lstrip("._-") or "app", names)
        if match := matcher.best(live, name):
            chosen.append(draft := _draft(*match, snapshot))
            draft.comments += _advice(draft, live)
        else:
            notes.append(f"Left out the running stack {live.name}: {_why_unmatched(live)}.")
    if not chosen:
        advice = "check DOCKER_HOST, or leave out --from-swarm"
        raise ReconcileError("\n".join([f"no running stack matches a file in {folder}; {advice}", *notes]))
    used = {path for each in chosen for path in (*each.trial.files.found, *each.trial.candidate.paths)}
    unused = (each for each in trials if not each.candidate.left_out and each.candidate.main_file not in used)
    if idle := sorted({each.candidate.paths[-1] for each in unused}):
        notes.append(f"Left out, as no running stack matches them: {', '.join(idle)}")
    return proposal_of(checkout, chosen, notes)


def _why_unmatched(live: LiveStack) -> str:
    if chart := recorded_chart(live):
        return f"found no chart {chart} that renders; if it is published, add an application with its `ref`"
    return f"no file has its services ({', '.join(services_of(live))})"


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
    writes = [service for release in plan.releases for service in release.writes]
    for service in writes:
        changes = _first(changed_fields(service, secrets.values()))
        yield f"Its first sync {_VERBS[service.effect]} {service.name}: {changes}".removesuffix(": ")
    if writes and trial.encrypted:
        yield f"That may not be so: {_first([*trial.encrypted])} cannot be read without the key. `app diff` will know."
    if strays := [each.name for each in plan.leftovers if each.kind == "service"]:
        yield f"Running, but in none of its files: {', '.join(strays)}"


def _advice(draft: Draft, live: LiveStack) -> Iterator[str]:
    """How a stack that has a comment could be adopted with no write."""
    if not draft.comments:
        return
    if draft.trial.candidate.kind == "chart" and (keys := other_values(draft.trial, live)):
        yield f"It was installed with other values for {_first(keys)}; put those in a values file."
    for each in (each for release in draft.trial.releases for each in release.stack.contents):
        if each.kind == "secret" and each.name != each.plain_name and ("secret", each.plain_name) in live.objects:
            yield f"To keep the running secret, declare it as `{each.key}: {{external: true, name: {each.plain_name}}}`"


def _first(items: list[str]) -> str:
    return ", ".join(items[:_MOST_SHOWN] + (["..."] if items[_MOST_SHOWN:] else []))
