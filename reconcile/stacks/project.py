"""Plain stack files to a stack: variables, include, extends, profiles and the merging of several files."""

import posixpath
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal

from reconcile import limits, yamlfile
from reconcile.desired import KeyedDigest, Stack
from reconcile.errors import InputError, Problem
from reconcile.files import File, Files, resolve
from reconcile.stacks import schema
from reconcile.stacks.convert import CONTENT_KINDS, convert, definitions, granted_contents
from reconcile.stacks.envfiles import Assignment, read_dotenv
from reconcile.stacks.environment import resolve_environment
from reconcile.stacks.inputs import Inputs
from reconcile.stacks.manifest import write_manifest
from reconcile.stacks.merging import extend_service, override_service
from reconcile.stacks.places import Origin, Place, Section
from reconcile.stacks.report import DEEPEST, Report, ReportedError, Subject
from reconcile.stacks.shapes import Scope
from reconcile.stacks.variables import Variables
from reconcile.yamlfile import Document

_GROUPS = ("services", *schema.OBJECTS)
_Named = tuple[str, Place]
"""A file's path, and the place that names it."""
_Chain = tuple[tuple[str, str], ...]
"""The file and key of each service that led, by extends, to this one."""


def load_stack(
    release: str,
    files: Files,
    *,
    paths: Sequence[str],
    env_files: Sequence[str],
    env: Mapping[str, str],
    env_secrets: Sequence[File],
    unset_variables: Literal["error", "empty"],
    profiles: Sequence[str],
    digest: KeyedDigest,
) -> Stack:
    """Raises InputError with everything that is wrong with the files."""
    report = Report()
    loader = _Loader(Inputs(files, report), report)
    folder = posixpath.dirname(paths[0])
    variables = Variables(report, unset_is_empty=unset_variables == "empty")
    loader.define(variables, [(resolve(folder, ".env"), Place(Origin("")))], required=False)
    loader.define(variables, [(path, Place(Origin("envFiles"))) for path in env_files])
    variables.define((Assignment(name, value, Place(Origin("env"))) for name, value in env.items()), overrides=True)
    for file in env_secrets:
        variables.define(read_dotenv(replace(file, sensitive=True), report), overrides=True)

    model = loader.project([(path, Place(Origin(""))) for path in paths], variables, folder, ())
    if not any(plural in model.places for plural in ("services", "configs", "secrets")):
        report.add(Problem(paths[0], "has no services; if the stack is meant to be empty, write `services: {}`"))
    _apply_profiles(model, profiles, report)
    stack = convert(release, model, loader.inputs, report, digest=digest)
    return replace(stack, manifest=write_manifest(release, model, digest))


class _Loader:
    def __init__(self, inputs: Inputs, report: Report) -> None:
        self.inputs = inputs
        self._report = report
        self._documents: dict[str, tuple[Document, bool]] = {}
        self._nodes = 0
        self._includes = 0

    def define(self, variables: Variables, env_files: list[_Named], *, required: bool = True) -> None:
        for path, place in env_files:
            if file := self.inputs.read(path, place, required=required):
                variables.define(read_dotenv(file, self._report))

    def project(self, files: list[_Named], variables: Variables, folder: str, including: tuple[str, ...]) -> Section:
        """Several files merged. Paths in all of them are relative to the one folder."""
        documents = [self._document(path, place) for path, place in files]
        model = Section(Place(Origin(files[0][0])))
        for (path, _), found in zip(files, documents, strict=True):
            if found is None:
                # Without this file, whatever else seemed wrong might not be.
                self._report.raise_errors()
                continue
            document, encrypted = found
            later = self._file(
                document, Scope(self._report, variables, folder, encrypted), variables, (*including, path)
            )
            for plural in _GROUPS:
                if plural in later:
                    self._override(model, plural, later[plural])
        return model

    def _override(self, model: Section, plural: str, later: Section) -> None:
        group = model.section(plural)
        model.put(plural, group, group.place)
        for key, place in later.places.items():
            if plural == "services" and group.get(key) is not None and later.get(key) is not None:
                with self._report.about("service", key):
                    override_service(group[key], later[key], self._report)
            elif key in later:
                group.put(key, later[key], place)
            else:
                group.places[key] = place

    def _document(self, path: str, place: Place) -> tuple[Document, bool] | None:
        """The parsed file, and whether it was encrypted. One that cannot be parsed ends the load."""
        if path not in self._documents and (file := self.inputs.read(path, place)):
            document = yamlfile.load(file.data, path, first_only=True)
            if not isinstance(document.value, dict):
                state = "is empty" if document.value is None else "is not a stack file"
                raise InputError([Problem(path, f"{state}; it needs a top-level `services:`")])
            _report_unread(document, self._report)
            self._nodes += document.nodes
            if self._nodes > limits.YAML_NODES:
                raise InputError([Problem(path, f"takes the stack past the limit of {limits.YAML_NODES:,} YAML nodes")])
            self._documents[path] = document, file.sensitive
        return self._documents.get(path)

    def _file(self, document: Document, scope: Scope, variables: Variables, including: tuple[str, ...]) -> Section:
        top = Place(document)
        model: Section = schema.STACK_FILE.read(document.value, top, scope)[0]
        written = document.value.get("services")
        if isinstance(written, dict):
            model.put("services", Section(top.child("services")), top.child("services"))
            for key in written:
                model["services"].places[key] = model.at("services").child(key)
                with self._report.about("service", key):
                    if (service := self._service(document, key, scope, ())) is not None:
                        resolve_environment(service, variables, self.inputs, self._report)
                        model["services"][key] = service
        elif written is not None:
            self._report.error(top.child("services"), "must be a mapping by name")
        for kind in CONTENT_KINDS:
            for key, content in definitions(model, f"{kind}s"):
                with self._report.about(kind, key):
                    self._content_from_variable(content, variables)
        for entry, place in model.placed("include"):
            self._include(model, entry, place, variables, including)
        return model

    def _service(self, document: Document, key: str, scope: Scope, extending: _Chain) -> Section | None:
        """A service with what it extends beneath it."""
        written = document.value["services"][key]
        found = scope.read(schema.FILE_SERVICE, {} if written is None else written, Place(document, ("services", key)))
        if found is None:
            return None
        service: Section = found[0]
        if "extends" not in service.places:
            return service
        extends = service.pop("extends", None)
        base = None if extends is None else self._base(document, extends, scope, (*extending, (document.name, key)))
        if base is None:
            return None
        base.place = service.place
        return extend_service(base, service, self._report)

    def _base(self, document: Document, extends: Section, scope: Scope, extending: _Chain) -> Section | None:
        key = extends["service"]
        if "file" in extends.places:
            found = self._document(extends["file"], extends.at("file")) if "file" in extends else None
            if found is None:
                return None
            document, encrypted = found
            scope = replace(scope, folder=posixpath.dirname(extends["file"]), encrypted=encrypted)
        services = document.value.get("services")
        if not isinstance(services, dict) or key not in services:
            self._report.error(extends.at("service"), f"{document.name} has no service {key!a}")
        elif (document.name, key) in extending or len(extending) > DEEPEST:
            self._report.error(extends.place, f"services extend each other in a circle, or over {DEEPEST} deep")
        else:
            return self._service(document, key, scope, extending)
        return None

    def _include(
        self, model: Section, entry: Section, place: Place, variables: Variables, including: tuple[str, ...]
    ) -> None:
        files = entry.placed("path")
        if not files:
            return self._report.error(place, "needs a path")
        if any(path in including for path, _ in files) or len(including) > DEEPEST:
            return self._report.error(place, f"files include each other in a circle, or over {DEEPEST} deep")
        self._includes += len(files)
        if self._includes > limits.RELEASE_FILES:
            raise InputError([place.problem(f"is past the limit of {limits.RELEASE_FILES:,} files a release")])
        folder = entry.get("project_directory", posixpath.dirname(files[0][0]))
        own = variables.beneath()
        default = [(resolve(folder, ".env"), place)]
        self.define(own, entry.placed("env_file") or default, required="env_file" in entry)
        included = self.project(files, own, folder, including)
        for plural, group in included.items():
            for key in group.keys() & model.section(plural).keys():
                if group.section(key) != model[plural].section(key):
                    first = group.at(key).problem("")
                    self._report.error(
                        model[plural].at(key),
                        f"is also defined by the included {first.file}; rename one, or list an override file "
                        "after it in the include's path",
                    )
                del model[plural][key]
            self._override(model, plural, group)
        return None

    def _content_from_variable(self, content: Section, variables: Variables) -> None:
        if "environment" not in content or "content" in content.places:
            return
        name, place = content.pop("environment"), content.places.pop("environment")
        content.places["content"] = place
        with suppress(ReportedError):
            if found := variables.get(name):
                content.put("content", found.text, place._replace(secret_from=found.secret_from))
            else:
                self._report.unset(place, name)


def _report_unread(document: Document, report: Report) -> None:
    """What the Docker CLI passes over in silence."""
    if document.unread_line:
        message = "only the first YAML document of a file is deployed; move this one to a file of its own"
        report.warn(Place(Origin(document.name, document.unread_line)), message)
    for path, tag in document.tags.items():
        if tag in ("!reset", "!override"):
            message = f"{tag} is not supported, so the earlier value would stay; take that out of the file that sets it"
            report.error(Place(document, path), message)
        else:
            # Not quoted, as it may be a password.
            report.warn(Place(document, path), "loses its first word, which YAML reads as a !tag; put it in quotes")


def _apply_profiles(model: Section, active: Sequence[str], report: Report) -> None:
    """Remove the services whose profiles are all off, and the configs and secrets that only they use."""
    services = model.section("services")
    profiles = {key: service.pop("profiles", ()) for key, service in services.items()}
    off = {key for key, names in profiles.items() if names and not {*active} & {"*", *names}}
    for name in sorted({*active} - {"*"}.union(*profiles.values())):
        report.warn(model.place, f"no service has the profile {name!a}; check the application's profiles")
    left_out: set[Subject] = {grant for key in off for grant in granted_contents(services[key])}
    left_out -= {grant for key in services.keys() - off for grant in granted_contents(services[key])}
    left_out |= {("service", key) for key in off}
    report.forget(left_out)
    for kind, key in left_out:
        model.section(f"{kind}s").remove(key)
