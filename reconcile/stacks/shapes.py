"""The kinds of value in a stack file. A shape reads any of its spellings into one long form, and writes that back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from reconcile.files import FileError, resolve
from reconcile.stacks.places import Items, Place, Section
from reconcile.stacks.report import Report, ReportedError
from reconcile.stacks.scalars import go_text
from reconcile.stacks.variables import Variables
from reconcile.yamlfile import unknown_key

Placed = tuple[Any, Place]
Mask = Callable[[Any], str]
"""Secret material to the text that stands for it in a manifest."""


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
            value, secret_from = self.variables.interpolate(
                value, place._replace(secret_from=0) if self.encrypted else place
            )
        elif "$" in value:
            value = value.replace("$$", "$")
        if "\0" in value:
            raise ValueError("holds a NUL character, which the Engine refuses")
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


_NOT_SINGLE: dict[type, str] = {
    type(None): "needs a value",
    list: "must be a single value, not a list",
    dict: "must be a single value, not a mapping; quote text that has a colon and a space in it",
}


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


SECRET_NAME = (
    "comes from secret material, but names and paths are shown to everyone; "
    "set it in a file that is not encrypted, or in the application's env"
)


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
            if place.secret and isinstance(value, list):
                # Unquoting a command can change a secret's text, and the Engine would repeat the changed one.
                scope.report.secret_values.update(word for word in value[1:] if word not in text)
        return self.long.read(value, place, scope)

    def verify(self, value: Any, place: Place, report: Report) -> None:
        self.long.verify(value, place, report)

    def write(self, value: Any, mask: Mask) -> Any:
        return self.long.write(value, mask)


@dataclass(frozen=True)
class External(Shape):
    """A boolean, or the older mapping that holds the object's name."""

    boolean: Shape
    mapping: Shape

    def read(self, value: Any, place: Place, scope: Scope) -> Placed:
        return (self.mapping if isinstance(value, dict) else self.boolean).read(value, place, scope)


@dataclass(frozen=True)
class ListOf(Shape):
    item: Shape
    expand: Callable[[str], list[Any]] | None = None
    """From an item that is one scalar to the long forms that it stands for."""

    def read(self, value: Any, place: Place, scope: Scope) -> Placed:
        if not isinstance(value, list):
            raise ValueError("must be a list, with a dash before each item")
        placed: list[Placed] = []
        for index, item in enumerate(value):
            if self.expand and not isinstance(item, dict | list):
                if expanded := scope.read(Short(self.expand, ListOf(self.item)), item, place.child(index)):
                    placed += expanded[0].placed()
            elif found := scope.read(self.item, item, place.child(index)):
                placed.append(found)
        return Items(placed), place

    def verify(self, value: Items, place: Place, report: Report) -> None:
        for item, item_place in value.placed():
            self.item.verify(item, item_place, report)

    def write(self, value: Items, mask: Mask) -> Any:
        return [self.item.show(item, place, mask) for item, place in value.placed()]


class Hosts(ListOf):
    """A list of host:address, or a mapping, which the Docker CLI sorts."""

    def read(self, value: Any, place: Place, scope: Scope) -> Placed:
        if not isinstance(value, dict):
            return super().read(value, place, scope)
        hosts = sorted((host for host in value if value[host] is not None), key=lambda host: f"{host}:")
        listed = [
            f"{host.replace('$', '$$')}={address}" if isinstance(address, str) else address
            for host in hosts
            for address in (value[host] if isinstance(value[host], list) else [value[host]])
        ]
        return super().read(listed, place, scope)


@dataclass(frozen=True)
class Struct(Shape):
    """A mapping with known keys. A null is the same as no key, and x- keys are the user's own."""

    fields: Mapping[str, Shape]
    required: tuple[str, ...] = ()
    lenient: bool = False
    """The Docker CLI accepts any key here, in any case, so an unknown one is only a warning."""

    def read(self, value: Any, place: Place, scope: Scope) -> Placed:
        if not isinstance(value, dict):
            raise ValueError("must be a mapping of keys to values")
        section = Section(place)
        for written, child in value.items():
            key = written.lower() if self.lenient else written
            if (shape := self.fields.get(key)) is None:
                if not key.startswith("x-"):
                    complain = scope.report.warn if self.lenient else scope.report.error
                    complain(place.child(written), unknown_key(key, self.fields))
            elif child is not None:
                section.places[key] = child_place = place.child(written)
                if found := scope.read(shape, child, child_place):
                    section[key], section.places[key] = found
        for key in self.required:
            if key not in section.places:
                scope.report.error(place, f"needs the key {key}")
        if any(key not in section for key in self.required):
            raise ReportedError
        return section, place

    def verify(self, value: Section, place: Place, report: Report) -> None:
        for key, child in value.items():
            self.fields[key].verify(child, value.places[key], report)

    def write(self, value: Section, mask: Mask) -> Any:
        return {key: self.fields[key].show(child, value.places[key], mask) for key, child in value.items()}


@dataclass(frozen=True)
class MapOf(Shape):
    """A mapping from the user's names to values, which may be null."""

    item: Shape
    listable: bool = False
    """It may be written as a list of the names."""

    def read(self, value: Any, place: Place, scope: Scope) -> Placed:
        section = Section(place)
        if self.listable and isinstance(value, list):
            for key, key_place in ListOf(Public()).read(value, place, scope)[0].placed():
                section.put(key, None, key_place)
        elif isinstance(value, dict):
            for key, child in value.items():
                section.places[key] = place.child(key)
                if (
                    found := (None, place.child(key))
                    if child is None
                    else scope.read(self.item, child, place.child(key))
                ):
                    section.put(key, *found)
        else:
            raise ValueError("must be a list of names or a mapping" if self.listable else "must be a mapping by name")
        return section, place

    def verify(self, value: Section, place: Place, report: Report) -> None:
        for key, child in value.items():
            if child is not None:
                self.item.verify(child, value.places[key], report)

    def write(self, value: Section, mask: Mask) -> Any:
        return {
            key: {} if child is None else self.item.show(child, value.places[key], mask) for key, child in value.items()
        }


@dataclass(frozen=True)
class Pairs(Shape):
    """Text by name, written as a mapping or as a list of NAME=value. Each place describes the text NAME=value."""

    bare: str | None = ""
    """The value of a name that is given none."""

    def read(self, value: Any, place: Place, scope: Scope) -> Placed:
        section = Section(place)
        if isinstance(value, list):
            for text, item_place in ListOf(_VALUE).read(value, place, scope)[0].placed():
                name, equals, rest = text.partition("=")
                if scope.encrypted:
                    scope.report.secret_values.add(rest)
                section.put(name, rest if equals else self.bare, item_place if equals else _all_secret(item_place))
        elif isinstance(value, dict):
            for name, child in value.items():
                child_place = place.child(name)
                if "\0" in name:
                    scope.report.error(child_place, "holds a NUL character, which the Engine refuses")
                elif found := (self.bare, child_place) if child is None else scope.read(_VALUE, child, child_place):
                    section.put(name, found[0], value_place(name, found[1]))
        else:
            raise ValueError("must be a mapping, or a list of NAME=value")
        return section, place

    def write(self, value: Section, mask: Mask) -> Any:
        return {
            mask(name) if value.places[name].hides(name) else name: _VALUE.show(text, value.places[name], mask)
            for name, text in value.items()
        }


_VALUE = Scalar()


def value_place(name: str, place: Place) -> Place:
    """The place of NAME=value, given that of the value alone."""
    return place._replace(secret_from=len(name) + 1) if place.secret else place


def _all_secret(place: Place) -> Place:
    return place._replace(secret_from=0) if place.secret else place
