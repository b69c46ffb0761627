"""Where implementations of a seam register."""

from typing import Generic, TypeVar

T = TypeVar("T")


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
        if self._replacement:
            raise SeamError(f"{self._replacement[0]} and {name} both replace the {self.seam} seam; keep one")
        self._replacement = (name, implementation)

    def get(self) -> T:
        return self._in_force()[1]

    def active(self) -> str:
        return self._in_force()[0]

    def _in_force(self) -> tuple[str, T]:
        if in_force := self._replacement or self._default:
            return in_force
        raise SeamError(f"nothing implements the {self.seam} seam")
