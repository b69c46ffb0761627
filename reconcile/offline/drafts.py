"""One application that `init` proposes, and what rendering it shows that it needs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from pydantic import ValidationError

from reconcile.appset.types import Allow, Application
from reconcile.desired import KeyedDigest, Release, Service
from reconcile.errors import InputError, ReconcileError
from reconcile.files import File, Files, MissingFileError
from reconcile.observed import Snapshot, container
from reconcile.offline.checkout import Checkout
from reconcile.offline.disclosure import sounds_secret
from reconcile.offline.discovery import Candidate, image_name
from reconcile.offline.planning import NO_SWARM, allowed, needed_allow, plan_offline
from reconcile.offline.rendering import Renderer, changed
from reconcile.sources.plaintext import encrypted_with

_FAULTS_SHOWN = 3


@dataclass
class Draft:
    trial: "Trial"
    env: dict[str, str | None] = field(default_factory=dict)
    """None for a value that a person must supply."""
    secrets: dict[str, str | None] = field(default_factory=dict, repr=False)
    allow: dict[str, set[str]] = field(default_factory=dict)
    comments: list[str] = field(default_factory=list)
    is_self: bool = False

    @property
    def name(self) -> str:
        return self.trial.candidate.name

    @property
    def secret_name(self) -> str:
        return f"{self.name}-env"

    def render(self, defaults: Mapping[str, str] = {}, files: Files | None = None) -> tuple[Release, ...]:
        """With stand-ins for its secrets, and for the values that are unknown."""
        trial, stand_in = self.trial, self.trial.renderer.stand_ins.value
        env = {name: stand_in(name) if value is None else value for name, value in self.env.items()}
        secrets = {name: stand_in(name) for name in self.secrets}
        return trial.render({**defaults, **env}, secrets, files=files)

    def tolerates(self, name: str, value: str) -> bool:
        """Whether it stays the same if `defaults` gives a variable this value."""
        if name in self.env or name in self.secrets:
            return (self.env | self.secrets)[name] is not None
        if not any(name.encode() in data for data in self.trial.files.found.values()):
            return True
        try:
            return self.render({name: value}) == self.render()
        except ReconcileError:
            return False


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

    @property
    def encrypted(self) -> dict[str, bytes]:
        return {path: data for path, data in self.files.found.items() if encrypted_with(data)}

    def render(
        self,
        env: Mapping[str, str],
        secrets: Mapping[str, str] = {},
        *,
        files: Files | None = None,
        digest: KeyedDigest | None = None,
    ) -> tuple[Release, ...]:
        source = changed(self.application.source, env=env, env_secrets=("envSecrets",))
        return self.renderer.once(source, files or self.files, secrets, digest)

    def draft(self, env: Mapping[str, str] = {}, secrets: Mapping[str, str] = {}, swarm: Snapshot = NO_SWARM) -> Draft:
        """With the values that are known. Each other unset variable is left to a person."""
        draft = Draft(self, dict(env), dict(secrets))
        names = " ".join(self._public_names())
        for name in self.renderer.unset:
            if name not in env and name not in secrets:
                private = sounds_secret(name) and self.renderer.stand_ins.value(name) not in names
                (draft.secrets if private else draft.env)[name] = None
        if self.fault:
            draft.comments += _faults(self.fault)
            return draft
        try:
            releases = draft.render()
            draft.is_self = self.candidate.kind != "releaseFile" and any(
                map(_is_controller, releases[0].stack.services)
            )
            needed = needed_allow(releases, NO_SWARM, swarm)
            known = {key: {name for name in names if self._can_allow(key, name)} for key, names in needed.items()}
            draft.allow = {key: _outermost(names) for key, names in known.items() if names}
            if known != needed:
                draft.comments.append(
                    "TODO: `allow` is incomplete; once the variables are set, `swarmcli-cd render` says why."
                )
            draft.render(files=self.checkout)
            if refusals := plan_offline(allowed(self.application, needed), releases, self.renderer.stand_ins).refusals:
                raise ReconcileError("\n".join(refusals))
        except ReconcileError as error:
            draft.comments += _faults(error)
        return draft

    def _can_allow(self, key: str, name: str) -> bool:
        try:
            Allow.model_validate({key: [name]})
        except ValidationError:
            return False
        return not self.renderer.stand_ins.appear_in(name)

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


def _is_controller(service: Service) -> bool:
    """The client has the same image, but no way to the Engine."""
    settings = container(service.spec)
    socket = any(mount.get("Source", "").endswith("/docker.sock") for mount in settings.get("Mounts", ()))
    remote = any(entry.startswith("DOCKER_HOST=") for entry in settings.get("Env", ()))
    return "swarmcli-cd" in image_name(settings["Image"]) and (socket or remote)


def _outermost(names: set[str]) -> set[str]:
    """A host path covers all that is under it."""
    return {name for name in names if not any(name.startswith(f"{each.rstrip('/')}/") for each in names - {name})}


def _faults(error: ReconcileError) -> list[str]:
    lines = [str(each) for each in error.problems] if isinstance(error, InputError) else str(error).splitlines()
    more = [f"TODO: and {len(lines) - _FAULTS_SHOWN} more; `swarmcli-cd render` lists them."]
    return [f"TODO: {line}" for line in lines[:_FAULTS_SHOWN]] + (more if len(lines) > _FAULTS_SHOWN else [])
