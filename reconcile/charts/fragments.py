"""What each template rendered, as YAML that points back to the template and knows its secret parts."""

from bisect import bisect_right
from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from typing import Any

from reconcile import yamlfile
from reconcile.charts.outline import outline
from reconcile.charts.output import WITHHELD, Output
from reconcile.charts.secret_marks import SecretText, is_secret, mark
from reconcile.charts.values import mapping_in
from reconcile.desired import Json
from reconcile.errors import InputError, Problem
from reconcile.yamlfile import Document, KeyPath


@dataclass(frozen=True)
class Fragment:
    document: Document
    output: Output
    marked: Json
    """The document's value, with a secret mark on each key and scalar that secret material had a part in."""

    def in_template(self, problem: Problem) -> Problem:
        return _in_template(problem, self.output)


def read_fragment(path: str, output: Output, public_keys: Container[str]) -> Fragment:
    """`toYaml` of a map with one secret makes all of its text secret, so keys that git shows anyway are exempt."""
    data = output.text.encode(errors="surrogateescape") if output.text.strip() else b""
    try:
        document = yamlfile.load(data, path, first_only=True)
        value = mapping_in(document)
    except InputError as error:
        raise InputError(_rendered_fault(problem, output) for problem in error.problems) from None
    if output.secret_spans and value:
        value = _marked(value, _secret_outline(data, output), public_keys)
    return Fragment(document, output, value)


def walk(value: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Every place in a document, parents first."""
    yield path, value
    if isinstance(value, dict | list):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from walk(child, (*path, step))


def _in_template(problem: Problem, output: Output) -> Problem:
    lines = output.source_lines
    return replace(problem, line=problem.line and lines[min(problem.line, len(lines)) - 1])


def _rendered_fault(problem: Problem, output: Output) -> Problem:
    message = f"in what this renders{f', line {problem.line}' if problem.line else ''}: {problem.message}"
    if output.secret_spans and problem.key:
        return _in_template(replace(problem, key="", message=f"{message}; {WITHHELD}"), output)
    return _in_template(replace(problem, message=message), output)


def _secret_outline(data: bytes, output: Output) -> Any:
    """The document's keys and leaves, marked if they overlap a secret span."""
    # libyaml counts characters from after a byte order mark.
    offset = int(output.text.startswith("\ufeff"))
    starts, ends = zip(*output.secret_spans, strict=True)

    def scalar(event: Any) -> str:
        span = bisect_right(ends, event.start_mark.index + offset)
        text: str = event.value
        return SecretText(text) if span < len(starts) and starts[span] < event.end_mark.index + offset else text

    return outline(data, scalar)


def _marked(value: Any, found: Any, public_keys: Container[str]) -> Any:
    if isinstance(value, dict):
        keys = {key: str(key) if key in public_keys else key for key in found}
        return {keys[key]: _marked(item, found[key], public_keys) for key, item in value.items()}
    if isinstance(value, list):
        return [_marked(item, part, public_keys) for item, part in zip(value, found, strict=True)]
    return mark(value) if is_secret(found) else value
