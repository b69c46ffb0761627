"""The shapes of a stack file's lists and mappings."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from reconcile.stacks.places import Items, Place, Section
from reconcile.stacks.report import Report, ReportedError
from reconcile.stacks.shapes import HAS_NUL, Mask, Placed, Public, Scalar, Scope, Shape, Short
from reconcile.yamlfile import unknown_key

_VALUE = Scalar()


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
                if (found := scope.read(shape, child, child_place)) and found[0] is not None:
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
                if item_place.secret and not equals:
                    item_place = item_place.wholly_secret()
                section.put(name, rest if equals else self.bare, item_place)
        elif isinstance(value, dict):
            for name, child in value.items():
                child_place = place.child(name)
                if "\0" in name:
                    scope.report.error(child_place, HAS_NUL)
                elif found := (self.bare, child_place) if child is None else scope.read(_VALUE, child, child_place):
                    section.put(name, found[0], found[1].after(name))
        else:
            raise ValueError("must be a mapping, or a list of NAME=value")
        return section, place

    def write(self, value: Section, mask: Mask) -> Any:
        return {
            mask(name) if value.places[name].hides(name) else name: _VALUE.show(text, value.places[name], mask)
            for name, text in value.items()
        }
