"""What a browser keeps: a session that ends on time, in cookies that are as private as its connection."""

from collections.abc import Callable
from datetime import timedelta

from django.http import HttpRequest, HttpResponseBase
from django.middleware.csrf import rotate_token

View = Callable[[HttpRequest], HttpResponseBase]


def start_session(request: HttpRequest, key: str, value: object) -> None:
    """Replace the browser's session with a new one, which holds only this."""
    request.session.flush()
    request.session[key] = value
    # A moment, since an age would start again whenever the session is saved.
    request.session.set_expiry(timedelta(seconds=request.session.get_session_cookie_age()))
    rotate_token(request)


def secure_over_https(get_response: View) -> View:
    """Middleware. Django's settings for this are fixed at start, but only a request tells of a proxy that ends TLS."""

    def respond(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        if request.is_secure():
            for cookie in response.cookies.values():
                cookie["secure"] = True
        return response

    return respond
