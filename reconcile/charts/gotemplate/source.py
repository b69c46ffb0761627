"""A parsed template file, and the places in it that errors point to."""

import re
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from reconcile.charts.gotemplate.builtins import BUILTINS
from reconcile.charts.gotemplate.nodes import Statement, TemplateSyntaxError
from reconcile.charts.gotemplate.parser import Parser
from reconcile.charts.gotemplate.sprig import SPRIG
from reconcile.errors import InputError, Problem

FUNCTIONS = BUILTINS | SPRIG
_LONGEST_EXPRESSION = 120
_TO_THE_END_OF_THE_ACTION = re.compile(r".*?(?:\}\}|$)", re.MULTILINE)


@dataclass(frozen=True)
class Source:
    path: str
    text: str
    line_starts: tuple[int, ...]

    def line(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset)

    def problem(self, start: int, end: int, message: str) -> Problem:
        expression = " ".join(self.text[start:end].split())
        if len(expression) > _LONGEST_EXPRESSION:
            expression = expression[:_LONGEST_EXPRESSION] + "..."
        return Problem(self.path, message, self.line(start), expression and f"at <{expression}>")


@dataclass(frozen=True)
class Template:
    source: Source
    body: list[Statement]


@lru_cache(maxsize=64)
def parse(name: str, path: str, text: str) -> Mapping[str, Template]:
    """The file's own template, under `name`, and those that it defines."""
    source = Source(path, text, (0, *(found.end() for found in re.finditer("\n", text))))
    try:
        bodies = Parser(text, {*FUNCTIONS, "and", "or"}).parse(name)
    except TemplateSyntaxError as error:
        line_start = source.line_starts[source.line(error.position) - 1]
        start = max(text.rfind("{{", 0, error.position + 2), line_start)
        action = _TO_THE_END_OF_THE_ACTION.match(text, start)
        raise InputError([source.problem(start, action.end() if action else start, str(error))]) from None
    return {defined: Template(source, body) for defined, body in bodies.items()}
