"""Answering with a live page. An open page asks for itself again and again, and is rendered only if it would differ."""

import hashlib
import re
from collections.abc import Callable
from typing import Any

import orjson
from django.http import HttpResponse, HttpResponseNotModified
from django.shortcuts import render
from rest_framework.request import Request

from accounts.guard import may
from api import routes
from api.controller import controller_status
from api.routing import CORE
from dashboard import notices
from seams.authz import CONTROLLER, Subject
from seams.extension import Call

Context = dict[str, Any]


def live_page(call: Call, template: str, facts: Context, derived: Callable[[], Context] = dict) -> HttpResponse:
    """`facts` is all that the page depends on, as plain data. `derived` is what is costly to work out from them."""
    alarms = list(notices.of_controller(controller_status(call.subject)))
    facts = facts | {"subject": call.subject, "may_control": may(call.subject, CONTROLLER), "alarms": alarms}
    facts["added_pages"] = _added_pages(call.subject)
    sources = [call.request.get_full_path(), call.request.META.get("CSRF_COOKIE"), facts]
    version = f'"{hashlib.sha256(orjson.dumps(sources)).hexdigest()}"'
    if call.request.headers.get("If-None-Match") == version:
        return HttpResponseNotModified()
    return render(call.request, f"dashboard/{template}.html", facts | derived() | {"version": version})


def api_reply(resource: Any, call: Call) -> Any:
    """What a resource of the API tells this caller. The page's own route must need the resource's action."""
    return resource(subject=call.subject).get(Request(call.request), **call.parameters).data


def _added_pages(subject: Subject) -> list[str]:
    """An extension's guarded `GET /ui/NAME` is a tab for whoever may open it."""
    added = (served.route for served in routes.table() if served.owner != CORE and not served.public)
    pages = ((re.fullmatch("GET /ui/([a-z-]+)", route.pattern), route.action) for route in added)
    return [page[1] for page, action in pages if page and may(subject, action)]
