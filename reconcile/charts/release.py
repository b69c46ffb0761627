"""Renders one release of a chart."""

import hashlib
import json
import posixpath
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import astuple, replace

from reconcile import limits
from reconcile.charts.fragments import Fragment, read_fragment
from reconcile.charts.job import Job, Rendering
from reconcile.charts.manifest import Manifest
from reconcile.charts.masking import Masker, public_words
from reconcile.charts.package import REQUIREMENTS, Package
from reconcile.charts.references import ReferencedFiles
from reconcile.charts.release_file import ReleaseEntry
from reconcile.charts.requirements import requirements_of
from reconcile.charts.sandbox import SANDBOX
from reconcile.charts.secret_marks import holds_secret
from reconcile.charts.values import read_values
from reconcile.desired import Json, KeyedDigest, Release, Stack
from reconcile.errors import InputError, Problem
from reconcile.files import File, Files

Converter = Callable[[Json, str, Files], Stack]
"""From a manifest, what errors are to call it, and the files that it may name."""


def render_release(
    entry: ReleaseEntry, package: Package, overrides: Iterable[File], convert: Converter, digest: KeyedDigest
) -> Release:
    chart, compatibility = package.metadata()
    try:
        defaults, schema = package.find("values.yaml"), package.text("values.schema.json")
        values = read_values([*([defaults] if defaults else []), *overrides])
        job = Job(entry.name, chart, package.templates(), values, schema if schema and schema.text.strip() else None)
        return replace(_render(job, package, convert, digest), wave=entry.wave, compatibility=compatibility)
    except InputError as error:
        if compatibility and compatibility.status == "incompatible":
            raise InputError([Problem(package.path("Chart.yaml"), compatibility.reason), *error.problems]) from None
        raise


def _render(job: Job, package: Package, convert: Converter, digest: KeyedDigest) -> Release:
    rendering = SANDBOX.render(job)
    public = public_words(job.templates, job.values) if holds_secret(job.values) else frozenset()
    fragments = _fragments(job, rendering, public)
    declaration = fragments.pop(REQUIREMENTS, None)
    manifest = Manifest(package.path("templates"), list(fragments.values()))
    masker = Masker(job.release, digest, rendering.values, manifest, public)
    files = ReferencedFiles(package, rendering.values, manifest.document)
    try:
        if problems := manifest.problems():
            raise InputError(problems)
        stack = convert(manifest.document, manifest.origin, files)
    except InputError as error:
        raise InputError(masker.problem(manifest.in_template(problem)) for problem in error.problems) from None
    return Release(
        stack=masker.stack(replace(stack, warnings=(*stack.warnings, *manifest.warnings()))),
        chart=job.chart,
        values=masker.masked_values(),
        files={path: masker.file(path, file) for path, file in sorted(files.used.items())},
        requirements=requirements_of(stack, declaration),
        inputs=_inputs(job, files.used, digest),
        reproducible=rendering.repeatable,
    )


def _fragments(job: Job, rendering: Rendering, public: Container[str]) -> dict[str, Fragment]:
    fragments, nodes = {}, 0
    problems: list[Problem] = []
    for template in job.templates:
        if not posixpath.basename(template.name).startswith("_"):
            try:
                fragments[template.name] = read_fragment(template.path, rendering.outputs[template.name], public)
            except InputError as error:
                problems += error.problems
            else:
                nodes += fragments[template.name].document.nodes
        if nodes > limits.YAML_NODES:
            raise InputError(
                [Problem(template.path, f"takes the chart past the limit of {limits.YAML_NODES:,} YAML nodes")]
            )
    if problems:
        raise InputError(problems)
    return fragments


def _inputs(job: Job, files: Mapping[str, File], digest: KeyedDigest) -> str:
    """Leaves out what cannot change the result, such as a README, a comment among the values or a new encryption."""
    shipped = {path: file for path, file in files.items() if path.startswith("files/")}
    inputs = [
        job.release,
        astuple(job.chart),
        {template.name: template.text for template in job.templates},
        job.values,
        {path: hashlib.sha256(file.data).hexdigest() for path, file in shipped.items()},
    ]
    data = json.dumps(inputs, sort_keys=True).encode()
    secret = holds_secret(job.values) or any(file.sensitive for file in shipped.values())
    return digest(data) if secret else hashlib.sha256(data).hexdigest()
