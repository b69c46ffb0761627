"""The kinds of value in a stack file. A shape reads any of its spellings into one long form, and writes that back."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from reconcile.files import FileError, resolve
from reconcile.stacks.places import Place
from reconcile.stacks.report import Report, ReportedError
from reconcile.stacks.scalars import go_text
from reconcile.stacks.variables import Variables

Placed = tuple[Any, Place]
Mask = Callable[[Any], str]
"""Secret material to the text that stands for it in a manifest."""

HAS_NUL = "holds a NUL character, which the Engine refuses"
SECRET_NAME = (
    "comes from secret material, but names and paths are shown to everyone; "
    "set it in a file that is not encrypted, or in the application's env"
)
_NOT_SINGLE: dict[type, str] = {
    type(None): "needs a value",
    list: "must be a single value, not a list",
    dict: "must be a single value, not a mapping; quote text that has a colon and a space in it",
}


@dataclass(frozen=True)
class Scope:
    """What the values of one file are read against. A rendered chart has neither variables nor a folder."""

    report: Report
    variables: Variables | None = None
    folder: str | None = None
    encrypted: bool = False

    def text(self, value: Any, place: Place, *, as_typed: bool = False) -> tuple[str, Place]:
        if not isinstance(value, str):
            if value is None or isinstance(value, dict | list):
                raise ValueError(_NOT_SINGLE[type(value)])
            value = (as_typed and not place.expanded and place.source.typed(place.path)) or go_text(value)
        if place.expanded:
            return value, place
        secret_from = None
        if "$" in value and self.variables:
            value, secret_from = self.variables.interpolate(value, place.wholly_secret() if self.encrypted else place)
        elif "$" in value:
            value = value.replace("$$", "$")
        if "\0" in value:
            raise ValueError(HAS_NUL)
        self.report.spend(place, 0, len(value))
        if self.encrypted:
            self.report.secret_values.add(value)
            secret_from = len(value) + 1 if secret_from is None else secret_from
        return value, place if secret_from is None else place._replace(secret_from=secret_from)

    def read(self, shape: "Shape", value: Any, place: Place) -> Placed | None:
        """None if the value was refused or is ignored."""
        self.report.spend(place, 1)
        try:
            return shape.read(value, place, self)
        except ReportedError:
            return None
        except (ValueError, FileError) as error:
            self.report.error(place, str(error))
            return None


class Shape:
    def read(self, value: Any, place: Place, scope: Scope) -> Placed:
        raise NotImplementedError

    def verify(self, value: Any, place: Place, report: Report) -> None:
        """Make the checks that wait for the merge, since a later file may replace a value that would fail them."""

    def write(self, value: Any, mask: Mask) -> Any:
        return value.replace("$", "$$") if isinstance(value, str) else value

    def show(self, value: Any, place: Place, mask: Mask) -> Any:
        return mask(value) if place.secret else self.write(value, mask)


@dataclass(frozen=True)
class Scalar(Shape):
    parse: Callable[[str], Any] = str
    format: Callable[[Any], Any] | None = None
    check: Callable[[Any], object] | None = None
    as_typed: bool = False
    """A number is taken as it was typed, so that 1.10 stays 1.10."""

    def read(self, value: Any, place: Place, scope: Scope) -> Placed:
        text, place = scope.text(value, place, as_typed=self.as_typed)
        return self.parse(text), place

    def verify(self, value: Any, place: Place, report: Report) -> None:
        try:
            if self.check:
                self.check(value)
        except ValueError as error:
            report.error(place, str(error))

    def write(self, value: Any, mask: Mask) -> Any:
        return self.format(value) if self.format else super().write(value, mask)


class FileMode(Scalar):
    """In quotes it is octal, as for Compose. From a variable it is decimal, as for the Docker CLI."""

    def read(self, value: Any, place: Place, scope: Scope) -> Placed:
        if isinstance(value, str) and re.fullmatch("(?:0o)?[0-7]{1,11}", value):
            return super().read(int(value, 8), place, scope)
        text, text_place = scope.text(value, place, as_typed=True)
        mode, place = super().read(value, place, scope)
        if re.fullmatch("[4-7][04-7]{2}", str(mode)) and text.lstrip("0") == str(mode) and not text_place.secret:
            scope.report.warn(place, f"is read as a decimal number, giving 0{mode:o}; write 0{mode}, with no variable")
        return mode, place


@dataclass(frozen=True)
class Public(Shape):
    """Text that is shown to people as it is, and so cannot be secret material."""

    parse: Callable[[str], Any] = str
    names_object: bool = False
    """Otherwise it refers to a key or a file, whose name is in plain sight even if this file was encrypted."""
    is_path: bool = False

    def read(self, value: Any, place: Place, scope: Scope) -> Placed:
        text, place = scope.text(value, place, as_typed=True)
        if place.secret if self.names_object else place.hides(text):
            raise ValueError(SECRET_NAME)
        if self.is_path and scope.folder is not None:
            text = resolve(scope.folder, text)
        return self.parse(text), place._replace(secret_from=None)


@dataclass(frozen=True)
class Ignored(Shape):
    """A key that has no effect on a swarm. It earns a warning, unless `advice` is None."""

    advice: str | None = ""

    def read(self, value: Any, place: Place, scope: Scope) -> Placed:
        if self.advice is not None:
            scope.report.warn(place, "; ".join(filter(None, ("has no effect on a swarm", self.advice))))
        raise ReportedError


@dataclass(frozen=True)
class Short(Shape):
    """A shape that can also be written as one scalar."""

    expand: Callable[[str], Any]
    long: Shape

    def read(self, value: Any, place: Place, scope: Scope) -> Placed:
        if not isinstance(value, dict | list):
            text, place = scope.text(value, place)
            value, place = self.expand(text), place._replace(expanded=True)
        return self.long.read(value, place, scope)

    def verify(self, value: Any, place: Place, report: Report) -> None:
        self.long.verify(value, place, report)

    def write(self, value: Any, mask: Mask) -> Any:
        return self.long.write(value, mask)


class Command(Short):
    def read(self, value: Any, place: Place, scope: Scope) -> Placed:
        words, place = super().read(value, place, scope)
        if place.expanded and any("\N{NO-BREAK SPACE}" in word for word in words):
            scope.report.warn(place, "has a no-break space, which does not separate words; use a plain space")
        if place.secret:
            # Splitting can cut up and unquote a secret, and the Engine would repeat the pieces.
            written = set(str(value).split())
            scope.report.secret_values.update(word for word in words if word not in written)
        return words, place


@dataclass(frozen=True)
class External(Shape):
    """A boolean, or the older mapping that holds the object's name."""

    boolean: Shape
    mapping: Shape

    def read(self, value: Any, place: Place, scope: Scope) -> Placed:
        return (self.mapping if isinstance(value, dict) else self.boolean).read(value, place, scope)
