"""The two formats of env file: Compose's dotenv, and the literal lines that `docker stack deploy` reads."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from reconcile.errors import Problem
from reconcile.files import File
from reconcile.stacks.places import Origin, Place
from reconcile.stacks.report import Report

_DOTENV_ENTRY = re.compile(
    r"""
    [^\S\n]*+
    (?:
        (?:export[^\S\n]++)? (?P<name>[\w.\[\]-]++) [^\S\n]*+
        (?:
            [=:] (?:
                [^\S\n]*+ '(?P<single>(?:[^'\\]|\\.)*+)'
              | [^\S\n]*+ "(?P<double>(?:[^"\\]|\\.)*+)"
              | (?![^\S\n]*+['"]) (?P<plain>[^\n]*+)
            )
        )?
    )?
    [^\S\n]*+ (?:\#[^\n]*+)? (?:\n|\Z)
  | (?P<invalid>[^\n]++)\n?
    """,
    re.VERBOSE | re.DOTALL,
)
_ESCAPES = dict(zip('abfnrtv"\\', '\a\b\f\n\r\t\v"\\', strict=True)) | {"$": "$$"}


class Assignment(NamedTuple):
    name: str
    value: str | None
    """None for a bare name."""
    place: Place
    literal: bool = True
    """False if the value is still to be interpolated."""


def read_dotenv(file: File, report: Report) -> Iterator[Assignment]:
    line = 1
    for entry in _DOTENV_ENTRY.finditer(_text(file, report)):
        if entry["invalid"]:
            report.add(Problem(file.path, "must be NAME=value, with any quotes around the whole value", line))
        elif name := entry["name"]:
            yield Assignment(name, _dotenv_value(entry), _place(file, line, name), entry["single"] is not None)
        line += entry[0].count("\n")


def read_literal(file: File, report: Report) -> Iterator[Assignment]:
    for line, text in enumerate(_text(file, report).split("\n"), 1):
        name, equals, value = text.lstrip().partition("=")
        if name.startswith("#") or not (name or equals):
            continue
        name = name.rstrip()
        if not name or " " in name or "\t" in name:
            report.add(Problem(file.path, "must be NAME=value, with no `export` and no space in the name", line))
        elif equals and not text.lstrip().startswith(f"{name}="):
            report.add(Problem(file.path, "has a space before the =; write NAME=value", line))
        else:
            yield Assignment(name, value if equals else None, _place(file, line, name))


def _dotenv_value(entry: re.Match[str]) -> str | None:
    if entry["single"] is not None:
        return entry["single"].replace("\\'", "'")
    if entry["double"] is not None:
        return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), entry["double"])
    return entry["plain"] and re.split(r"[ \t]#", entry["plain"], maxsplit=1)[0].strip()


def _place(file: File, line: int, name: str) -> Place:
    return Place(Origin(file.path, line), secret_from=len(name) + 1 if file.sensitive else None)


def _text(file: File, report: Report) -> str:
    try:
        text = file.data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        report.add(
            Problem(file.path, "is not UTF-8 text; save it as UTF-8", file.data.count(b"\n", 0, error.start) + 1)
        )
        return ""
    if "\0" in text:
        report.add(
            Problem(file.path, "holds a NUL character; save it as UTF-8", text.count("\n", 0, text.find("\0")) + 1)
        )
        return ""
    report.spend(Place(Origin(file.path)), text.count("\n"))
    return re.sub(r"\r\n?", "\n", text)
