"""Reads and writes YAML, typing scalars as Go's yaml.v3 does and remembering the line of every value."""

import base64
import difflib
import io
import math
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from reconcile import limits
from reconcile.errors import InputError, Problem

KeyPath = tuple[str | int, ...]
"""The keys and list indexes that lead from the top of a document to one value."""
Scalar = str | int | float | bool | None

_WORDS: dict[str, Scalar] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
    **{sign + word: float(sign + "inf") for sign in ("", "+", "-") for word in (".inf", ".Inf", ".INF")},
}
_INTEGER = re.compile(r"[-+]?(?:0[xX][0-9a-fA-F]+|0[bB][01]+|0[oO][0-7]+|(?P<octal>0[0-7]*)|[1-9][0-9]{0,19})")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_TAG = "tag:yaml.org,2002:"
_TAGGED_TYPES = {_TAG + "int": int, _TAG + "float": float, _TAG + "bool": bool, _TAG + "null": type(None)}
# Text that other readers take for a boolean, a merge, a date or a number in base 60.
_AMBIGUOUS = re.compile(r"(?i:y|n|yes|no|on|off)|<<|=|[0-9]{4}-[0-9].*|[-+]?[0-9][0-9_]*(?::[0-9._]+)+")
_TOO_DEEP = f"is nested deeper than the limit of {limits.YAML_DEPTH} levels"
_NO_ANCHOR = "this *alias has no &anchor earlier in the same file; define one, or quote text that starts with *"
_SYNTAX_REMEDIES = {
    r"^ *\t": "indent with plain spaces, not tabs",
    r"[^\S \t\n]": "replace the no-break or wide spaces here with plain ones",
    r"^```": "remove the Markdown fence",
    r"^(?:<{7}|={7}|>{7})": "resolve the merge conflict",
}
_ODD_LINE_BREAK = re.compile("[\t\r\x85\u2028\u2029]")


@dataclass(slots=True)
class _Node:
    line: int
    content: "Scalar | list[_Node] | dict[str, _Node]"
    text: str | None = None
    """A scalar as it was typed."""
    key_lines: dict[str, int] | None = None
    nodes: int = 1
    characters: int = 0
    depth: int = 0

    def build(self) -> Any:
        if isinstance(self.content, dict):
            return {key: child.build() for key, child in self.content.items()}
        if isinstance(self.content, list):
            return [child.build() for child in self.content]
        return self.content


@dataclass(frozen=True)
class Document:
    name: str
    value: Any = field(repr=False)
    """Plain data with text keys. Aliases are expanded to copies, so changing one part changes no other."""
    unread_line: int | None
    """Where a second document starts, if `load` was told to read only the first."""
    nodes: int
    """Its size with aliases expanded."""
    _root: _Node = field(repr=False)

    def line(self, path: KeyPath) -> int | None:
        """The line of the key or list item at the path, or else of its nearest ancestor."""
        lines = [line for line, _ in self._descend(path)]
        return lines[-1] if lines else None

    def typed(self, path: KeyPath) -> str | None:
        """The scalar at the path as it was typed: `1.10` where the value is 1.1."""
        nodes = [self._root, *(node for _, node in self._descend(path))]
        return nodes[-1].text if len(nodes) > len(path) else None

    def problem(self, path: KeyPath, message: str) -> Problem:
        return Problem(self.name, message, self.line(path), format_path(path))

    def _descend(self, path: KeyPath) -> Iterator[tuple[int, _Node]]:
        node = self._root
        for step in path:
            if isinstance(node.content, dict) and node.key_lines and isinstance(step, str) and step in node.content:
                line, node = node.key_lines[step], node.content[step]
            elif isinstance(node.content, list) and isinstance(step, int) and 0 <= step < len(node.content):
                node = node.content[step]
                line = node.line
            else:
                return
            yield line, node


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
    return Document(name, root.build(), unread_line, reader.nodes, root)


def dump(value: Any) -> str:
    """Block-style YAML with sorted keys, which `load` and Go read back to the same value."""
    stream = io.StringIO()
    emit = yaml.CDumper(stream, allow_unicode=True, width=-1).emit
    emit(yaml.StreamStartEvent())
    emit(yaml.DocumentStartEvent())
    _write(value, emit)
    emit(yaml.DocumentEndEvent())
    emit(yaml.StreamEndEvent())
    return stream.getvalue()


def format_path(path: KeyPath) -> str:
    """Such as `services.web.ports[0]`, with no character that a terminal would act on."""
    steps = (f"[{step}]" if isinstance(step, int) else "." + _printable(step) for step in path)
    return "".join(steps).removeprefix(".")


def unknown_key(key: str, known: Iterable[str]) -> str:
    """The message for a key that is not one of the known ones."""
    by_lower_case = {name.lower(): name for name in sorted(known)}
    if nearest := difflib.get_close_matches(key[:100].strip().lower(), by_lower_case, n=1):
        return f"unknown key; did you mean {by_lower_case[nearest[0]]}?"
    if 0 < len(by_lower_case) <= 16:
        return f"unknown key; the keys here are {', '.join(by_lower_case.values())}"
    return "unknown key; remove it or correct its spelling"


def _printable(key: str) -> str:
    shown = key if len(key) <= 100 else key[:100] + "..."
    return shown if shown.isprintable() and shown == shown.strip() else ascii(shown)


def _resolve(text: str) -> Scalar:
    """What an unquoted scalar means."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "0123456789+-.":
        return text
    digits = text if text[0] == "." else text.replace("_", "")
    if match := _INTEGER.fullmatch(digits):
        integer = int(digits, 8 if match["octal"] else 0)
        if -(2**63) <= integer < 2**64:
            return integer
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        return number
    return text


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
        self._name = name
        self._next: Any = yaml.CBaseLoader(data).get_event
        self._anchors: dict[str, _Node | None] = {}
        self.nodes = 0
        self._characters = 0

    def document(self) -> _Node:
        self._next()
        if isinstance(self._next(), yaml.StreamEndEvent):
            return _Node(1, None)
        return self._node(self._next(), ())

    def next_document_line(self) -> int | None:
        while event := self._next():
            if isinstance(event, yaml.NodeEvent) and getattr(event, "value", None) != "":
                return _line(event)
        return None

    def _node(self, event: Any, path: KeyPath) -> _Node:
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self._alias(event, path)
        nodes, characters = self.nodes, self._characters
        if event.anchor:
            self._anchors[event.anchor] = None
        if kind is yaml.ScalarEvent:
            node = _Node(event.start_mark.line + 1, self._scalar(event, path), event.value)
            self._count(event, 1, len(event.value), 0)
        else:
            self._count(event, 1, 0, len(path) + 1)
            node = self._mapping(event, path) if kind is yaml.MappingStartEvent else self._sequence(event, path)
        if event.anchor and self._anchors[event.anchor] is None:
            node.nodes, node.characters = self.nodes - nodes, self._characters - characters
            self._anchors[event.anchor] = node
        return node

    def _alias(self, event: Any, path: KeyPath) -> _Node:
        node = self._anchors.get(event.anchor)
        if node is None:
            self._report(event, path, _NO_ANCHOR)
            return _Node(_line(event), {}, key_lines={})
        self._count(event, node.nodes, node.characters, len(path) + node.depth)
        return node

    def _scalar(self, event: Any, path: KeyPath) -> Scalar:
        text: str = event.value
        if event.tag is None or event.tag == "!":
            return text if event.style else _resolve(text)
        if event.tag == _TAG + "binary":
            try:
                return base64.b64decode(text).decode()
            except ValueError:
                self._report(event, path, "a !!binary value must be UTF-8 text in base64")
        elif wanted := _TAGGED_TYPES.get(event.tag):
            value = _resolve(text)
            if type(value) is wanted or (wanted is float and type(value) is int):
                return float(value) if wanted is float and isinstance(value, int) else value
            self._report(event, path, f"is not a valid !!{event.tag.removeprefix(_TAG)}")
        return text

    def _sequence(self, start: Any, path: KeyPath) -> _Node:
        items: list[_Node] = []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            items.append(self._node(event, (*path, len(items))))
        return _Node(_line(start), items, depth=1 + max((item.depth for item in items), default=0))

    def _mapping(self, start: Any, path: KeyPath) -> _Node:
        entries: dict[str, _Node] = {}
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
        return _Node(_line(start), entries, key_lines=lines, depth=depth)

    def _merge(self, event: Any, path: KeyPath, entries: dict[str, _Node], lines: dict[str, int]) -> None:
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


def _write(value: Any, emit: Callable[[yaml.Event], None]) -> None:
    if isinstance(value, dict):
        emit(yaml.MappingStartEvent(None, None, True, flow_style=False))
        for key in sorted(value):
            emit(_scalar_event(key))
            _write(value[key], emit)
        emit(yaml.MappingEndEvent())
    elif isinstance(value, list | tuple):
        emit(yaml.SequenceStartEvent(None, None, True, flow_style=False))
        for item in value:
            _write(item, emit)
        emit(yaml.SequenceEndEvent())
    else:
        emit(_scalar_event(value))


def _scalar_event(value: Scalar) -> yaml.ScalarEvent:
    style = None
    if isinstance(value, str):
        text = value
        if _resolve(text) is not text or _AMBIGUOUS.fullmatch(text) or _ODD_LINE_BREAK.search(text):
            style = '"'
        elif "\n" in text:
            style = "|"
    elif isinstance(value, float):
        text = repr(value).replace("inf", ".inf").replace("nan", ".nan")
    elif isinstance(value, int | None):
        text = "null" if value is None else str(value).lower()
    else:
        raise TypeError(f"{type(value).__name__} has no YAML form")
    return yaml.ScalarEvent(None, None, (True, True), text, style=style)
