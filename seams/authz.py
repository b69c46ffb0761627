"""The authz seam: who is asking, and what they may do."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from seams.registry import Slot

if TYPE_CHECKING:
    from django.http import HttpRequest

READ, DIFF, HISTORY, LOGS, SYNC, CONTROLLER = ACTIONS = ("read", "diff", "history", "logs", "sync", "controller")


class NotReadyError(Exception):
    """The authorizer lacks its configuration, and the controller must not start. The text says what to set."""


@dataclass(frozen=True)
class Subject:
    name: str
    groups: tuple[str, ...] = ()


@dataclass(frozen=True)
class Attempt:
    request: "HttpRequest"
    bearer: str | None = field(repr=False)
    """The token in the Authorization header. A request without one has to pass the CSRF check."""


@dataclass(frozen=True)
class Question:
    subject: Subject
    action: str
    application: str = ""
    """Empty when the request is not about one application."""
    project: str = ""


@dataclass(frozen=True)
class Listing:
    subject: Subject
    action: str
    projects: Mapping[str, str]
    """Each application's project, which is empty if it has none."""


class Authorizer(Protocol):
    """A method that raises refuses the request."""

    def ready(self) -> None:
        """Called before serving. Raises NotReadyError."""

    def authenticate(self, attempt: Attempt) -> Subject | None:
        """None if the credential is missing or wrong."""

    def authorize(self, question: Question) -> bool:
        """False for an action that it does not know."""

    def visible(self, listing: Listing) -> Collection[str]:
        """The names of those applications on which the subject may take the action."""


@dataclass(frozen=True)
class LoginMethod:
    id: str
    label: str
    start: str = ""
    """Where the browser goes to begin. Empty for a credential that is typed in."""


TOKEN_LOGIN = LoginMethod("token", "Admin token")


@runtime_checkable
class LoginMethods(Protocol):
    def login_methods(self) -> list[LoginMethod]:
        """How a browser may sign in. An authorizer without this method is offered as a token box."""


@runtime_checkable
class TokenSessions(Protocol):
    def sign_in(self, request: "HttpRequest", token: str) -> bool:
        """Start a session if the typed token is right. Without this method, only the admin token can be typed in."""


authorizer: Slot[Authorizer] = Slot("authz")
