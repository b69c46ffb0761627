"""What one conversion has found wrong so far, and how much input it has used."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from reconcile import limits
from reconcile.desired import Kind
from reconcile.errors import InputError, Problem
from reconcile.stacks.places import Place

DEEPEST = 32
"""How deep variables, include and extends may each nest."""
MOST_ERRORS = 10_000
MOST_OTHER_PLACES = 5


Subject = tuple[Kind, str]
"""An object's kind and key."""


class ReportedError(Exception):
    """A value cannot be used, and the report already says why."""


class UnsetVariablesError(InputError):
    """Among a stack's faults are variables that need a value and have none."""

    def __init__(self, problems: Iterable[Problem], names: Iterable[str]) -> None:
        super().__init__(problems)
        self.names = frozenset(names)


@dataclass(frozen=True)
class _Finding:
    kind: Literal["error", "warning", "unset"]
    problem: Problem
    subject: Subject | None
    variable: str = ""


class Report:
    def __init__(self) -> None:
        self._subject: Subject | None = None
        self.secret_values: set[str] = set()
        self._findings: list[_Finding] = []
        self._errors = 0
        self._values = 0
        self._characters = 0

    def add(self, *problems: Problem) -> None:
        for problem in problems:
            self._fail(_Finding("error", problem, self._subject))

    def error(self, place: Place, message: str) -> None:
        self.add(place.problem(message))

    def warn(self, place: Place, message: str) -> None:
        self._findings.append(_Finding("warning", place.problem(message), self._subject))

    def unset(self, place: Place, variable: str) -> None:
        self._fail(_Finding("unset", place.problem(variable), self._subject, variable))

    def required(self, place: Place, variable: str, why: str) -> None:
        """A ${VARIABLE:?why} with no value. It has a line of its own, for the author's words."""
        message = (
            f"{variable} needs a value{f' ({why})' if why and why.isprintable() else ''}; "
            "set it in .env or in the application's env, envFiles or envSecrets"
        )
        self._fail(_Finding("error", place.problem(message), self._subject, variable))

    @contextmanager
    def about(self, kind: Kind, key: str) -> Iterator[None]:
        """File findings under an object, so that they can be forgotten if profiles leave it out."""
        self._subject = kind, key
        yield
        self._subject = None

    def forget(self, subjects: Collection[Subject]) -> None:
        self._findings = [finding for finding in self._findings if finding.subject not in subjects]

    def spend(self, place: Place, values: int, characters: int = 0) -> None:
        """Count what variables, port ranges, include and extends multiply, and stop at the limits."""
        self._values += values
        self._characters += characters
        if self._values > limits.YAML_NODES:
            raise InputError([place.problem(f"the stack expands past the limit of {limits.YAML_NODES:,} values")])
        if self._characters > limits.RELEASE_BYTES:
            mebibytes = limits.RELEASE_BYTES // limits.MIB
            raise InputError([place.problem(f"the stack expands past the limit of {mebibytes} MiB a release")])

    def raise_errors(self) -> None:
        errors = sorted(self._problems("error"), key=lambda problem: (problem.file, problem.line or 0))
        if unset := self._problems("unset"):
            errors.insert(0, _unset_problem(unset))
        if names := {finding.variable for finding in self._findings if finding.variable}:
            raise UnsetVariablesError(errors, names)
        if errors:
            raise InputError(errors)

    def warnings(self) -> tuple[str, ...]:
        """One line for each kind of warning, however many services earn it."""
        alike: dict[tuple[str, str], list[Problem]] = {}
        for problem in self._problems("warning"):
            alike.setdefault((problem.key.rpartition(".")[2], problem.message), []).append(problem)
        return tuple(f"{first}{_also(others)}" for first, *others in alike.values())

    def _fail(self, finding: _Finding) -> None:
        self._findings.append(finding)
        self._errors += 1
        if self._errors > MOST_ERRORS:
            self.raise_errors()

    def _problems(self, kind: str) -> list[Problem]:
        return list(dict.fromkeys(finding.problem for finding in self._findings if finding.kind == kind))


def _also(others: list[Problem]) -> str:
    shown = ", ".join(other.key or f"{other.file}:{other.line}" for other in others[:MOST_OTHER_PLACES])
    more = f" and {len(others) - MOST_OTHER_PLACES} more" if len(others) > MOST_OTHER_PLACES else ""
    return f" (also at {shown}{more})" if others else ""


def _unset_problem(uses: list[Problem]) -> Problem:
    first = uses[0]
    first_uses = {use.message: use for use in reversed(uses)}
    names = ", ".join(
        name if use is first else f"{name} ({'line ' if use.file == first.file else use.file + ':'}{use.line})"
        for name, use in sorted(first_uses.items())
    )
    remedy = (
        "set each in .env beside the stack file or in the application's env, envFiles or envSecrets, "
        f"or give a default, as in ${{{first.message}:-value}}; write $$ for a literal $ "
        "(unsetVariables: empty makes them empty)"
    )
    return Problem(first.file, f"no value for {names}; {remedy}", first.line, first.key)
