"""A release file: several chart releases, in waves."""

import posixpath
from dataclasses import dataclass

from reconcile import yamlfile
from reconcile.appset.values import check_chart_url, check_docker_name
from reconcile.charts.fields import Field
from reconcile.files import File, FileError, resolve


@dataclass(frozen=True)
class PublishedChart:
    repository_url: str
    name: str
    version: str


@dataclass(frozen=True)
class ReleaseEntry:
    name: str
    chart: str | PublishedChart
    """Text is the path of a folder or an archive in the git repository."""
    values: tuple[str, ...] = ()
    wave: int = 0


def read_release_file(file: File) -> tuple[ReleaseEntry, ...]:
    top = Field.root(yamlfile.load(file.data, file.path))
    if not top.is_mapping(("apiVersion", "owner", "repositories", "releases")):
        top.finish()
    top.check_api_version()
    urls = {name: item["url"].checked(check_chart_url) for name, item in _named(top["repositories"], ("name", "url"))}
    if top["releases"].value in (None, []):
        top["releases"].report("must list at least one release")
    folder = posixpath.dirname(file.path)
    entries = tuple(
        ReleaseEntry(
            name,
            _chart(item, folder, urls),
            tuple(_path(path, folder) for path in item["values"].items()),
            _wave(item["wave"]),
        )
        for name, item in _named(top["releases"], ("name", "chart", "version", "values", "wave"))
    )
    top.finish()
    return entries


def _named(listing: Field, keys: tuple[str, ...]) -> list[tuple[str, Field]]:
    named = [(item["name"].checked(check_docker_name), item) for item in listing.items() if item.is_mapping(keys)]
    seen = set()
    for name, item in named:
        if name and name in seen:
            item["name"].report(f"{name} is listed twice; give each its own name")
        seen.add(name)
    return named


def _chart(release: Field, folder: str, urls: dict[str, str]) -> str | PublishedChart:
    reference, version = release["chart"].text(required=True), release["version"].text()
    repository, _, name = reference.partition("/")
    if repository in (".", "..", ""):
        if reference and version:
            release["version"].report("must be left out for a chart in this repository, whose Chart.yaml sets it")
        return _path(release["chart"], folder)
    if repository not in urls or not name:
        release["chart"].report("must be a path that starts with ./ or ../, or REPOSITORY/CHART from `repositories`")
    elif not version:
        release["version"].report("is required for a published chart")
    return PublishedChart(urls.get(repository, ""), name, version)


def _path(field: Field, folder: str) -> str:
    try:
        return resolve(folder, field.text(required=True))
    except FileError as error:
        field.report(str(error))
        return ""


def _wave(field: Field) -> int:
    if type(field.value) is int or (isinstance(field.value, float) and field.value.is_integer()):
        return int(field.value)
    if field.value is not None:
        field.report("must be a whole number, without quotes")
    return 0
