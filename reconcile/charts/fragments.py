"""What each template rendered, as YAML that points back to the template and knows its secret parts."""

from bisect import bisect_right
from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from typing import Any

import yaml

from reconcile import yamlfile
from reconcile.charts.output import WITHHELD, Output
from reconcile.charts.secret_marks import SecretText, holds_secret, mark, rebuild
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
        value = _marked(value, _SecretFinder(output).find(), public_keys)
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


class _SecretFinder:
    """Builds a tree of the document's shape, whose keys and leaves are marked if they overlap a secret span."""

    def __init__(self, output: Output) -> None:
        self._next: Any = yaml.CBaseLoader(output.text.encode(errors="surrogateescape")).get_event
        # libyaml counts from after a byte order mark.
        self._offset = int(output.text.startswith("\ufeff"))
        self._starts, self._ends = zip(*output.secret_spans, strict=True)
        self._anchors: dict[str, Any] = {}

    def find(self) -> Any:
        while not isinstance(event := self._next(), yaml.NodeEvent):
            pass
        return self._node(event)

    def _node(self, event: Any) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._anchors[event.anchor or ""]
        node: Any
        if isinstance(event, yaml.ScalarEvent):
            node = self._scalar(event)
        else:
            node = []
            while not isinstance(child := self._next(), yaml.CollectionEndEvent):
                node.append(self._node(child))
            if isinstance(event, yaml.MappingStartEvent):
                node = _with_merges(dict(zip(node[::2], node[1::2], strict=True)))
        self._anchors[event.anchor] = node
        return node

    def _scalar(self, event: Any) -> Any:
        span = bisect_right(self._ends, event.start_mark.index + self._offset)
        overlaps = span < len(self._starts) and self._starts[span] < event.end_mark.index + self._offset
        return SecretText(event.value) if overlaps else event.value


def _with_merges(entries: dict[str, Any]) -> dict[str, Any]:
    merged = entries.get("<<")
    for source in merged if isinstance(merged, list) else [merged]:
        if isinstance(source, dict):
            entries |= {key: node for key, node in source.items() if key not in entries}
    return entries


def _marked(value: Any, found: Any, public_keys: Container[str]) -> Any:
    if isinstance(value, dict) and isinstance(found, dict) and value.keys() <= found.keys():
        keys = {key: str(key) if key in public_keys else key for key in found}
        return {keys[key]: _marked(item, found[key], public_keys) for key, item in value.items()}
    if isinstance(value, list) and isinstance(found, list) and len(value) == len(found):
        return [_marked(item, part, public_keys) for item, part in zip(value, found, strict=True)]
    # Where the two readings disagree, which takes an anchor that is reused inside itself, everything is secret.
    disagree = isinstance(value, dict | list) or isinstance(found, dict | list)
    return rebuild(value, mark, mark) if disagree or holds_secret(found) else value
