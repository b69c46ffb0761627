"""The files that a chart's manifest may name: those under files/, and values under values/."""

import posixpath
import re
from typing import Any

from reconcile.charts.package import Package
from reconcile.charts.secret_marks import is_secret, scalars
from reconcile.desired import Json
from reconcile.files import File, FileError, MissingFileError

_STEP = r"[^.\[\]]+"
_VALUES_PATH = re.compile(rf"{_STEP}(?:\.{_STEP}|\[[0-9]{{1,9}}\])*")


class ReferencedFiles:
    """Remembers what was read, by the paths under which a release record keeps it."""

    def __init__(self, package: Package, values: Json, document: Json) -> None:
        self.used: dict[str, File] = {}
        self._package = package
        self._values = values
        self._document = document

    def read(self, path: str) -> File:
        member = posixpath.normpath(path)
        if "$" in path:
            raise FileError("must not hold a $, since a chart names its files literally")
        if member.startswith("values/"):
            file = self._value(member)
        elif not member.startswith("files/"):
            raise FileError(f"{path!a} is outside files/; move the file into the chart's files/ folder")
        elif found := self._package.find(member):
            file = found
        else:
            raise MissingFileError(f"{member!a} is not in the chart; add it, or correct the path")
        self.used[member] = file
        return file

    def walk(self, path: str) -> list[str]:
        return []

    def _value(self, member: str) -> File:
        if member in self._paths_outside_configs():
            raise FileError("only a config's file may name values/, as values are kept in the release record")
        key = member.removeprefix("values/")
        value = _look_up(self._values, key) if _VALUES_PATH.fullmatch(key) else None
        if not isinstance(value, str) or not value:
            raise FileError(f"the value {key!a} must be text that is not empty; set it in a values file")
        return File(member, value.encode(), is_secret(value))

    def _paths_outside_configs(self) -> set[str]:
        return {
            posixpath.normpath(path)
            for section, key in (("secrets", "file"), ("services", "env_file"))
            for _, definition in _entries(self._document.get(section))
            for name, written in _entries(definition)
            if name == key
            for path in scalars(written)
            if isinstance(path, str)
        }


def _entries(value: Any) -> list[tuple[str, Any]]:
    return list(value.items()) if isinstance(value, dict) else []


def _look_up(value: Any, key: str) -> Any:
    for index, name in re.findall(rf"\[([0-9]+)\]|({_STEP})", key):
        if name and isinstance(value, dict):
            value = value.get(name)
        elif index and isinstance(value, list) and int(index) < len(value):
            value = value[int(index)]
        else:
            return None
    return value
