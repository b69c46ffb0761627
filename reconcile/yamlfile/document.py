"""A parsed file, and how errors name a place in it."""

import difflib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from reconcile.errors import Problem
from reconcile.yamlfile.scalars import Scalar

KeyPath = tuple[str | int, ...]
"""The keys and list indexes that lead from the top of a document to one value."""


@dataclass(slots=True)
class Node:
    line: int
    content: "Scalar | list[Node] | dict[str, Node]"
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
    tags: Mapping[KeyPath, str] = field(repr=False)
    """Tags of the file's own, such as !reset, which change no value."""
    _root: Node = field(repr=False)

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

    def _descend(self, path: KeyPath) -> Iterator[tuple[int, Node]]:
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
