"""What every page shares: its content security policy, and errors that a person can read."""

import json
import re
from collections.abc import Callable
from http import HTTPStatus
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect, JsonResponse
from django.shortcuts import render
from django_htmx.http import HttpResponseClientRefresh

from dashboard import signin

PAGES = re.compile(r"/(?:$|ui/|admin(?:$|/))")
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

View = Callable[[HttpRequest], HttpResponseBase]


def pages(get_response: View) -> View:
    def respond(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        if not PAGES.match(request.path):
            return response
        refused = response.status_code >= HTTPStatus.BAD_REQUEST
        if refused and isinstance(response, JsonResponse) and "text/html" in request.headers.get("Accept", ""):
            response = _for_a_person(request, HTTPStatus(response.status_code), json.loads(response.content)["error"])
            response["Cache-Control"] = "no-store"
        response["Content-Security-Policy"] = POLICY
        return response

    return respond


def _for_a_person(request: HttpRequest, status: HTTPStatus, message: str) -> HttpResponseBase:
    if "HX-Request" in request.headers and status < HTTPStatus.INTERNAL_SERVER_ERROR:
        # The open page has lost its session, a permission or its application. Loading it again says which.
        return HttpResponseClientRefresh()
    if status == HTTPStatus.UNAUTHORIZED:
        return HttpResponseRedirect(f"{signin.PATH}?{urlencode({'next': request.get_full_path()})}")
    return render(request, "dashboard/error.html", {"status": status, "message": message}, status=status)
