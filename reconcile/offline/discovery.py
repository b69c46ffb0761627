"""Finds what could be an application among a checkout's files, and gives each a name."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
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
_CHART_MEMBERS = ("Chart.yaml", "files", "requirements.yaml", "templates", "values.yaml")
_VARIANT = re.compile(r"[._-](?!base\.|common\.)[^/]+\.ya?ml")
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
    images: Mapping[str, str] = field(default_factory=dict, hash=False)
    """Each service's image as it is written, by its key."""
    left_out: str = ""
    """Why it is taken for no application, unless a swarm runs it."""
    values: tuple[str, ...] = ()
    """A chart's values files."""
    releases: frozenset[str] = frozenset()
    """The names in a release file."""

    @property
    def source(self) -> Json:
        path = self.paths[0]
        chart = {"path": path, "values": list(self.values)} if self.values else {"path": path}
        return {self.kind: {"compose": {"files": list(self.paths)}, "chart": chart}.get(self.kind, path)}

    @property
    def main_file(self) -> str:
        """What is read by whatever includes or uses it."""
        return posixpath.normpath(f"{self.paths[-1]}/Chart.yaml") if self.kind == "chart" else self.paths[-1]


@dataclass(frozen=True)
class _StackFile:
    path: str
    services: Json
    name: str
    size: int

    @cached_property
    def stem(self) -> str:
        return re.sub(r"(?:[.-](?:base|common))?\.ya?ml$", "", self.path)

    @cached_property
    def imageless(self) -> set[str]:
        return {key for key, service in self.services.items() if not {"image", "extends"} & {*service}}


def discover(files: Files, paths: Sequence[str], repository: str) -> tuple[list[Candidate], list[str]]:
    """The candidates, and the faults of files that look like stack files but cannot be read."""
    found = [Candidate(_name(f"{each}/stack.yml", repository), (str(each),), "chart") for each in _charts(paths)]
    stack_files, faults = [], []
    for path in loose_yaml(paths):
        try:
            data = files.read(path).data
            document = yamlfile.load(data, path, first_only=True) if _LOOKS_DEPLOYABLE.search(data) else None
        except FileError:
            continue
        except InputError as error:
            if re.search(rb"(?ms)^(?:\xef\xbb\xbf)?services:.*image:", data) and not _purpose(path):
                faults.append(str(error.problems[0]))
            continue
        if document and isinstance(top := document.value, dict):
            if _is_stack_file(top):
                name = top.get("name") if re.fullmatch(r"[\w-]+", str(top.get("name") or "")) else ""
                services = {key: each or {} for key, each in (top.get("services") or {}).items()}
                stack_files.append(_StackFile(path, services, str(name), document.nodes))
            elif releases := _releases(top):
                found.append(Candidate(_name(path, repository), (path,), "releaseFile", releases=releases))
    found += _stacks(stack_files, repository)
    found = [replace(each, left_out=_purpose(each.paths[-1]) or each.left_out) for each in found]
    return sorted(found, key=lambda each: each.paths), faults


def loose_yaml(paths: Sequence[str]) -> Iterator[str]:
    """The YAML files that are no part of a chart."""
    members = {chart / name for chart in _charts(paths) for name in _CHART_MEMBERS}
    for path in paths:
        if path.endswith((".yml", ".yaml")) and members.isdisjoint((PurePosixPath(path), *PurePosixPath(path).parents)):
            yield path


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
    name = re.sub(r"[^a-z0-9_]+", "-", text.lower()).strip("-_")
    whole_words = name[: _LONGEST_NAME + 1].rpartition("-")[0] if len(name) > _LONGEST_NAME else name
    return (whole_words or name[:_LONGEST_NAME]).strip("-_") or "app"


def image_name(reference: str) -> str:
    """Without registry, owner and tag. A variable is reduced to its $."""
    return re.sub(r"\$\{[^}]*\}", "$", reference).partition("@")[0].rpartition("/")[2].partition(":")[0]


def _is_stack_file(top: Json) -> bool:
    services, include = top.get("services"), top.get("include")
    if isinstance(services, dict) and services:
        bodies = [each for each in services.values() if each is not None]
        return all(isinstance(each, dict) for each in bodies) and any(_SERVICE_KEYS & {*each} for each in bodies)
    # GitLab's pipelines have an `include` too.
    entries = include if isinstance(include, list) else ()
    only_includes = all(key in ("include", "name", "version") or key.startswith("x-") for key in top)
    return bool(entries) and only_includes and all("path" in each for each in entries if isinstance(each, dict))


def _releases(top: Json) -> frozenset[str]:
    entries = top["releases"] if isinstance(top.get("releases"), list) else ()
    return frozenset(str(each.get("name", "")) for each in entries if isinstance(each, dict) and "chart" in each)


def _charts(paths: Sequence[str]) -> list[PurePosixPath]:
    return [PurePosixPath(path).parent for path in paths if posixpath.basename(path) == "Chart.yaml"]


def _stacks(stack_files: list[_StackFile], repository: str) -> Iterator[Candidate]:
    pairs = list(_pairs(stack_files))
    fragments = {file.path for base, file in pairs if _is_fragment(file, base)}
    bases = {base.path: file.path for base, file in pairs if file.path in fragments and not _purpose(file.path)}
    for base, file in pairs:
        folders = PurePosixPath(file.path).parent.relative_to(PurePosixPath(base.path).parent).parts
        own = [word for word in (*folders, *_words(file.path)) if word not in (*_words(base.path), *_GENERIC)]
        name = valid_name("-".join([base.name or _name(base.path, repository), *own]))
        reason = "" if file.path in fragments else f"it may override {base.path}"
        yield _candidate(name, (base, file), reason)
    for file in (each for each in stack_files if each.path not in fragments):
        reason = f"it is the base of {bases[file.path]}" if file.path in bases else ""
        yield _candidate(valid_name(file.name or _name(file.path, repository)), (file,), reason)


def _candidate(name: str, files: tuple[_StackFile, ...], left_out: str) -> Candidate:
    services = {key: "" for file in files for key in file.services}
    services |= {key: str(each["image"]) for file in files for key, each in file.services.items() if "image" in each}
    unbuilt = sorted(key for key in services if all(key in file.imageless for file in files if key in file.services))
    reason = left_out or (f"no image for {', '.join(unbuilt)}" if unbuilt else "")
    return Candidate(name, tuple(file.path for file in files), images=services, left_out=reason)


def _pairs(stack_files: list[_StackFile]) -> Iterator[tuple[_StackFile, _StackFile]]:
    """Each file that may be an override, after its likeliest base in the same folder or above."""
    by_folder: dict[PurePosixPath, list[_StackFile]] = {}
    for file in stack_files:
        by_folder.setdefault(PurePosixPath(file.path).parent, []).append(file)
    for file in stack_files:
        nearby = (each for folder in PurePosixPath(file.path).parents for each in by_folder.get(folder, ()))
        bases = [each for each in nearby if each is not file and _may_override(file, each)]
        if bases:
            yield max(bases, key=lambda each: (_extends_name(file, each), not _words(each.path))), file


def _may_override(file: _StackFile, base: _StackFile) -> bool:
    if _extends_name(file, base):
        return _says_override(file) or not file.services.keys().isdisjoint(base.services)
    completes = bool(file.imageless) and file.imageless <= base.services.keys() - base.imageless
    return completes and not _is_only_built(file) and not _extends_name(base, file)


def _is_fragment(file: _StackFile, base: _StackFile) -> bool:
    """A file with a longer name may also be a whole variant of its neighbour, and is then about as long."""
    only_images = all(each.keys() <= {"image", "deploy"} for each in file.services.values())
    return bool(file.imageless) or _says_override(file) or only_images or file.size * 2 < base.size


def _is_only_built(file: _StackFile) -> bool:
    return any("build" in file.services[key] for key in file.imageless)


def _says_override(file: _StackFile) -> bool:
    return "override" in posixpath.basename(file.path)


def _extends_name(file: _StackFile, base: _StackFile) -> bool:
    return file.path.startswith(base.stem) and bool(_VARIANT.fullmatch(file.path, len(base.stem)))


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
