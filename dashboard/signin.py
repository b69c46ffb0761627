"""The sign-in page, and signing out."""

from django.http import HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils.http import url_has_allowed_host_and_scheme

from accounts import sessions
from accounts.guard import RefusedError, authenticate
from api.discovery import Bootstrap
from dashboard.pages import api_reply
from seams.extension import Call

PATH = "/ui/login"


def form(call: Call) -> HttpResponse:
    return HttpResponseRedirect(destination(call)) if authenticate(call.request) else _page(call)


def submit(call: Call) -> HttpResponse:
    try:
        sessions.start(call.request)
    except RefusedError as refusal:
        return _page(call, str(refusal), refusal.status)
    return HttpResponseRedirect(destination(call), status=303)


def leave(call: Call) -> HttpResponse:
    sessions.end(call.request)
    # Whoever is still known has a cookie of the authorizer's own, which only it can end.
    return HttpResponseRedirect("/auth/logout" if authenticate(call.request) else PATH, status=303)


def _page(call: Call, error: str = "", status: int = 200) -> HttpResponse:
    context = {"methods": api_reply(Bootstrap, call)["login"], "next": destination(call), "error": error}
    return render(call.request, "dashboard/signin.html", context, status=status)


def destination(call: Call) -> str:
    asked = call.request.GET.get("next", "")
    return asked if asked.startswith("/") and url_has_allowed_host_and_scheme(asked, allowed_hosts=None) else "/"
