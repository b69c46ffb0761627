"""From bytes to a document, within the limits on size and depth."""

import base64
import re
from typing import Any

import yaml

from reconcile import limits
from reconcile.errors import InputError, Problem
from reconcile.yamlfile.document import Document, KeyPath, Node, format_path
from reconcile.yamlfile.scalars import Scalar, resolve

_TAG = "tag:yaml.org,2002:"
_TAGGED_TYPES = {_TAG + "int": int, _TAG + "float": float, _TAG + "bool": bool, _TAG + "null": type(None)}
_TOO_DEEP = f"is nested deeper than the limit of {limits.YAML_DEPTH} levels"
_NO_ANCHOR = "this *alias has no &anchor earlier in the same file; define one, or quote text that starts with *"
_SYNTAX_REMEDIES = {
    r"^ *\t": "indent with plain spaces, not tabs",
    r"[^\S \t\n]": "replace the no-break or wide spaces here with plain ones",
    r"^```": "remove the Markdown fence",
    r"^(?:<{7}|={7}|>{7})": "resolve the merge conflict",
}


def load(data: bytes, name: str, *, first_only: bool = False) -> Document:
    """Parse one document; an empty file's value is None. No error quotes a value, which may be secret."""
    if len(data) > limits.FILE_BYTES:
        raise InputError([Problem(name, f"is larger than the limit of {limits.FILE_BYTES // limits.MIB} MiB a file")])
    reader = _Reader(data, name)
    try:
        root = reader.document()
        unread_line = reader.next_document_line()
    except yaml.MarkedYAMLError as error:
        raise InputError([*reader.problems, _syntax_problem(name, data, error)]) from None
    except yaml.reader.ReaderError as error:
        message = f"is not YAML text ({error.reason}); save it as UTF-8, without control characters"
        raise InputError([Problem(name, message, data.count(b"\n", 0, error.position) + 1)]) from None
    if unread_line and not first_only:
        reader.problems.append(Problem(name, "a second YAML document starts here; keep one to a file", unread_line))
    if reader.problems:
        raise InputError(reader.problems)
    return Document(name, root.build(), unread_line, reader.nodes, reader.tags, root)


def _syntax_problem(name: str, data: bytes, error: yaml.MarkedYAMLError) -> Problem:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    if "nesting depth" in str(error.problem):
        return Problem(name, _TOO_DEEP, line)
    message = f"invalid YAML: {error.problem}"
    if error.context and error.context_mark:
        message += f" ({error.context}, from line {error.context_mark.line + 1})"
    nearby = b"\n".join(data.splitlines()[max(line - 2, 0) : line]).decode(errors="replace")
    remedies = (remedy for sign, remedy in _SYNTAX_REMEDIES.items() if re.search(sign, nearby, re.MULTILINE))
    remedy = next(remedies, "check the indentation and quoting")
    return Problem(name, f"{message}; {remedy}", line)


class _Reader:
    """Builds nodes from libyaml's events. An alias shares its anchor's node, so sizes are known before expanding."""

    def __init__(self, data: bytes, name: str) -> None:
        self.problems: list[Problem] = []
        self.tags: dict[KeyPath, str] = {}
        self._name = name
        self._next: Any = yaml.CBaseLoader(data).get_event
        self._anchors: dict[str, Node | None] = {}
        self.nodes = 0
        self._characters = 0

    def document(self) -> Node:
        self._next()
        if isinstance(self._next(), yaml.StreamEndEvent):
            return Node(1, None)
        return self._node(self._next(), ())

    def next_document_line(self) -> int | None:
        while event := self._next():
            if isinstance(event, yaml.NodeEvent) and getattr(event, "value", None) != "":
                return _line(event)
        return None

    def _node(self, event: Any, path: KeyPath) -> Node:
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self._alias(event, path)
        nodes, characters = self.nodes, self._characters
        if event.tag and event.tag.startswith("!") and event.tag != "!":
            self.tags[path] = event.tag
        if event.anchor:
            self._anchors[event.anchor] = None
        if kind is yaml.ScalarEvent:
            node = Node(event.start_mark.line + 1, self._scalar(event, path), event.value)
            self._count(event, 1, len(event.value), 0)
        else:
            self._count(event, 1, 0, len(path) + 1)
            node = self._mapping(event, path) if kind is yaml.MappingStartEvent else self._sequence(event, path)
        if event.anchor and self._anchors[event.anchor] is None:
            node.nodes, node.characters = self.nodes - nodes, self._characters - characters
            self._anchors[event.anchor] = node
        return node

    def _alias(self, event: Any, path: KeyPath) -> Node:
        node = self._anchors.get(event.anchor)
        if node is None:
            self._report(event, path, _NO_ANCHOR)
            return Node(_line(event), {}, key_lines={})
        self._count(event, node.nodes, node.characters, len(path) + node.depth)
        return node

    def _scalar(self, event: Any, path: KeyPath) -> Scalar:
        text: str = event.value
        if event.tag is None or event.tag == "!":
            return text if event.style else resolve(text)
        if event.tag == _TAG + "binary":
            try:
                return base64.b64decode(text).decode()
            except ValueError:
                self._report(event, path, "a !!binary value must be UTF-8 text in base64")
        elif wanted := _TAGGED_TYPES.get(event.tag):
            value = resolve(text)
            if type(value) is wanted or (wanted is float and type(value) is int):
                return float(value) if wanted is float and isinstance(value, int) else value
            self._report(event, path, f"is not a valid !!{event.tag.removeprefix(_TAG)}")
        return text

    def _sequence(self, start: Any, path: KeyPath) -> Node:
        items: list[Node] = []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            items.append(self._node(event, (*path, len(items))))
        return Node(_line(start), items, depth=1 + max((item.depth for item in items), default=0))

    def _mapping(self, start: Any, path: KeyPath) -> Node:
        entries: dict[str, Node] = {}
        lines: dict[str, int] = {}
        merge = None
        while type(event := self._next()) is not yaml.MappingEndEvent:
            key = self._node(event, (*path, "?")).text
            if key is None:
                self._report(event, path, "a key must be text; quote a value that starts with { or [")
                self._node(self._next(), (*path, "?"))
                continue
            if key in lines:
                self._report(event, (*path, key), f"repeats the key on line {lines[key]}; keep one of them")
            lines[key] = _line(event)
            entries[key] = self._node(self._next(), (*path, key))
            if key == "<<" and not getattr(event, "style", None):
                merge = event
        if merge:
            self._merge(merge, (*path, "<<"), entries, lines)
        depth = 1 + max((entry.depth for entry in entries.values()), default=0)
        return Node(_line(start), entries, key_lines=lines, depth=depth)

    def _merge(self, event: Any, path: KeyPath, entries: dict[str, Node], lines: dict[str, int]) -> None:
        merged = entries.pop("<<", None)
        for source in [] if merged is None else merged.content if isinstance(merged.content, list) else [merged]:
            if not isinstance(source.content, dict) or source.key_lines is None:
                self._report(event, path, "only a mapping, or a list of mappings, can be merged")
                continue
            for key, node in source.content.items():
                if key not in entries:
                    entries[key], lines[key] = node, source.key_lines[key]

    def _count(self, event: Any, nodes: int, characters: int, depth: int) -> None:
        self.nodes += nodes
        self._characters += characters
        if depth > limits.YAML_DEPTH:
            excess = _TOO_DEEP
        elif self.nodes > limits.YAML_NODES:
            excess = f"expands past the limit of {limits.YAML_NODES:,} YAML nodes"
        elif self._characters > limits.RELEASE_BYTES:
            excess = f"expands past the limit of {limits.RELEASE_BYTES // limits.MIB} MiB"
        else:
            return
        raise InputError([Problem(self._name, excess, _line(event))])

    def _report(self, event: Any, path: KeyPath, message: str) -> None:
        self.problems.append(Problem(self._name, message, _line(event), format_path(path)))


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
