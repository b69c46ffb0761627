"""Starting a browser's session from a typed token, and ending it."""

from typing import Protocol, runtime_checkable

from django.core.cache import cache
from django.http import HttpRequest

from accounts import token
from accounts.guard import Decision, RefusedError, authenticate, check_csrf, decided
from seams.authz import authorizer

SIGN_IN = "sign-in"
MOST_FAILURES = 10
WINDOW_SECONDS = 60


@runtime_checkable
class TokenSessions(Protocol):
    def sign_in(self, request: HttpRequest, token: str) -> bool:
        """Start a session if the token is right. Without this method, only the admin token can be typed in."""


def start(request: HttpRequest) -> None:
    """Sign in with the form's `token`. Raises RefusedError."""
    try:
        check_csrf(request)
        _try_token(request)
    except RefusedError as refusal:
        decided.send_robust(Decision, request=request, decision=Decision(None, SIGN_IN, "", str(refusal)))
        raise
    decided.send_robust(Decision, request=request, decision=Decision(authenticate(request), SIGN_IN, "", ""))


def end(request: HttpRequest) -> None:
    check_csrf(request)
    request.session.flush()


def _try_token(request: HttpRequest) -> None:
    failures = f"sign-in-failures:{request.META.get('REMOTE_ADDR')}"
    # Counted before the token is looked at, so that guesses sent together are all counted.
    if _count(failures, 1) > MOST_FAILURES:
        raise RefusedError(429, "too many failed attempts; try again in a minute")
    in_force = authorizer.get()
    sign_in = in_force.sign_in if isinstance(in_force, TokenSessions) else token.sign_in
    if not sign_in(request, request.POST.get("token", "").strip()):
        raise RefusedError(403, "that token is not right")
    _count(failures, -1)
    request.session.clear_expired()


def _count(key: str, step: int) -> int:
    try:
        return cache.incr(key, step)
    except ValueError:
        cache.add(key, max(step, 0), WINDOW_SECONDS)
        return step
