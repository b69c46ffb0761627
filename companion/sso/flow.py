"""The three routes of a sign-in. allauth takes it as far as a verified identity, and makes no user of its own."""

# mypy: disable-error-code="import-untyped"

import logging
import secrets
import threading
from collections.abc import Callable
from functools import wraps
from http import HTTPStatus
from typing import Any, NoReturn

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.providers.base import AuthProcess
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from requests import RequestException

from accounts.guard import Decision, RefusedError, announce
from accounts.sessions import SIGN_IN
from companion.configured import configured
from companion.sso import people
from companion.sso.configuration import CALLBACK, SECRET, Sso
from companion.sso.provider import Provider
from dashboard import signin
from dashboard.middleware import POLICY
from seams.extension import Call

LOGIN_SECONDS = 600
UNREACHABLE = "the identity provider cannot be reached; try again, or sign in with a token"

_talking = threading.BoundedSemaphore(6)
"""A provider that hangs must leave threads for those who come with a token to repair it."""

log = logging.getLogger(__name__)

Handler = Callable[[Call], HttpResponse]


def _explaining(step: Handler) -> Handler:
    """A failure becomes a page, which repeats nothing from the query or the provider."""

    @wraps(step)
    def handle(call: Call) -> HttpResponse:
        if not _talking.acquire(blocking=False):
            return _failure(call.request, RefusedError(503, "too many sign-ins are under way; try again"))
        try:
            return step(call)
        except RequestException as error:
            return _failure(call.request, RefusedError(502, UNREACHABLE), error)
        except RefusedError as refusal:
            return _failure(call.request, refusal, refusal.__cause__)
        finally:
            _talking.release()

    return handle


@_explaining
def login(call: Call) -> HttpResponse:
    request, nonce = call.request, secrets.token_urlsafe()
    if not request.session.keys():
        # Anybody can come here, so what they leave in the database must not last.
        request.session.clear_expired()
        request.session.set_expiry(LOGIN_SECONDS)
    response: HttpResponse = _provider(request).redirect(
        request, AuthProcess.LOGIN, signin.destination(call), data=nonce, auth_params={"nonce": nonce}
    )
    return response


@_explaining
def callback(call: Call) -> HttpResponse:
    response: HttpResponse = OAuth2CallbackView.adapter_view(_provider(call.request).exchange)(call.request)
    return response


def logout(call: Call) -> HttpResponse:
    call.request.session.flush()
    return HttpResponseRedirect("/")


class Hooks(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def get_provider(self, request: HttpRequest, provider: str, client_id: str | None = None) -> Provider:
        return _provider(request)

    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> NoReturn:
        claims = sociallogin.account.extra_data["id_token"]
        if claims.get("nonce") != sociallogin.state["data"]:
            raise RefusedError(401, "the ID token belongs to another sign-in; try again")
        person = people.remember(claims)
        refusal = "an administrator has blocked this account" if person.blocked_at else ""
        announce(request, Decision(people.as_member(person), SIGN_IN, "", refusal))
        if refusal:
            raise ImmediateHttpResponse(_page(request, HTTPStatus.UNAUTHORIZED, refusal))
        people.start_session(request, person)
        raise ImmediateHttpResponse(HttpResponseRedirect(sociallogin.state["next"]))

    def on_authentication_error(
        self, request: HttpRequest, provider: object, error: str, exception: Exception | None, extra_context: Any
    ) -> NoReturn:
        # From the query, since some providers send no state with it, and allauth then reports only that.
        if request.GET.get("error") == "access_denied":
            raise RefusedError(401, "the sign-in was cancelled, or the identity provider denied it")
        if "state" not in extra_context:
            address = configured(Sso).redirect_url.removesuffix(CALLBACK)
            raise RefusedError(400, f"this sign-in has expired or did not start in this browser; start at {address}")
        if isinstance(exception, RequestException):
            raise RefusedError(502, UNREACHABLE) from exception
        # The provider's own words are not kept: an answer about a token request may hold a token.
        if exception:
            raise RefusedError(502, f"the identity provider gave no token; check the client's id and {SECRET}")
        code = ValueError(request.GET.get("error", "no code")[:100])
        raise RefusedError(401, "the identity provider refused the sign-in; see the controller's log") from code


def _provider(request: Any) -> Provider:
    if not hasattr(request, "sso_provider"):
        request.sso_provider = Provider(request)
    provider: Provider = request.sso_provider
    return provider


def _failure(request: HttpRequest, refusal: RefusedError, cause: BaseException | None = None) -> HttpResponse:
    if cause or refusal.status == HTTPStatus.BAD_GATEWAY:
        log.warning("a sign-in failed", extra={"error": str(refusal), "cause": str(cause or "")})
    announce(request, Decision(None, SIGN_IN, "", str(refusal)))
    return _page(request, HTTPStatus(refusal.status), str(refusal))


def _page(request: HttpRequest, status: HTTPStatus, message: str) -> HttpResponse:
    response = render(request, "sso/failure.html", {"message": message, "again": signin.PATH}, status=status)
    response["Content-Security-Policy"] = POLICY
    return response
