"""Renders the templates of one chart: this package's entry point."""

from collections.abc import Sequence
from typing import Any

from reconcile import limits
from reconcile.charts.gotemplate.evaluator import Evaluator
from reconcile.charts.gotemplate.formatting import show
from reconcile.charts.gotemplate.nodes import is_blank
from reconcile.charts.gotemplate.source import Template, parse
from reconcile.charts.gotemplate.types import Struct, to_bytes
from reconcile.charts.job import Job, Rendering, TemplateFile
from reconcile.charts.secret_marks import holds_secret, mark
from reconcile.errors import InputError, Problem


def render_templates(job: Job) -> Rendering:
    """Raises InputError. The job's values are changed wherever a template changes them."""
    chart = job.chart
    fields = {
        "Values": job.values,
        "Release": Struct("charts.ReleaseMeta", {"Name": job.release, "Namespace": job.release, "Revision": 1}),
        "Chart": Struct(
            "charts.ChartMeta", {"Name": chart.name, "Version": chart.version, "AppVersion": chart.app_version}
        ),
    }
    context = Struct("charts.RenderContext", fields)
    evaluator = Evaluator(_parse_all(job.templates), with_secrets=holds_secret(job.values))
    outputs = {file.name: evaluator.render(file.name, context) for file in job.templates}
    return Rendering(outputs, _as_data(job.values), evaluator.repeatable)


def _parse_all(files: Sequence[TemplateFile]) -> dict[str, Template]:
    """Files share their definitions, and a later one wins unless it is blank."""
    templates: dict[str, Template] = {}
    problems: list[Problem] = []
    for file in files:
        try:
            defined = parse(file.name, file.path, file.text)
        except InputError as error:
            problems += error.problems
            continue
        templates |= {name: new for name, new in defined.items() if name not in templates or not is_blank(new.body)}
    if problems:
        raise InputError(problems)
    return templates


def _as_data(value: Any, depth: int = 0) -> Any:
    """Whatever a template put among the values, as something that a record can hold."""
    if depth > limits.YAML_DEPTH:
        raise RecursionError
    if isinstance(value, dict):
        return {_as_data(key): _as_data(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_data(item, depth + 1) for item in value]
    if not isinstance(value, Struct | complex | str):
        return value
    text = to_bytes(show(value)).decode(errors="replace")
    return mark(text) if holds_secret(value) else text
