"""The failures that we explain to a person. Any other exception is a bug."""

from collections.abc import Iterable
from dataclasses import dataclass

MOST_PROBLEMS_SHOWN = 50


class ReconcileError(Exception):
    """Its text says what is wrong and what to do about it, and holds no secret material."""


@dataclass(frozen=True)
class Problem:
    """One fault, or one warning, at one place in a file that a user wrote."""

    file: str
    message: str
    line: int | None = None
    key: str = ""

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return ": ".join(part for part in (place, self.key, self.message) if part)


class InputError(ReconcileError):
    """Everything that is wrong with a user's files, one problem to a line."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(dict.fromkeys(problems))
        lines = [str(problem) for problem in self.problems[:MOST_PROBLEMS_SHOWN]]
        if unshown := len(self.problems) - len(lines):
            lines.append(f"and {unshown} more")
        super().__init__("\n".join(lines))
