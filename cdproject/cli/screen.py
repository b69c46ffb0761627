"""Everything that the client prints: lines, tables and JSON, made harmless and fitted to the terminal."""

import os
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Self, TextIO

from rich.cells import cell_len

GAP = 2
NARROWEST_TEXT = 24
"""With less room than this beside what precedes it, text continues on a line of its own."""
OVERFLOW_INDENT = 4

_CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class Style(StrEnum):
    """The values are SGR parameters."""

    PLAIN = ""
    BOLD = "1"
    DIM = "2"
    RED = "31"
    GREEN = "32"
    YELLOW = "33"
    CYAN = "36"


class Styled(str):
    style: Style

    def __new__(cls, text: str, style: Style) -> Self:
        styled = super().__new__(cls, text)
        styled.style = style
        return styled


def harmless(text: str) -> str:
    """The text with whatever a terminal would obey spelled out, in a form that is also right inside a JSON string."""
    return _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _cells(text: str) -> int:
    text = harmless(text)
    return len(text) if text.isascii() else cell_len(text)


def _like(span: str, text: str) -> str:
    return Styled(text, span.style) if isinstance(span, Styled) else text


@dataclass
class Screen:
    stream: TextIO
    width: int | None = None
    """None unless the stream is a terminal: a pipe gets every line whole."""
    colour: bool = False

    @classmethod
    def of(cls, stream: TextIO) -> Self:
        if not stream.isatty() or os.environ.get("TERM") == "dumb":
            return cls(stream)
        return cls(stream, os.get_terminal_size(stream.fileno()).columns or 80, not os.environ.get("NO_COLOR"))

    def verbatim(self, *spans: str) -> None:
        """One line, never wrapped."""
        self.stream.write("".join(map(self._painted, spans)) + "\n")

    def line(self, *spans: str) -> None:
        """A line whose last span may be long or have several lines, which then align beneath its start."""
        *head, last = spans or ("",)
        text = last.replace("\r\n", "\n").rstrip("\n")
        indent = sum(map(_cells, head))
        if self.width and self.width - indent < min(NARROWEST_TEXT, _cells(text)):
            self.verbatim(*head[:-1], *(_like(span, span.rstrip()) for span in head[-1:]))
            head, indent = [" " * OVERFLOW_INDENT], OVERFLOW_INDENT
        for part in self._wrapped(text, indent):
            self.verbatim(*head, _like(last, part))
            head = [" " * indent]

    def fields(self, fields: Iterable[tuple[str, str | None]], indent: int = 0) -> None:
        """Labelled values, less the empty ones."""
        self.rows([(Styled(label, Style.DIM), value) for label, value in fields if value], indent)

    def table(self, headers: Sequence[str], rows: Sequence[Sequence[str]], indent: int = 0) -> None:
        """Rows under headers, less the columns that are empty throughout."""
        kept = [index for index in range(len(headers)) if any(row[index] for row in rows)]
        if kept:
            body = [[row[index] or ("" if index == kept[-1] else "-") for index in kept] for row in rows]
            self.rows([[Styled(headers[index], Style.BOLD) for index in kept], *body], indent)

    def rows(self, rows: Sequence[Sequence[str]], indent: int = 0) -> None:
        """Aligned columns. A name too long for the terminal takes a line of its own, so that the rest stay aligned."""
        widths = [max(map(_cells, column)) + GAP for column in zip(*rows, strict=True)]
        if self.width and len(widths) > 1:
            room = self.width - indent - sum(widths[1:-1]) - min(widths[-1] - GAP, NARROWEST_TEXT)
            widths[0] = max([_cells(rows[0][0]) + GAP, *(n for row in rows if (n := _cells(row[0]) + GAP) <= room)])
        for row in rows:
            cells = list(row)
            while len(cells) > 1 and not cells[-1]:
                cells.pop()
            if len(cells) > 1 and _cells(cells[0]) + GAP > widths[0]:
                self.verbatim(" " * indent, cells[0])
                cells[0] = ""
            spans = [" " * indent]
            for cell, width in zip(cells[:-1], widths, strict=False):
                spans += cell, " " * (width - _cells(cell))
            self.line(*spans, cells[-1])

    def json(self, document: object) -> None:
        import orjson  # Only JSON output should pay for loading it.

        lines = orjson.dumps(document, option=orjson.OPT_INDENT_2).decode().split("\n")
        self.stream.write("\n".join(map(harmless, lines)) + "\n")

    def _painted(self, span: str) -> str:
        if self.colour and isinstance(span, Styled) and span.style:
            return f"\x1b[{span.style}m{harmless(span)}\x1b[0m"
        return harmless(span)

    def _wrapped(self, text: str, indent: int) -> Iterator[str]:
        for line in text.split("\n"):
            if self.width and indent + _cells(line) > self.width:
                room = max(self.width - indent, 1)
                yield from textwrap.wrap(harmless(line), room, break_long_words=False, break_on_hyphens=False)
            else:
                yield line
