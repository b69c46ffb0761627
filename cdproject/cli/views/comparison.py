"""What a branch would do, for a terminal or for a pull request."""

import re
from collections import Counter
from collections.abc import Iterator

from cdproject.cli.screen import Screen, harmless
from cdproject.cli.views.diff import changed_lines, show_diff
from cdproject.cli.views.words import counted, heading, short
from reconcile.offline.changes import Change, Comparison
from reconcile.status import Diff, ReleaseDiff, unobserved

_EFFECTS = {"none": "changes with no restart", "start": "starts", "restart": "**restarts**", "rerun": "**runs again**"}
_NO_NEWS = unobserved()
_NO_NEWS["sync"]["state"] = "synced"


def show_text(screen: Screen, comparison: Comparison, context: int) -> None:
    for change in comparison.changes:
        diff: Diff = {"planned": True, "releases": _sections(change), "leftovers": change.leftovers}
        diff |= {"warnings": change.warnings, "refused": change.refused}
        show_diff(screen, change.application, diff, _NO_NEWS, [], context)
        screen.line()
    screen.fields(("Note", note) for note in comparison.notes)
    screen.line(heading(_summary(comparison)))


def show_markdown(screen: Screen, comparison: Comparison, context: int) -> None:
    """Whatever the repository wrote is inside a code span or a fence, where nothing is a link, a tag or a mention."""
    screen.line(f"**{_summary(comparison)}**")
    blocks = [_fenced("\n".join(comparison.notes))] if comparison.notes else []
    for block in (*blocks, *(block for change in comparison.changes for block in _blocks(change, context))):
        screen.line()
        screen.line(block)


def _summary(comparison: Comparison) -> str:
    if not (changes := comparison.changes):
        return f"No changes since {short(comparison.base)}."
    effects = Counter(
        each["effect"] for change in changes for release in change.releases for each in release["services"]
    )
    counts = {
        "to restart": effects["restart"] + effects["rerun"],
        "to start": effects["start"],
        "to delete": sum(each["delete"] for change in changes for each in change.leftovers),
        "refused": sum(bool(change.refused) for change in changes),
    }
    listed = ", ".join(f"{count:,} {words}" for words, count in counts.items() if count or words == "to restart")
    return f"{counted(len(changes), 'application')} changed since {short(comparison.base)}: {listed}."


def _sections(change: Change) -> list[ReleaseDiff]:
    settings: ReleaseDiff = {"release": "its settings", "action": "upgrade", "diff": change.settings, "services": []}
    return [*([settings] if change.settings else []), *change.releases]


def _blocks(change: Change, context: int) -> Iterator[str]:
    yield f"### {_code(change.application)}"
    if change.refused:
        yield from ("**A sync would be refused:**", _fenced(change.refused))
    items = [
        f"- {_code(each['name'])} {_EFFECTS[each['effect']]}"
        + (f": {', '.join(map(_code, each['fields']))}" if each["fields"] else "")
        for release in change.releases
        for each in release["services"]
    ]
    items += (
        f"- The {each['kind']} {_code(each['name'])} leaves git, and {'**is deleted**' if each['delete'] else 'stays'}"
        for each in change.leftovers
    )
    if items:
        yield "\n".join(items)
    for section in _sections(change):
        if lines := list(changed_lines(section["diff"].rstrip("\n").split("\n"), context)):
            yield "Its settings:" if section["diff"] is change.settings else f"Release {_code(section['release'])}:"
            yield _fenced("\n".join(lines), "diff")
    if change.warnings:
        yield from ("Warnings:", _fenced("\n".join(change.warnings)))


def _code(text: str) -> str:
    ticks, padding = _more_ticks(text, 1), " " if "`" in text else ""
    return f"{ticks}{padding}{harmless(text)}{padding}{ticks}"


def _fenced(text: str, language: str = "text") -> str:
    fence = _more_ticks(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def _more_ticks(text: str, fewest: int) -> str:
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", text))])
