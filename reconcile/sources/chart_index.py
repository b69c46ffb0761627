"""A chart repository's index.yaml, in Helm's format."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import yaml

from reconcile import limits
from reconcile.charts.semver import Version

# The depths of `entries.CHART[n].version` and of `entries.CHART[n].urls[0]`.
_FIELD_DEPTH, _URL_DEPTH = 4, 5


@dataclass(frozen=True, slots=True)
class Entry:
    version: str
    url: str
    digest: str

    def has_version(self, wanted: str) -> bool:
        with suppress(ValueError):
            return Version.parse(self.version) == Version.parse(wanted)
        return self.version == wanted

    @property
    def sha256(self) -> str | None:
        match = re.fullmatch("(?:sha256:)?([0-9a-f]{64})", self.digest.lower())
        return match[1] if match else None


Index = dict[str, list[Entry]]


def parse_index(data: bytes) -> Index:
    """Raises ValueError. Streams the three keys that matter, as an index may be far larger than any other YAML file."""
    found: dict[tuple[Any, Any], dict[Any, str]] = {}
    is_index = False
    try:
        for path, text in _walk(data):
            if path[:1] != ["entries"]:
                continue
            is_index = True
            if text and (
                (len(path) == _FIELD_DEPTH and path[3] in ("version", "digest"))
                or (len(path) == _URL_DEPTH and path[3:] == ["urls", 0])
            ):
                found.setdefault((path[1], path[2]), {})[path[3]] = text
    except yaml.YAMLError:
        raise ValueError("it is not valid YAML") from None
    if not is_index:
        raise ValueError("it has no `entries`")
    index: Index = {}
    for (chart, _), keys in found.items():
        index.setdefault(chart, []).append(Entry(keys.get("version", ""), keys.get("urls", ""), keys.get("digest", "")))
    return index


def _walk(data: bytes) -> Iterator[tuple[list[Any], str]]:
    """The path and text of every value. The last step of a path is None while a mapping waits for a key."""
    parser: Any = yaml.CBaseLoader(data)
    path: list[Any] = []
    anchors: dict[str, str] = {}
    while (event := parser.get_event()) and not isinstance(event, yaml.DocumentEndEvent):
        if isinstance(event, yaml.CollectionStartEvent):
            yield path, ""
            path.append(0 if isinstance(event, yaml.SequenceStartEvent) else None)
            if len(path) > limits.YAML_DEPTH:
                raise ValueError("it is nested too deeply")
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            path.pop()
        elif isinstance(event, yaml.ScalarEvent | yaml.AliasEvent) and path:
            text = _text(event, anchors)
            if path[-1] is None:
                path[-1] = text
                continue
            yield path, text
        if path:
            path[-1] = path[-1] + 1 if isinstance(path[-1], int) else None


def _text(event: Any, anchors: dict[str, str]) -> str:
    if isinstance(event, yaml.AliasEvent):
        return anchors.get(event.anchor or "", "")
    text: str = "" if not event.style and event.value in ("null", "~") else event.value.strip()
    if event.anchor:
        anchors[event.anchor] = text
    return text
