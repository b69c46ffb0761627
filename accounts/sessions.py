"""Starting a browser's session from a typed token, within a limit on failures, and ending it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ipaddress import ip_address

from django.core.cache import cache
from django.http import HttpRequest

from accounts import token
from accounts.guard import Decision, RefusedError, announce, authenticate, check_csrf, failing_closed
from seams.authz import Subject, TokenSessions, authorizer

SIGN_IN = "sign-in"
MOST_FAILURES = 10
MOST_FROM_AN_ADDRESS = 100
"""More than from one browser, since an office or the routing mesh gives many people one address."""
WINDOW_SECONDS = 60


def start(request: HttpRequest) -> None:
    """Sign in with the form's `token`. Raises RefusedError."""
    try:
        check_csrf(request)
        with _limited(request):
            subject = _try_token(request)
    except RefusedError as refusal:
        announce(request, Decision(None, SIGN_IN, "", str(refusal)))
        raise
    request.session.clear_expired()
    announce(request, Decision(subject, SIGN_IN, "", ""))


def end(request: HttpRequest) -> None:
    check_csrf(request)
    request.session.flush()


def _try_token(request: HttpRequest) -> Subject:
    in_force = authorizer.get()
    sign_in = in_force.sign_in if isinstance(in_force, TokenSessions) else token.sign_in
    with failing_closed():
        started = sign_in(request, request.POST.get("token", "").strip())
    # An authorizer may know nothing of the admin token's sessions.
    if not (started and (subject := authenticate(request))):
        raise RefusedError(403, "that token is not right")
    return subject


@contextmanager
def _limited(request: HttpRequest) -> Iterator[None]:
    address = f"sign-in-failures:{_client(request)}"
    browser = f"{address}:{request.META.get('CSRF_COOKIE')}"
    # Counted beforehand, so that guesses sent together are all counted. A browser at its limit adds to no other's.
    if _count(browser, 1) > MOST_FAILURES or _count(address, 1) > MOST_FROM_AN_ADDRESS:
        raise RefusedError(429, "too many failed attempts; try again in a minute")
    yield
    _count(browser, -1)
    _count(address, -1)


def _client(request: HttpRequest) -> str:
    """A peer on a private network may be a proxy, which appends the address that it was reached from."""
    peer: str = request.META.get("REMOTE_ADDR", "")
    with suppress(ValueError):
        if ip_address(peer).is_private:
            return ip_address(request.headers.get("X-Forwarded-For", "").rpartition(",")[2].strip()).packed.hex()
    return peer


def _count(key: str, step: int) -> int:
    try:
        return cache.incr(key, step)
    except ValueError:
        cache.add(key, max(step, 0), WINDOW_SECONDS)
        return step
