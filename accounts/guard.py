"""The one guard, through which every request that is not public passes. Whatever goes wrong in it refuses."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module

from django.conf import settings
from django.dispatch import Signal
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import CsrfViewMiddleware

from reconcile.models import Application
from seams.authz import READ, Attempt, Listing, Question, Subject, authorizer

log = logging.getLogger(__name__)

decided = Signal()
"""Sent with `request` and `decision`, for each request that the guard admits or refuses."""


class RefusedError(Exception):
    """A request gets this status and text instead of an answer."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class NoApplicationError(RefusedError):
    """The same for an application that does not exist as for one that the caller may not read."""

    def __init__(self) -> None:
        super().__init__(404, "no such application")


@dataclass(frozen=True)
class Decision:
    subject: Subject | None
    """None if nobody was authenticated."""
    action: str
    application: str
    refusal: str
    """Empty if the request was admitted."""

    @property
    def allowed(self) -> bool:
        return not self.refusal


def admit(request: HttpRequest, action: str, application: str = "") -> Subject:
    """Who is asking, if they may take the action. Raises RefusedError."""
    subject = None
    try:
        subject = _identify(request)
        _authorize(subject, action, application)
    except RefusedError as refusal:
        announce(request, Decision(subject, action, application, str(refusal)))
        raise
    announce(request, Decision(subject, action, application, ""))
    return subject


def readmit(request: HttpRequest, action: str, application: str = "") -> Subject:
    """Ask again about an open stream, whose session or token may have ended since. Raises RefusedError."""
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(request.session.session_key)
    subject = _identify(request)
    _authorize(subject, action, application)
    return subject


def authenticate(request: HttpRequest) -> Subject | None:
    with failing_closed():
        return authorizer.get().authenticate(Attempt(request, _bearer(request)))


def may(subject: Subject, action: str, application: str = "", project: str = "") -> bool:
    try:
        with failing_closed():
            return authorizer.get().authorize(Question(subject, action, application, project)) is True
    except RefusedError:
        return False


def visible(subject: Subject, projects: Mapping[str, str]) -> set[str]:
    """Those of the applications, given with their projects, that the subject may read. Raises RefusedError."""
    with failing_closed():
        return set(authorizer.get().visible(Listing(subject, READ, projects))) & projects.keys()


def check_csrf(request: HttpRequest) -> None:
    """Raises RefusedError."""
    # The check consumes a form's body, unless it has been read before.
    _ = request.body
    check = CsrfViewMiddleware(lambda _: HttpResponse())
    check.process_request(request)
    if check.process_view(request, HttpResponse, (), {}) is not None:
        raise RefusedError(403, "the CSRF check failed; reload the page")


def announce(request: HttpRequest, decision: Decision) -> None:
    """A receiver that raises changes no decision."""
    decided.send_robust(Decision, request=request, decision=decision)


@contextmanager
def failing_closed() -> Iterator[None]:
    """Around a call to the authorizer. Raises RefusedError."""
    try:
        yield
    except Exception:
        log.exception("the authorizer failed", extra={"authorizer": authorizer.active()})
        raise RefusedError(403, "forbidden: the authorizer failed; see the controller's log") from None


def _identify(request: HttpRequest) -> Subject:
    subject = authenticate(request)
    if not subject:
        raise RefusedError(401, "unauthorized")
    # A browser sends cookies by itself, but no other site can make it send a bearer token.
    if _bearer(request) is None:
        check_csrf(request)
    return subject


def _authorize(subject: Subject, action: str, application: str) -> None:
    project: str | None = ""
    if application:
        project = Application.objects.filter(name=application).values_list("project", flat=True).first()
        if project is None or not may(subject, READ, application, project):
            raise NoApplicationError
        if action == READ:
            return
    if not may(subject, action, application, project or ""):
        raise RefusedError(403, f"forbidden: this needs the {action} permission")


def _bearer(request: HttpRequest) -> str | None:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None
