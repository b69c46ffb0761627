"""A chart's fragments, merged into one Compose document."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from reconcile.charts.fragments import Fragment, walk
from reconcile.charts.values import merge
from reconcile.desired import Json
from reconcile.errors import Problem
from reconcile.yamlfile import KeyPath, format_path

_NO_VALUE = "<no value>"


@dataclass(frozen=True)
class Manifest:
    origin: str
    fragments: Sequence[Fragment]

    @cached_property
    def document(self) -> Json:
        return _merged([fragment.document.value or {} for fragment in self.fragments])

    @cached_property
    def marked(self) -> Json:
        """The same document, with its secret marks."""
        return _merged([fragment.marked for fragment in self.fragments])

    def problems(self) -> list[Problem]:
        problems = []
        if any(_NO_VALUE in fragment.output.text for fragment in self.fragments):
            message = (
                f"holds {_NO_VALUE}, so the template read a value that is not set; set it, or correct its spelling"
            )
            problems += [
                Problem(self.origin, message, key=format_path(path))
                for path, value in walk(self.document)
                if any(isinstance(text, str) and _NO_VALUE in text for text in (value, *path[-1:]))
            ]
        if not self.document.get("services"):
            problems.append(Problem(self.origin, "renders no services; check the values that turn them on"))
        return problems

    def warnings(self) -> list[str]:
        message = "only the first YAML document that a template renders is deployed; move this one to a file of its own"
        return [
            str(fragment.in_template(Problem(fragment.document.name, message, fragment.document.unread_line)))
            for fragment in self.fragments
            if fragment.document.unread_line
        ]

    def in_template(self, problem: Problem) -> Problem:
        """A problem with a key of the document, moved to the template line that wrote that key."""
        key = problem.key if problem.file == self.origin else ""
        while key and key not in self._places:
            key = key[: max(key.rfind("."), key.rfind("["), 0)]
        if not key:
            return problem
        fragment, path = self._places[key]
        return fragment.in_template(replace(problem, file=fragment.document.name, line=fragment.document.line(path)))

    @cached_property
    def _places(self) -> dict[str, tuple[Fragment, KeyPath]]:
        return {
            format_path(path): (fragment, path)
            for fragment in self.fragments
            for path, _ in walk(fragment.document.value)
        }


def _merged(documents: list[Json]) -> Json:
    merged: Json = {}
    for document in documents:
        merged = merge(merged, document)
    return {key: value for key, value in merged.items() if key != "version"}
