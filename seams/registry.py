"""Where implementations of a seam register."""

from threading import Event
from typing import Generic, TypeVar

T = TypeVar("T")

settled = Event()
"""Set once every app is ready. A later registration would be seen by some of a seam's users and not by others."""


class SeamError(Exception):
    """The installed implementations cannot be wired together."""


class Slot(Generic[T]):
    """A seam with one implementation in force: a companion's if there is one, else the default."""

    def __init__(self, seam: str) -> None:
        self.seam = seam
        self._default: tuple[str, T] | None = None
        self._replacement: tuple[str, T] | None = None

    def set_default(self, name: str, implementation: T) -> None:
        self._default = (name, implementation)

    def register(self, name: str, implementation: T) -> None:
        _refuse_if_late(self.seam, name)
        if self._replacement:
            raise SeamError(f"{self._replacement[0]} and {name} both replace the {self.seam} seam; keep one")
        self._replacement = (name, implementation)

    def get(self) -> T:
        return self._in_force()[1]

    def active(self) -> str:
        in_force = self._replacement or self._default
        return in_force[0] if in_force else "none"

    def _in_force(self) -> tuple[str, T]:
        if in_force := self._replacement or self._default:
            return in_force
        raise SeamError(f"nothing implements the {self.seam} seam")


class List(Generic[T]):
    """A seam whose implementations are all in force."""

    def __init__(self, seam: str) -> None:
        self.seam = seam
        self._registered: dict[str, T] = {}

    def register(self, name: str, implementation: T) -> None:
        _refuse_if_late(self.seam, name)
        if name in self._registered:
            raise SeamError(f"two implementations of the {self.seam} seam are named {name}; rename one")
        self._registered[name] = implementation

    def all(self) -> dict[str, T]:
        return dict(self._registered)

    def active(self) -> list[str]:
        return list(self._registered)


def _refuse_if_late(seam: str, name: str) -> None:
    if settled.is_set():
        raise SeamError(f"{name} registered with the {seam} seam after start-up; register in the app's ready()")
