"""Django admin, served from behind the guard. It has no sign-in, users or permissions of its own."""

from functools import cache
from typing import Any

from django.contrib import admin
from django.http import HttpResponseBase, HttpResponseRedirect
from django.urls import URLResolver, path, resolve, set_urlconf

from dashboard.admin.records import Visitor
from seams.extension import Call

OWN_ACCOUNT_VIEWS = ("login", "logout", "password_change", "password_change_done")


def enter(call: Call) -> HttpResponseBase:
    return HttpResponseRedirect("/admin/")


def serve(call: Call) -> HttpResponseBase:
    request: Any = call.request
    request.user = Visitor(call.subject)
    # The admin's patterns are kept out of the project's, where they could be reached around the guard.
    request.urlconf = _patterns()
    set_urlconf(request.urlconf)
    request.resolver_match = match = resolve(request.path_info)
    response: HttpResponseBase = match.func(request, *match.args, **match.kwargs)
    return response


@cache
def _patterns() -> tuple[URLResolver]:
    urls = [url for url in admin.site.get_urls() if getattr(url, "name", "") not in OWN_ACCOUNT_VIEWS]
    return (path("admin/", (urls, "admin", admin.site.name)),)
