"""A chart's files, from a folder or an archive."""

import posixpath
from dataclasses import dataclass

from reconcile import limits, yamlfile
from reconcile.charts.fields import Field
from reconcile.charts.job import Archive, TemplateFile
from reconcile.charts.sandbox import SANDBOX
from reconcile.charts.semver import Version, satisfies
from reconcile.desired import Chart, Compatibility
from reconcile.errors import InputError, Problem
from reconcile.files import File, Files, MissingFileError

ENGINE_VERSION = "2.2.2"
REQUIREMENTS = "requirements.yaml"


@dataclass(frozen=True)
class _ArchiveFiles:
    members: dict[str, bytes]
    sensitive: bool

    def read(self, path: str) -> File:
        if path not in self.members:
            raise MissingFileError(f"{path} does not exist")
        return File(path, self.members[path], self.sensitive)

    def walk(self, path: str) -> list[str]:
        return sorted(member for member in self.members if member.startswith(f"{path}/"))


@dataclass(frozen=True)
class Package:
    """Members are named by their paths inside the chart, and read only when they are needed."""

    files: Files
    root: str

    @classmethod
    def at(cls, path: str, files: Files) -> "Package":
        return cls.unpacked(files.read(path)) if path.endswith((".tgz", ".tar.gz")) else cls(files, path)

    @classmethod
    def unpacked(cls, archive: File) -> "Package":
        members = SANDBOX.unpack(Archive(archive.path, archive.data))
        by_path = {f"{archive.path}/{member}": data for member, data in members.items()}
        return cls(_ArchiveFiles(by_path, archive.sensitive), archive.path)

    def path(self, member: str) -> str:
        return member if self.root == "." else f"{self.root}/{member}"

    def find(self, member: str) -> File | None:
        try:
            return self.files.read(self.path(member))
        except MissingFileError:
            return None

    def metadata(self) -> tuple[Chart, Compatibility | None]:
        file = self.find("Chart.yaml")
        if file is None:
            raise InputError([Problem(self.root, "has no Chart.yaml; give the path of a chart's folder or .tgz file")])
        top = Field.root(yamlfile.load(file.data, file.path))
        if not top.is_mapping():
            top.finish()
        top.check_api_version()
        chart = Chart(top["name"].text(required=True), top["version"].text(required=True), top["appVersion"].text())
        required = top["swarmcliVersion"].text()
        top.finish()
        return chart, _compatibility(chart, required) if required else None

    def templates(self) -> tuple[TemplateFile, ...]:
        """In the order in which they render, with requirements.yaml last."""
        folder = self.path("templates")
        names = sorted(
            posixpath.basename(path) for path in self.files.walk(folder) if posixpath.dirname(path) == folder
        )
        if not names:
            raise InputError([Problem(folder, "holds no template; a chart needs at least one file directly in it")])
        if len(names) > limits.RELEASE_FILES:
            raise InputError([Problem(folder, f"holds more than the limit of {limits.RELEASE_FILES} files")])
        templates, size = [], 0
        for member in (*(f"templates/{name}" for name in names), REQUIREMENTS):
            if template := self.text(member):
                templates.append(template)
                size += len(template.text)
            if size > limits.RELEASE_BYTES:
                raise InputError([Problem(folder, f"is over the limit of {limits.RELEASE_BYTES // limits.MIB} MiB")])
        return tuple(templates)

    def text(self, member: str) -> TemplateFile | None:
        file = self.find(member)
        if file is None:
            return None
        if file.sensitive:
            raise InputError([Problem(file.path, "must not be encrypted; keep secret material in a values file")])
        try:
            return TemplateFile(member, file.path, file.data.decode("utf-8-sig").replace("\r\n", "\n"))
        except UnicodeDecodeError as error:
            line = file.data.count(b"\n", 0, error.start) + 1
            raise InputError([Problem(file.path, "is not UTF-8 text; save it as UTF-8", line)]) from None


def _compatibility(chart: Chart, required: str) -> Compatibility:
    try:
        if satisfies(required, Version.parse(ENGINE_VERSION)):
            return Compatibility("ok", required, ENGINE_VERSION)
    except ValueError as error:
        return Compatibility("unknown", required, ENGINE_VERSION, f"swarmcliVersion {required!r} is ignored: {error}")
    reason = (
        f"chart {chart.name} {chart.version} is incompatible: it needs chart engine {required}, and this is "
        f"{ENGINE_VERSION}; use another version of the chart, or upgrade the controller"
    )
    return Compatibility("incompatible", required, ENGINE_VERSION, reason)
