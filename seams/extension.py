"""The extension seam: HTTP routes, which a companion declares and the core guards and serves."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from seams.authz import Subject
from seams.registry import List

if TYPE_CHECKING:
    from django.http import HttpRequest, HttpResponseBase


@dataclass(frozen=True)
class Call:
    request: "HttpRequest"
    parameters: Mapping[str, str]
    """What the pattern's wildcards matched."""
    subject: Subject
    """On a public route, a subject with no name."""


@dataclass(frozen=True)
class Route:
    pattern: str
    """Such as `GET /api/v1/things/{app}`. `{app}` is the application that the action is authorised on."""
    handler: "Callable[[Call], HttpResponseBase]"
    action: str = ""


class Extension(Protocol):
    def routes(self) -> Sequence[Route]:
        """Served behind the guard. Each names an action."""

    def public_routes(self) -> Sequence[Route]:
        """Served to anybody. None names an action."""


extensions: List[Extension] = List("extension")
