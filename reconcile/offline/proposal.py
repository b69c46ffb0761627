"""The applications that `init` proposes for a checkout."""

import posixpath
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import ValidationError

from reconcile.appset.urls import parse_url
from reconcile.errors import ReconcileError
from reconcile.offline.chart_values import ValuesFiles
from reconcile.offline.checkout import Checkout
from reconcile.offline.discovery import discover, with_distinct_names
from reconcile.offline.drafts import Draft, Trial
from reconcile.sources.git import one_line


@dataclass(frozen=True)
class Proposal:
    url: str
    revision: str
    drafts: list[Draft]
    notes: list[str]
    """For the person, and not part of the file."""


def propose(checkout: Checkout, folder: Path) -> Proposal:
    trials, notes = survey(checkout, folder)
    own = {path for each in trials if not each.candidate.left_out for path in each.candidate.paths}
    users = {
        path: each.candidate.paths[-1]
        for each in trials
        if not each.candidate.left_out
        for path in each.files.found
        if path not in (*each.candidate.paths, each.candidate.main_file)
    }
    kept = []
    for trial in trials:
        candidate, user = trial.candidate, users.get(trial.candidate.main_file)
        if not (reason := candidate.left_out or (user and f"it is part of {user}")):
            kept.append(candidate)
        elif user or candidate.paths[-1] not in own:
            notes.append(f"Left out {candidate.paths[-1]}: {reason}.")
    if not kept:
        raise ReconcileError("\n".join([f"found no stack file, chart or release file in {folder}", *notes]))
    tried = {each.candidate: each for each in trials}
    drafts = [(tried.get(each) or Trial(each, checkout)).draft() for each in with_distinct_names(kept)]
    values_files = ValuesFiles(checkout, trials)
    for draft in (each for each in drafts if each.trial.candidate.kind == "chart"):
        if suited := values_files.suited_to(draft.trial):
            draft.comments.append(f"TODO: give the chart its `values`, perhaps from among {', '.join(suited)}")
    return proposal_of(checkout, drafts, list(dict.fromkeys(notes)))


def survey(checkout: Checkout, folder: Path) -> tuple[list[Trial], list[str]]:
    """Everything under the folder that could be deployed, and a note for each file that cannot be used."""
    inside = [path for path in checkout.listing() if (checkout.root / path).is_relative_to(folder.resolve())]
    repository = posixpath.basename(checkout.url.rstrip("/").rpartition(":")[2]).removesuffix(".git")
    candidates, faults = discover(checkout, inside, repository)
    trials, notes = [], [f"Left out {fault}" for fault in faults]
    for candidate in candidates:
        try:
            trials.append(Trial(candidate, checkout))
        except ValidationError:
            notes.append(f"Left out {one_line(candidate.paths[-1])}: an app set cannot name that path; rename it.")
    return trials, notes


def proposal_of(checkout: Checkout, drafts: list[Draft], notes: list[str]) -> Proposal:
    uncommitted = checkout.uncommitted & {path for draft in drafts for path in draft.trial.files.found}
    if not checkout.top:
        notes.append(f"{checkout.root} is not a git repository yet; the controller reads only commits.")
    elif uncommitted:
        notes.append(f"Commit these, as the controller reads only commits: {', '.join(sorted(uncommitted))}")
    if len(controllers := [each for each in drafts if each.is_self]) > 1:
        for draft in controllers:
            draft.is_self = False
            draft.comments.append("TODO: if this is the controller that reads this file, set `self: true`.")
    proposal = Proposal(checkout.url, checkout.branch, drafts, notes)
    try:
        parse_url(proposal.url)
    except ValueError as error:
        notes.append(f"repoURL is this folder, since the remote's URL {error}.")
        return replace(proposal, url=str(checkout.root))
    return proposal
