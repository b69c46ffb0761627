"""The secrets seam: every file that a render reads passes through it."""

from dataclasses import dataclass, field
from typing import Protocol

from seams.registry import Slot


class UnreadableError(Exception):
    """The file must not be deployed. The text is shown to the operator, so it holds none of the content."""


@dataclass(frozen=True)
class Request:
    application: str
    path: str
    data: bytes = field(repr=False)


@dataclass(frozen=True)
class Material:
    data: bytes = field(repr=False)
    sensitive: bool = False
    """Whatever is made from the data is masked in diffs, statuses, errors and release records."""


class Provider(Protocol):
    def resolve(self, request: Request) -> Material:
        """The file as it is to be used. Raises UnreadableError."""


provider: Slot[Provider] = Slot("secrets")
