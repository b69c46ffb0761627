"""Finds what could be an application among a checkout's files, and gives each a name."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from reconcile import yamlfile
from reconcile.desired import Json
from reconcile.errors import InputError
from reconcile.files import FileError, Files

_LONGEST_NAME = 30
"""It leaves room for a service's key in the 63 characters of a service's name."""
_GENERIC = frozenset({"docker", "compose", "stack", "stacks", "swarm", "override", "release", "releases", "deploy"})
_NOT_DEPLOYED = frozenset(
    {"ci", "dev", "devcontainer", "development", "dist", "e2e", "example", "sample", "template", "test", "tmpl"}
)
_NOT_DEPLOYED_FOLDERS = frozenset({".devcontainer", "fixtures", "node_modules", "test", "testdata", "tests", "vendor"})
_LOOKS_DEPLOYABLE = re.compile(rb"services|include|releases")
_SERVICE_KEYS = frozenset(
    {"build", "command", "configs", "deploy", "env_file", "environment", "extends", "image", "labels", "logging"}
    | {"networks", "ports", "secrets", "volumes"}
)


@dataclass(frozen=True)
class Candidate:
    name: str
    paths: tuple[str, ...]
    """A stack file and its override, a release file, or a chart's folder."""
    kind: str = "compose"
    services: frozenset[str] = frozenset()
    left_out: str = ""
    """Why it is taken for no application, unless a swarm runs it."""

    @property
    def source(self) -> Json:
        path = self.paths[0]
        return {self.kind: {"compose": {"files": list(self.paths)}, "chart": {"path": path}}.get(self.kind, path)}


@dataclass(frozen=True)
class _StackFile:
    path: str
    services: Json
    name: str
    size: int

    @property
    def imageless(self) -> set[str]:
        return {key for key, service in self.services.items() if not {"image", "extends"} & {*(service or ())}}


def discover(files: Files, paths: Sequence[str], repository: str) -> tuple[list[Candidate], list[str]]:
    """The candidates, and the faults of files that look like stack files but cannot be read."""
    charts = [PurePosixPath(path).parent for path in paths if posixpath.basename(path) == "Chart.yaml"]
    found = [Candidate(_name(f"{each}/stack.yml", repository), (str(each),), "chart") for each in charts]
    templates = {chart / name for chart in charts for name in ("templates", "files", "values.yaml")}
    stack_files, faults = [], []
    for path in paths:
        if not path.endswith((".yml", ".yaml")) or templates & {PurePosixPath(path), *PurePosixPath(path).parents}:
            continue
        try:
            data = files.read(path).data
            document = yamlfile.load(data, path, first_only=True) if _LOOKS_DEPLOYABLE.search(data) else None
        except FileError:
            continue
        except InputError as error:
            if re.search(rb"(?m)^(?:\xef\xbb\xbf)?services:", data) and not _purpose(path):
                faults.append(str(error.problems[0]))
            continue
        if document and isinstance(top := document.value, dict):
            if _is_stack_file(top):
                name = top.get("name") if re.fullmatch(r"[\w-]+", str(top.get("name") or "")) else ""
                stack_files.append(_StackFile(path, top.get("services") or {}, str(name), document.nodes))
            elif _is_release_file(top):
                found.append(Candidate(_name(path, repository), (path,), "releaseFile"))
    found += _stacks(stack_files, repository)
    found = [replace(each, left_out=_purpose(each.paths[-1]) or each.left_out) for each in found]
    return sorted(found, key=lambda each: each.paths), faults


def with_distinct_names(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Namesakes are told apart by their folders, or else by a number."""
    counts = Counter(each.name for each in candidates)
    taken = {name for name, count in counts.items() if count == 1}
    named = []
    for each in candidates:
        if counts[each.name] > 1:
            folders = [valid_name(part) for part in PurePosixPath(each.paths[-1]).parent.parts]
            folder = [part for part in folders if part != each.name and part not in _GENERIC][-1:]
            each = replace(each, name=unused_name(valid_name("-".join([*folder, each.name])), taken))
        named.append(each)
    return named


def unused_name(name: str, taken: set[str]) -> str:
    found = next(each for n in range(1, len(taken) + 2) if (each := f"{name}-{n}" if n > 1 else name) not in taken)
    taken.add(found)
    return found


def valid_name(text: str) -> str:
    return re.sub(r"[^a-z0-9_]+", "-", text.lower())[:_LONGEST_NAME].strip("-_") or "app"


def _is_stack_file(top: Json) -> bool:
    services, include = top.get("services"), top.get("include")
    if isinstance(services, dict) and services:
        bodies = [each for each in services.values() if each is not None]
        return all(isinstance(each, dict) for each in bodies) and any(_SERVICE_KEYS & {*each} for each in bodies)
    # GitLab's pipelines have an `include` too.
    entries = include if isinstance(include, list) else ()
    only_includes = all(key in ("include", "name", "version") or key.startswith("x-") for key in top)
    return bool(entries) and only_includes and all(isinstance(each, str) or "path" in (each or ()) for each in entries)


def _is_release_file(top: Json) -> bool:
    releases = top.get("releases")
    return isinstance(releases, list) and any(isinstance(each, dict) and "chart" in each for each in releases)


def _stacks(stack_files: list[_StackFile], repository: str) -> Iterator[Candidate]:
    by_folder: dict[PurePosixPath, list[_StackFile]] = {}
    for file in stack_files:
        by_folder.setdefault(PurePosixPath(file.path).parent, []).append(file)
    pairs = []
    for file in stack_files:
        nearby = (each for folder in PurePosixPath(file.path).parents for each in by_folder.get(folder, ()))
        bases = [each for each in nearby if each is not file and _may_override(file, each)]
        if base := max(bases, key=lambda each: (_extends_name(file, each), len(_words(each.path)) == 0), default=None):
            pairs.append((base, file))
    pairs = [(base, file) for base, file in pairs if _extends_name(file, base) or not _is_only_built(file)]
    sure = [(base, file) for base, file in pairs if _is_fragment(file, base)]
    overrides = {file.path: base.path for base, file in sure}
    overridden = {base.path: file.path for base, file in sure if not _purpose(file.path)}
    for base, file in pairs:
        name = base.name or _name(base.path, repository)
        folders = PurePosixPath(file.path).parent.relative_to(PurePosixPath(base.path).parent).parts
        own = [word for word in (*folders, *_words(file.path)) if word not in (*_words(base.path), *_GENERIC)]
        services = frozenset(base.services | file.services)
        reason = _unbuilt(
            file.imageless - (base.services.keys() - base.imageless)
            | base.imageless - (file.services.keys() - file.imageless)
        )
        reason = reason if file.path in overrides else f"it may override {base.path}"
        yield Candidate(valid_name("-".join([name, *own])), (base.path, file.path), services=services, left_out=reason)
    for file in stack_files:
        if file.path not in overrides:
            reason = (
                f"it is the base of {overridden[file.path]}" if file.path in overridden else _unbuilt(file.imageless)
            )
            name = valid_name(file.name or _name(file.path, repository))
            yield Candidate(name, (file.path,), services=frozenset(file.services), left_out=reason)


def _may_override(file: _StackFile, base: _StackFile) -> bool:
    completes = bool(file.imageless) and file.imageless <= base.services.keys() - base.imageless
    return completes or (
        _extends_name(file, base) and (_says_override(file) or bool(file.services.keys() & base.services))
    )


def _is_fragment(file: _StackFile, base: _StackFile) -> bool:
    """A file with a longer name may also be a whole variant of its neighbour, and is then about as long."""
    return bool(file.imageless) or _says_override(file) or file.size * 2 < base.size


def _is_only_built(file: _StackFile) -> bool:
    return any("build" in (file.services[key] or ()) for key in file.imageless)


def _says_override(file: _StackFile) -> bool:
    return "override" in posixpath.basename(file.path)


def _extends_name(file: _StackFile, base: _StackFile) -> bool:
    stem = re.sub(r"(?:[.-](?:base|common))?\.ya?ml$", "", base.path)
    return re.fullmatch(rf"{re.escape(stem)}[._-](?!base\.|common\.)[^/]+\.ya?ml", file.path) is not None


def _unbuilt(services: set[str]) -> str:
    return f"no image for {', '.join(sorted(services))}" if services else ""


def _purpose(path: str) -> str:
    """What a path says that its file is for, if that is not deploying."""
    *folders, name = path.lower().split("/")
    marks = {*folders} & _NOT_DEPLOYED_FOLDERS | {*name.split(".")[1:]} & _NOT_DEPLOYED
    if re.search("compose|stack", name):
        marks |= {*re.split("[._-]", name)} & {"test", "e2e"}
    return f"its path says {min(marks)}" if marks else ""


def _words(path: str) -> list[str]:
    words = re.split(r"[.-]+", PurePosixPath(path).stem.lower())
    return [word for word in words if word and word not in (*_GENERIC, "base", "common")]


def _name(path: str, repository: str) -> str:
    folders = (part for part in PurePosixPath(path).parent.parts[::-1] if valid_name(part) not in _GENERIC)
    return valid_name("-".join(_words(path)) or next(folders, repository))
