"""A parsed template file, and the places in it that errors point to."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import lru_cache

from gotpl import TemplateSyntaxError
from gotpl.parse.nodes import ListNode, TextNode
from gotpl.parse.parser import parse_template

from reconcile.charts.gotemplate.builtins import BUILTINS
from reconcile.charts.gotemplate.sprig import SPRIG
from reconcile.errors import InputError, Problem

FUNCTIONS = BUILTINS | SPRIG
_LONGEST_EXPRESSION = 120
_NOT_HERE = {
    "include": 'use {{ template "name" . }}',
    "required": "use fail inside an if",
    "tpl": "values are not templates",
    **dict.fromkeys(("env", "expandenv", "getHostByName"), "a chart cannot read its host; pass a value"),
}


@dataclass(frozen=True)
class Source:
    path: str
    data: bytes
    line_starts: tuple[int, ...]

    def line(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset)

    def problem(self, start: int, end: int, message: str) -> Problem:
        expression = " ".join(self.data[start:end].decode(errors="replace").split())
        if len(expression) > _LONGEST_EXPRESSION:
            expression = expression[:_LONGEST_EXPRESSION] + "..."
        return Problem(self.path, message, self.line(start), expression and f"at <{expression}>")


@dataclass(frozen=True)
class Template:
    source: Source
    body: ListNode

    @property
    def blank(self) -> bool:
        return all(isinstance(node, TextNode) and not node.text.strip() for node in self.body.nodes)


@lru_cache(maxsize=64)
def parse(name: str, path: str, text: str) -> tuple[tuple[str, Template], ...]:
    """The file's own template, under `name`, and then those that it defines."""
    data = text.encode()
    source = Source(path, data, (0, *(found.end() for found in re.finditer(b"\n", data))))
    try:
        parsed = parse_template(text, name=name, functions={*FUNCTIONS, "and", "or"})
    except TemplateSyntaxError as error:
        raise InputError([_syntax_problem(source, error)]) from None
    defined = ((definition.name, Template(source, definition.body)) for definition in parsed.definitions)
    return (name, Template(source, parsed.root)), *defined


def _syntax_problem(source: Source, error: TemplateSyntaxError) -> Problem:
    message = str(error).partition(" ")[2]
    if (unknown := re.fullmatch(r"function '(\w+)' not defined", message)) and unknown[1] in _NOT_HERE:
        message += f"; {_NOT_HERE[unknown[1]]}"
    line_start = source.line_starts[source.line(error.position) - 1]
    start = max(source.data.rfind(b"{{", 0, error.position + 2), line_start)
    action = re.compile(rb".*?(?:\}\}|$)", re.MULTILINE).match(source.data, start)
    return source.problem(start, action.end() if action else start, message)
