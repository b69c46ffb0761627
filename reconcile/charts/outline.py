"""A second reading of a YAML document, for what the loader does not keep: how and where each scalar was written."""

from collections.abc import Callable
from typing import Any

import yaml


def outline(data: bytes, scalar: Callable[[Any], str]) -> Any:
    """A tree of the document's shape, with each key and leaf made from its parser event. The YAML must be valid."""
    next_event: Any = yaml.CBaseLoader(data).get_event
    anchors: dict[str | None, Any] = {}

    def node(event: Any) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return anchors[event.anchor]
        if isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = scalar(event)
            return anchors[event.anchor]
        is_mapping = isinstance(event, yaml.MappingStartEvent)
        collection = anchors[event.anchor] = dict[str, Any]() if is_mapping else list[Any]()
        while not isinstance(child := next_event(), yaml.CollectionEndEvent):
            if isinstance(collection, dict):
                key = node(child)
                collection[key] = node(next_event())
            else:
                collection.append(node(child))
        if isinstance(collection, dict):
            _apply_merges(collection)
        return collection

    while not isinstance(first := next_event(), yaml.NodeEvent):
        pass
    return node(first)


def _apply_merges(entries: dict[str, Any]) -> None:
    merged = entries.get("<<")
    for source in merged if isinstance(merged, list) else [merged]:
        if isinstance(source, dict):
            entries |= {key: node for key, node in source.items() if key not in entries}
