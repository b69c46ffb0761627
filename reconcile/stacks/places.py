"""Values that remember where they were written, and whether they hold secret material."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from reconcile.errors import Problem
from reconcile.yamlfile import KeyPath, format_path


class Source(Protocol):
    def problem(self, path: KeyPath, message: str) -> Problem: ...

    def typed(self, path: KeyPath) -> str | None: ...


@dataclass(frozen=True)
class Origin:
    """A source other than a YAML file: a rendered chart, or one line of an env file."""

    name: str
    line: int | None = None

    def problem(self, path: KeyPath, message: str) -> Problem:
        return Problem(self.name, message, self.line, format_path(path))

    def typed(self, path: KeyPath) -> None:
        return None


class Place(NamedTuple):
    source: Source
    path: KeyPath = ()
    secret_from: int | None = None
    """How many characters of the text come before its first secret material."""
    expanded: bool = False
    """The value is a part of a short form such as 80:8080, so it is interpolated already and has no path."""

    @property
    def secret(self) -> bool:
        return self.secret_from is not None

    def hides(self, prefix: str) -> bool:
        """Whether secret material is in the leading part of the text, such as the NAME of NAME=value."""
        return self.secret_from is not None and self.secret_from <= len(prefix)

    def wholly_secret(self) -> "Place":
        return self._replace(secret_from=0)

    def after(self, name: str) -> "Place":
        """The place of NAME=value, given that of the value alone."""
        return self._replace(secret_from=len(name) + 1) if self.secret else self

    def child(self, step: str | int) -> "Place":
        return self if self.expanded else Place(self.source, (*self.path, step))

    def problem(self, message: str) -> Problem:
        return self.source.problem(self.path, message)


class Section(dict[str, Any]):
    """A mapping. A key whose value was refused has a place but no value."""

    __slots__ = ("place", "places")

    def __init__(self, place: Place) -> None:
        self.place = place
        self.places: dict[str, Place] = {}

    def put(self, key: str, value: Any, place: Place) -> None:
        self[key] = value
        self.places[key] = place

    def remove(self, key: str) -> None:
        self.pop(key, None)
        self.places.pop(key, None)

    def at(self, key: str) -> Place:
        return self.places.get(key, self.place)

    def was_refused(self, key: str) -> bool:
        return key in self.places and key not in self

    def section(self, key: str) -> "Section":
        found: Section | None = self.get(key)
        return Section(self.at(key)) if found is None else found

    def placed(self, key: str) -> list[tuple[Any, Place]]:
        """The items of the list at a key, each with its place."""
        return self[key].placed() if key in self else []


class Items(list[Any]):
    __slots__ = ("places",)

    def __init__(self, placed: Iterable[tuple[Any, Place]] = ()) -> None:
        self.places: list[Place] = []
        for value, place in placed:
            self.append(value)
            self.places.append(place)

    def placed(self) -> list[tuple[Any, Place]]:
        return list(zip(self, self.places, strict=True))


def holds_secret(value: Any, place: Place) -> bool:
    if place.secret:
        return True
    if isinstance(value, Section):
        return any(holds_secret(child, value.places[key]) for key, child in value.items())
    return isinstance(value, Items) and any(map(holds_secret, value, value.places))
