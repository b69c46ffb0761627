"""The applications that `init` proposes for a checkout."""

import os
import posixpath
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import ValidationError

from reconcile.appset.urls import parse_url
from reconcile.errors import ReconcileError
from reconcile.files import FileError
from reconcile.offline.checkout import Checkout
from reconcile.offline.discovery import discover, with_distinct_names
from reconcile.offline.drafts import Draft, Trial
from reconcile.offline.standins import dotenv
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
        if path not in (*each.candidate.paths, _main_file(each))
    }
    kept = []
    for trial in trials:
        candidate, user = trial.candidate, users.get(_main_file(trial))
        if not (reason := candidate.left_out or (user and f"it is part of {user}")):
            kept.append(candidate)
        elif user or candidate.paths[-1] not in own:
            notes.append(f"Left out {candidate.paths[-1]}: {reason}.")
    if not kept:
        raise ReconcileError("\n".join([f"found no stack file, chart or release file in {folder}", *notes]))
    tried = {each.candidate: each for each in trials}
    chosen = [tried.get(each) or Trial(each, checkout) for each in with_distinct_names(kept)]
    return proposal_of(checkout, [each.draft() for each in chosen], list(dict.fromkeys(notes)))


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
    proposal = Proposal(checkout.url, checkout.branch, drafts, notes)
    try:
        parse_url(proposal.url)
    except ValueError as error:
        notes.append(f"repoURL is this folder, since the remote's URL {error}.")
        return replace(proposal, url=str(checkout.root))
    return proposal


def save_secrets(proposal: Proposal, folder: Path, checkout: Checkout) -> list[Path]:
    """A dotenv file for each application with `envSecrets`, which only its owner can read."""
    if folder.resolve().is_relative_to(checkout.root):
        raise FileError(f"{folder} is inside the checkout, where passwords could be committed; name another folder")
    files = {}
    for draft in (draft for draft in proposal.drafts if draft.secrets):
        known = {name: value for name, value in sorted(draft.secrets.items()) if value is not None}
        unknown = "".join(f"# {name}=\n" for name in sorted(draft.secrets.keys() - known))
        files[folder / draft.secret_name] = dotenv(known) + unknown.encode()
    if taken := [str(path) for path, data in files.items() if path.exists() and path.read_bytes() != data]:
        raise FileError(f"{', '.join(taken)}: already there, with other content; move it, or name another folder")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for path, data in files.items():
        if not path.exists():
            with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as stream:
                stream.write(data)
    return list(files)


def _main_file(trial: Trial) -> str:
    path = trial.candidate.paths[-1]
    return posixpath.normpath(f"{path}/Chart.yaml") if trial.candidate.kind == "chart" else path
