"""From an application's source and a repository's files to its releases, with no swarm and no database."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from reconcile.appset.types import Source
from reconcile.desired import Chart, KeyedDigest, Release
from reconcile.files import File, FileError, Files
from reconcile.records import content_digest, encode_files, spec_digests
from reconcile.sources.chart_repositories import ChartRepositories
from reconcile.stacks.project import load_stack
from seams import secrets

PLAIN_STACK = Chart("compose", "")


@dataclass(frozen=True)
class Inputs:
    application: str
    files: Files
    mounted_secret: Callable[[str], File]
    secrets: secrets.Provider
    chart_repositories: ChartRepositories
    digest: KeyedDigest


def render(source: Source, inputs: Inputs) -> tuple[Release, ...]:
    files = _ProvidedFiles(inputs)
    if compose := source.compose:
        stack = load_stack(
            compose.release,
            files,
            paths=compose.files,
            env_files=compose.env_files,
            env=compose.env,
            env_secrets=[inputs.mounted_secret(name) for name in compose.env_secrets],
            unset_variables=compose.unset_variables,
            profiles=compose.profiles,
            digest=inputs.digest,
        )
        releases: tuple[Release, ...] = (Release(stack, PLAIN_STACK),)
    else:
        from reconcile.render_charts import render_charts

        releases = render_charts(source, files, inputs.chart_repositories, inputs.digest)
    return tuple(_with_digests(release, inputs.digest) for release in releases)


def _with_digests(release: Release, keyed: KeyedDigest) -> Release:
    stack, chart = release.stack, release.chart

    def of_content(files: Mapping[str, bytes]) -> str:
        return content_digest(chart.name, chart.version, stack.manifest, release.values, encode_files(files))

    secret = {each.data for each in stack.contents if each.kind == "secret" and each.data}
    files = {path: keyed(data).encode() if data in secret else data for path, data in release.files.items()}
    return replace(
        release,
        files=files,
        digest=of_content(files),
        unmasked_digest=of_content(release.files) if files != release.files else "",
        spec_digests=spec_digests(stack, keyed),
    )


class _ProvidedFiles:
    """Each file as the secrets seam gives it."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self.walk = inputs.files.walk

    def read(self, path: str) -> File:
        file = self._inputs.files.read(path)
        try:
            material = self._inputs.secrets.resolve(secrets.Request(self._inputs.application, path, file.data))
        except secrets.UnreadableError as error:
            raise FileError(str(error)) from None
        return File(file.path, material.data, file.sensitive or material.sensitive)
