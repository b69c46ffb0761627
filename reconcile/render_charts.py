"""Renders an application whose source is a chart or a release file."""

import time
from dataclasses import replace

from reconcile.appset.types import ChartSource, Source
from reconcile.charts.package import Package
from reconcile.charts.release import render_release
from reconcile.charts.release_file import PublishedChart, ReleaseEntry, read_release_file
from reconcile.desired import Json, KeyedDigest, Release, Stack
from reconcile.errors import InputError, Problem
from reconcile.files import File, FileError, Files
from reconcile.sources.chart_repositories import ChartRepositories, ChartRepositoryError
from reconcile.stacks.manifest import convert_manifest

# Or else a hundred releases of one endless chart would each run into the time limit.
_SECONDS_SEEKING_FAULTS = 10


def render_charts(
    source: Source, files: Files, repositories: ChartRepositories, digest: KeyedDigest
) -> tuple[Release, ...]:
    """Raises InputError with every release's faults, or else another ReconcileError that a retry may cure."""
    entries = (_entry(source.chart),) if source.chart else read_release_file(*_read(files, source.release_file or ""))
    releases = []
    problems: list[Problem] = []
    unavailable: dict[str, ChartRepositoryError] = {}
    enough_at = time.monotonic() + _SECONDS_SEEKING_FAULTS
    for entry in entries:
        if problems and time.monotonic() > enough_at:
            break
        try:
            releases.append(_release(entry, files, repositories, digest))
        except ChartRepositoryError as error:
            unavailable[str(error)] = error
        except (InputError, FileError) as error:
            suffix = f" (release {entry.name})" if len(entries) > 1 else ""
            problems += (replace(problem, message=problem.message + suffix) for problem in _problems(error))
    if problems:
        raise InputError(problems)
    if unavailable:
        raise ChartRepositoryError("\n".join(unavailable))
    return tuple(releases)


def _entry(chart: ChartSource) -> ReleaseEntry:
    if chart.ref is None:
        return ReleaseEntry(chart.release, chart.path or ".", chart.values)
    repository, _, name = chart.ref.partition("/")
    url = {each.name: each.url for each in chart.repositories}[repository]
    return ReleaseEntry(chart.release, PublishedChart(url, name, chart.version or ""), chart.values)


def _release(entry: ReleaseEntry, files: Files, repositories: ChartRepositories, digest: KeyedDigest) -> Release:
    overrides = _read(files, *entry.values)
    package, warnings = _package(entry.chart, files, repositories)

    def convert(document: Json, origin: str, referenced: Files) -> Stack:
        stack = convert_manifest(entry.name, document, origin=origin, files=referenced, digest=digest)
        return replace(stack, warnings=(*warnings, *stack.warnings))

    return render_release(entry, package, overrides, convert, digest)


def _package(
    chart: str | PublishedChart, files: Files, repositories: ChartRepositories
) -> tuple[Package, tuple[str, ...]]:
    if isinstance(chart, str):
        return Package.at(chart, files), ()
    download = repositories.fetch(chart.repository_url, chart.name, chart.version)
    try:
        return Package.unpacked(download.archive), download.warnings
    except InputError as error:
        # The remedy is a new upload, which no change in git would announce.
        raise ChartRepositoryError(str(error)) from None


def _read(files: Files, *paths: str) -> list[File]:
    found = []
    problems: list[Problem] = []
    for path in paths:
        try:
            found.append(files.read(path))
        except FileError as error:
            problems += _problems(error)
    if problems:
        raise InputError(problems)
    return found


def _problems(error: InputError | FileError) -> tuple[Problem, ...]:
    return error.problems if isinstance(error, InputError) else (Problem("", str(error)),)
