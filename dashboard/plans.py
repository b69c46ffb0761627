"""A stored plan, arranged for a person: what it does to tasks and objects, and the lines that change."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Literal

from django.utils.text import get_text_list

from reconcile.status import Diff, Leftover, ServiceChange

CONTEXT = 3
MOST_NAMED = 3
EFFECTS = ("restart", "rerun", "start", "none")
"""The most disruptive first."""
_ENTRY = re.compile(r".(?:  )?([^\s:-][^:]*):")
"""A key of the manifest's first two levels, such as a service's name."""


@dataclass(frozen=True)
class Lines:
    kind: Literal["added", "removed", "kept", "folded"]
    lines: list[str]
    inside: str = ""
    """The entry that the lines after a fold belong to."""

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


@dataclass(frozen=True)
class Plan:
    diff: Diff

    @cached_property
    def changes(self) -> list[ServiceChange]:
        changes = (service for release in self.diff["releases"] or () for service in release["services"])
        return sorted(changes, key=lambda change: EFFECTS.index(change["effect"]))

    @cached_property
    def deleted(self) -> list[Leftover]:
        return [each for each in self.diff.get("leftovers", ()) if each["delete"]]

    @property
    def left(self) -> list[Leftover]:
        return [each for each in self.diff.get("leftovers", ()) if not each["delete"]]

    @property
    def is_empty(self) -> bool:
        return not (self.diff["releases"] or self.deleted)

    @property
    def summary(self) -> str:
        """Such as `delete old and restart web`. Empty if it changes no service and deletes nothing."""
        affected = {"delete": [each["name"] for each in self.deleted]}
        for change in self.changes:
            affected.setdefault("update" if change["effect"] == "none" else change["effect"], []).append(change["name"])
        return get_text_list([f"{verb} {_some(names)}" for verb, names in affected.items() if names], "and")

    @property
    def manifests(self) -> list[tuple[str, str, list[Lines]]]:
        """The name, action and lines of each release whose manifest changes."""
        releases = (
            (each["release"], "adopt" if each.get("adopts") else each["action"], list(fold(each["diff"])))
            for each in self.diff["releases"] or ()
        )
        return [each for each in releases if any(run.kind in ("added", "removed") for run in each[2])]


def fold(diff: str) -> Iterator[Lines]:
    """Every line of the diff, in runs. Unchanged lines that are far from any change are folded."""
    lines = diff.removesuffix("\n").split("\n")
    runs = [(sign, list(run)) for sign, run in groupby(lines, lambda line: line[:1])]
    entry = ""
    for index, (sign, run) in enumerate(runs):
        start = CONTEXT if index else 0
        end = len(run) - (CONTEXT if index < len(runs) - 1 else 0)
        if sign != " " or end - start < 2:
            yield Lines("added" if sign == "+" else "removed" if sign == "-" else "kept", run)
        else:
            inside = _last_entry(run[: end + 1], entry) if end < len(run) else ""
            parts = (Lines("kept", run[:start]), Lines("folded", run[start:end], inside), Lines("kept", run[end:]))
            yield from (part for part in parts if part.lines)
        entry = _last_entry(run, entry)


def _last_entry(lines: list[str], otherwise: str) -> str:
    return next((found[1] for line in reversed(lines) if (found := _ENTRY.match(line))), otherwise)


def _some(names: list[str]) -> str:
    others = len(names) - MOST_NAMED
    return ", ".join(names[:MOST_NAMED]) + (f" (and {others} more)" if others > 0 else "")
