"""Splits a template into its text and the tokens of its actions."""

import re
from typing import NamedTuple

from reconcile.charts.gotemplate.nodes import TemplateSyntaxError

_SPACE = " \t\r\n"
_OPEN = re.compile(rf"\{{\{{(-[{_SPACE}])?(/\*)?")
_COMMENT_END = re.compile(rf"\*/(?:([{_SPACE}]-)?(\}}\}}))?")
_WORD_END = rf"(?=[{_SPACE}.,|:()]|\}}\}}|\Z)"
_TOKEN = re.compile(
    rf"""[{_SPACE}]*+(?:
      (?P<close>(?:(?<=[{_SPACE}])-)?\}}\}})
    | (?P<number>[-+]?\.?[0-9](?:[eEpP][-+]|[\w.])*+(?:[-+][0-9.]+i)?)
    | (?P<field>\.\w++{_WORD_END})
    | (?P<variable>\$\w*+{_WORD_END})
    | (?P<word>\w++{_WORD_END})
    | (?P<string>"(?:[^"\\\n]|\\.)*+"|`[^`]*+`)
    | (?P<character>'(?:[^'\\\n]|\\.)*+')
    | (?P<sign>:=|[=|(),]|\.(?!\w))
    )""",
    re.VERBOSE,
)


class Token(NamedTuple):
    kind: str
    """text, eof, the name of a group of the token pattern, or a sign itself."""
    text: str
    start: int
    end: int


def tokenize(source: str) -> list[Token]:
    """An action has no opening token: it is whatever is not text, up to a `close`."""
    tokens: list[Token] = []
    position, trim = 0, False
    while True:
        opening = _OPEN.search(source, position)
        text = source[position : opening.start() if opening else None]
        start = position + (len(text) - len(text.lstrip(_SPACE)) if trim else 0)
        end = position + len(text.rstrip(_SPACE) if opening and opening[1] else text)
        if start < end:
            tokens.append(Token("text", source[start:end], start, end))
        if not opening:
            return [*tokens, Token("eof", "", len(source), len(source))]
        position, trim = _comment(source, opening) if opening[2] else _action(source, opening, tokens)


def _comment(source: str, opening: re.Match[str]) -> tuple[int, bool]:
    closing = _COMMENT_END.search(source, opening.end())
    if not closing or not closing[2]:
        raise TemplateSyntaxError("a comment must end with */}} or */ -}}", opening.start())
    return closing.end(), bool(closing[1])


def _action(source: str, opening: re.Match[str], tokens: list[Token]) -> tuple[int, bool]:
    position = opening.end()
    while found := _TOKEN.match(source, position):
        kind = found.lastgroup or ""
        text, position = found[kind], found.end()
        tokens.append(Token(text if kind == "sign" else kind, text, position - len(text), position))
        if kind == "close":
            return position, text.startswith("-")
    remedy = "check its quotes and its }}, and read a key that has a dash with index"
    raise TemplateSyntaxError(f"cannot read this action; {remedy}", opening.start())
