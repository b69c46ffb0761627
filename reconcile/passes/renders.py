"""Renders, each reused for as long as nothing that it read or looked for has changed."""

import math
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from reconcile.appset.types import Source
from reconcile.desired import Release
from reconcile.errors import InputError
from reconcile.files import File, FileError, VersionedFiles
from reconcile.observed import keyed_digest
from reconcile.render import Inputs, render
from reconcile.sources.chart_repositories import ChartRepositories
from reconcile.sources.mounted import MountedSecrets
from seams import secrets

FAILURE_KEPT_SECONDS = 60
KEPT_PER_APPLICATION = 2
"""The tracked commit's, and that of a sync that is still at an earlier one."""


@dataclass
class Rendering:
    source: Source
    commit: str
    versions: dict[str, str | None] = field(default_factory=dict)
    mounted: dict[str, bytes | None] = field(default_factory=dict, repr=False)
    key: bytes | None = field(default=None, repr=False)
    """The key that it used, if it needed one."""
    releases: tuple[Release, ...] = ()
    error: InputError | None = None
    expires_at: float = math.inf


def inputs_unchanged(seen: Mapping[str, str | None], version: Callable[[str], str | None]) -> bool:
    return all(version(path) == was for path, was in seen.items())


class Renders:
    """An application's list is replaced whole, and a lost entry only costs a render, so there is no lock."""

    def __init__(self, mounted: MountedSecrets, chart_repositories: ChartRepositories) -> None:
        self._mounted, self._chart_repositories = mounted, chart_repositories
        self._kept: dict[str, list[Rendering]] = {}

    def get(
        self, application: str, source: Source, commit: str, files: Callable[[], VersionedFiles], key: bytes
    ) -> Rendering:
        kept = self._kept.get(application, [])
        rendering = next((each for each in kept if self._holds(each, source, commit, files, key)), None)
        rendering = rendering or self._render(application, source, commit, files(), key)
        rendering.commit = commit
        self._kept[application] = [rendering, *(each for each in kept if each is not rendering)][:KEPT_PER_APPLICATION]
        return rendering

    def secret_values(self, application: str) -> frozenset[str] | None:
        """None if this process has not rendered the application."""
        releases = [release for each in self._kept.get(application, ()) for release in each.releases]
        return frozenset().union(*(release.stack.secret_values for release in releases)) if releases else None

    def expire(self, application: str) -> None:
        """They are not used again, but their secret material is still masked."""
        for rendering in self._kept.get(application, ()):
            rendering.expires_at = -math.inf

    def retain(self, applications: Collection[str]) -> None:
        for name in self._kept.keys() - applications:
            self._kept.pop(name, None)

    def _holds(
        self, kept: Rendering, source: Source, commit: str, files: Callable[[], VersionedFiles], key: bytes
    ) -> bool:
        if time.monotonic() > kept.expires_at or kept.source != source or kept.key not in (None, key):
            return False
        if any(self._peek(name) != data for name, data in kept.mounted.items()):
            return False
        return kept.commit == commit or inputs_unchanged(kept.versions, files().version)

    def _peek(self, name: str) -> bytes | None:
        try:
            return self._mounted.read(name).data
        except FileError:
            return None

    def _render(self, application: str, source: Source, commit: str, files: VersionedFiles, key: bytes) -> Rendering:
        rendering = Rendering(source, commit)

        def mounted_secret(name: str) -> File:
            file = self._mounted.read(name)
            rendering.mounted[name] = file.data
            return file

        def digest(material: bytes) -> str:
            rendering.key = key
            return keyed_digest(key, material)

        watched = _WatchedFiles(files, rendering.versions)
        inputs = Inputs(application, watched, mounted_secret, secrets.provider.get(), self._chart_repositories, digest)
        try:
            rendering.releases = render(source, inputs)
        except InputError as error:
            rendering.error = InputError(error.problems)
            rendering.expires_at = time.monotonic() + FAILURE_KEPT_SECONDS
        return rendering


@dataclass(frozen=True)
class _WatchedFiles:
    files: VersionedFiles
    versions: dict[str, str | None]

    def read(self, path: str) -> File:
        self.versions[path] = self.files.version(path)
        return self.files.read(path)

    def walk(self, path: str) -> list[str]:
        self.versions[path] = self.files.version(path)
        return self.files.walk(path)
