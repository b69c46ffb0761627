"""One application that `init` proposes, and what rendering it shows that it needs."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from reconcile.appset.types import Application
from reconcile.desired import Json, Release
from reconcile.errors import InputError, ReconcileError
from reconcile.files import File, Files, MissingFileError
from reconcile.observed import Snapshot
from reconcile.offline.checkout import Checkout
from reconcile.offline.disclosure import sounds_secret
from reconcile.offline.discovery import Candidate
from reconcile.offline.planning import NO_SWARM, allowed, needed_allow, plan_offline
from reconcile.offline.rendering import Renderer, changed, with_env

_FAULTS_SHOWN = 3


@dataclass
class Draft:
    name: str
    source: Json
    """Without the repository and the variables."""
    env: dict[str, str | None] = field(default_factory=dict)
    """None for a value that a person must supply."""
    secrets: dict[str, str | None] = field(default_factory=dict, repr=False)
    allow: dict[str, set[str]] = field(default_factory=dict)
    comments: list[str] = field(default_factory=list)
    words: frozenset[str] = field(default=frozenset(), repr=False)
    """Every word in its files, so also every variable that could affect it."""

    @property
    def secret_name(self) -> str:
        return f"{self.name}-env"


class Trial:
    """A candidate under one name, rendered as far as it can be."""

    def __init__(self, candidate: Candidate, checkout: Checkout, release: str = "") -> None:
        self.candidate, self.checkout = candidate, checkout
        self.files = _Lenient(checkout, forgives=candidate.kind == "compose")
        self.renderer = Renderer(checkout.charts)
        self.source = candidate.source
        if release not in ("", candidate.name) and candidate.kind != "releaseFile":
            self.source[candidate.kind] = {"release": release} | self.source[candidate.kind]
        whole = {"repoURL": "/", "revision": "HEAD", **self.source}
        self.application = Application.model_validate({"name": candidate.name, "source": whole})
        self.releases: tuple[Release, ...] = ()
        self.fault: ReconcileError | None = None
        try:
            self.releases = self.renderer.with_unset(self.application.source, self.files)
        except ReconcileError as error:
            self.fault = error

    def draft(self, env: Mapping[str, str] = {}, secrets: Mapping[str, str] = {}, swarm: Snapshot = NO_SWARM) -> Draft:
        """With the values that are known. Each other unset variable is left to a person."""
        draft = Draft(self.candidate.name, self.source, dict(env), dict(secrets), words=self.files.words())
        names = " ".join(self._public_names())
        for name in self.renderer.unset:
            if name not in env and name not in secrets:
                private = sounds_secret(name) and self.renderer.stand_ins.value(name) not in names
                (draft.secrets if private else draft.env)[name] = None
        if self.fault:
            draft.comments += _faults(self.fault)
            return draft
        stand_ins = self.renderer.stand_ins
        values = {name: stand_ins.value(name) if value is None else value for name, value in draft.env.items()}
        source = changed(with_env(self.application.source, values), env_secrets=(draft.secret_name,))
        hidden = {name: stand_ins.value(name) for name in draft.secrets}
        try:
            releases = self.renderer.once(source, self.files, hidden)
            needed = needed_allow(releases, NO_SWARM, swarm)
            known = {key: {name for name in names if not stand_ins.appear_in(name)} for key, names in needed.items()}
            draft.allow = {key: _outermost(names) for key, names in known.items() if names}
            if known != needed:
                draft.comments.append("TODO: set its variables; then `swarmcli-cd render` lists more for `allow`.")
            self.renderer.once(source, self.checkout, hidden)
            if refusals := plan_offline(allowed(self.application, needed), releases, stand_ins).refusals:
                raise ReconcileError("\n".join(refusals))
        except ReconcileError as error:
            draft.comments += _faults(error)
        return draft

    def _public_names(self) -> Iterator[str]:
        """Where a secret cannot go."""
        for stack in (release.stack for release in self.releases):
            yield from (each.name for group in (stack.networks, stack.volumes, stack.contents) for each in group)


class _Lenient:
    """Notes what is read. A missing file reads as a blank line, so that it hides nothing else that a stack needs."""

    def __init__(self, files: Files, *, forgives: bool) -> None:
        self._files, self._forgives = files, forgives
        self.walk = files.walk
        self.found: dict[str, bytes] = {}

    def read(self, path: str) -> File:
        try:
            file = self._files.read(path)
        except MissingFileError:
            if not self._forgives:
                raise
            return File(path, b"\n")
        self.found[path] = file.data
        return file

    def words(self) -> frozenset[str]:
        return frozenset(word.decode() for data in self.found.values() for word in re.findall(rb"\w+", data))


def _outermost(names: set[str]) -> set[str]:
    """A host path covers all that is under it."""
    return {name for name in names if not any(name.startswith(f"{each.rstrip('/')}/") for each in names - {name})}


def _faults(error: ReconcileError) -> list[str]:
    lines = [str(each) for each in error.problems] if isinstance(error, InputError) else str(error).splitlines()
    more = [f"TODO: and {len(lines) - _FAULTS_SHOWN} more; `swarmcli-cd render` lists them."]
    return [f"TODO: {line}" for line in lines[:_FAULTS_SHOWN]] + (more if len(lines) > _FAULTS_SHOWN else [])
