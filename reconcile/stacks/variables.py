"""A stack's variables, and their interpolation by the Compose specification."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from reconcile.stacks.envfiles import Assignment
from reconcile.stacks.places import Place
from reconcile.stacks.report import DEEPEST, Report, ReportedError

_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_TOKEN = re.compile(rf"\$\$|\$(?P<bare>{_NAME})|\$\{{(?:(?P<braced>{_NAME})(?:\}}|(?P<operator>:?[-+?])))?|[{{}}]")
_MALFORMED = "has a ${ that is not ${NAME} or ${NAME:-default}; write $$ for a literal $"
_TOO_DEEP = f"variables refer to each other in a circle, or deeper than the limit of {DEEPEST} levels"
_SECRET_FAULT = (
    "has a $ that starts no variable with a value; write $$, or in an env file put the value in single quotes"
)


class Expansion(NamedTuple):
    text: str
    secret_from: int | None = None


@dataclass
class _Reference:
    name: str
    operator: str = ""
    argument: "list[str | _Reference]" = field(default_factory=list)


@dataclass
class _Definition:
    assignment: Assignment
    order: int
    layer: int
    overrides: bool
    expansion: Expansion | None = None


class Variables:
    """Layers of assignments, of which the last wins. A value is interpolated only once something uses it."""

    def __init__(self, report: Report, *, unset_is_empty: bool = False, parent: "Variables | None" = None) -> None:
        self._report = report
        self._unset_is_empty = unset_is_empty
        self._parent = parent
        self._definitions: dict[str, list[_Definition]] = {}
        self._count = 0

    def beneath(self) -> "Variables":
        """The variables of an included project, over which these win."""
        return Variables(self._report, unset_is_empty=self._unset_is_empty, parent=self)

    def define(self, assignments: Iterable[Assignment], *, overrides: bool = False) -> None:
        """Add a layer. One that overrides is seen by earlier layers too, as Compose's env files see the shell."""
        layer = self._count
        for assignment in assignments:
            if assignment.value is not None:
                definition = _Definition(assignment, self._count, layer, overrides)
                self._definitions.setdefault(assignment.name, []).append(definition)
                self._count += 1

    def __contains__(self, name: str) -> bool:
        return name in self._definitions or (self._parent is not None and name in self._parent)

    def get(self, name: str) -> Expansion | None:
        """Raises ReportedError."""
        return self._lookup(name, None, 0)

    def own(self, name: str) -> Expansion | None:
        """The value that was defined here, whatever the parent says. Raises ReportedError."""
        return self._value(self._definitions[name][-1], 0) if name in self._definitions else None

    def interpolate(self, text: str, place: Place) -> Expansion:
        """Raises ValueError or ReportedError."""
        return self._evaluate(_parse(text), place, None, 0)

    def _lookup(self, name: str, user: _Definition | None, depth: int) -> Expansion | None:
        if self._parent and (inherited := self._parent._lookup(name, None, depth)):
            return inherited
        definitions = self._definitions.get(name, [])
        visible = len(definitions)
        if user and definitions and not (definitions[-1].overrides and definitions[-1].layer > user.layer):
            visible = bisect_left(definitions, user.order, key=lambda definition: definition.order)
        return self._value(definitions[visible - 1], depth) if visible else None

    def _value(self, definition: _Definition, depth: int) -> Expansion:
        definition.expansion = definition.expansion or self._expand(definition, depth)
        return definition.expansion

    def _expand(self, definition: _Definition, depth: int) -> Expansion:
        _, text, place, literal = definition.assignment
        expansion = Expansion(text or "")
        if not literal:
            self._report.spend(place, 0, len(expansion.text))
            try:
                expansion = self._evaluate(_parse(expansion.text), place, definition, depth + 1)
            except ValueError as error:
                self._report.error(place, _SECRET_FAULT if place.secret else str(error))
                raise ReportedError from None
        if place.secret:
            self._report.secret_values.add(expansion.text)
            return Expansion(expansion.text, 0)
        return expansion

    def _evaluate(self, parts: list[str | _Reference], place: Place, user: _Definition | None, depth: int) -> Expansion:
        if depth > DEEPEST:
            raise ValueError(_TOO_DEEP)
        self._report.spend(place, len(parts) // 2)
        texts: list[str] = []
        length, secret_from, complete = 0, None, True
        for part in parts:
            piece = Expansion(part) if isinstance(part, str) else self._substitute(part, place, user, depth)
            if piece is None:
                complete = False
                continue
            if secret_from is None and piece.secret_from is not None:
                secret_from = length + piece.secret_from
            self._report.spend(place, 0, len(piece.text))
            texts.append(piece.text)
            length += len(piece.text)
        if not complete:
            raise ReportedError
        return Expansion("".join(texts), secret_from)

    def _substitute(
        self, reference: _Reference, place: Place, user: _Definition | None, depth: int
    ) -> Expansion | None:
        """None once the lack of a value has been reported."""
        found = self._lookup(reference.name, user, depth)
        present = found is not None and (found.text != "" or not reference.operator.startswith(":"))
        action = reference.operator[-1:]
        if action == ("+" if present else "-"):
            return self._evaluate(reference.argument, place, user, depth + 1)
        if present:
            return found
        if action == "+" or (not action and self._unset_is_empty and not place.secret):
            return Expansion("")
        if place.secret:
            # What looks like a variable's name may be the rest of a password.
            raise ValueError(_SECRET_FAULT)
        if action == "?":
            why = " ".join("".join(_written(part) for part in reference.argument).split())
            self._report.required(place, reference.name, why)
        else:
            self._report.unset(place, reference.name)
        return None


def _written(part: str | _Reference) -> str:
    return part if isinstance(part, str) else f"${part.name}"


def _parse(text: str) -> list[str | _Reference]:
    """Literal text and references. Braces pair up inside a default, so that it can hold {{.Node.ID}} or JSON."""
    parts: list[str | _Reference] = []
    enclosing: list[tuple[list[str | _Reference], int]] = []
    braces = position = 0
    for token in _TOKEN.finditer(text):
        parts.append(text[position : token.start()])
        position = token.end()
        if name := token["bare"] or token["braced"]:
            reference = _Reference(name, token["operator"] or "")
            parts.append(reference)
            if reference.operator:
                enclosing.append((parts, braces))
                parts, braces = reference.argument, 0
        elif token[0] == "${":
            raise ValueError(_MALFORMED)
        elif token[0] == "}" and enclosing and not braces:
            parts, braces = enclosing.pop()
        else:
            braces += {"{": 1, "}": -1}.get(token[0], 0)
            parts.append(token[0][0])
        if len(enclosing) > DEEPEST:
            raise ValueError(_TOO_DEEP)
    if enclosing:
        raise ValueError(_MALFORMED)
    return [*parts, text[position:]]
