"""Answering with a live page. An open page asks for itself again and again, and is rendered only if it would differ."""

import hashlib
from collections.abc import Callable
from typing import Any

import orjson
from django.http import HttpResponse, HttpResponseNotModified
from django.shortcuts import render
from rest_framework.request import Request

from accounts.guard import may
from api.controller import controller_status
from dashboard import notices
from seams.authz import CONTROLLER
from seams.extension import Call

Context = dict[str, Any]


def live_page(call: Call, template: str, facts: Context, derived: Callable[[], Context] = dict) -> HttpResponse:
    """`facts` is all that the page depends on, as plain data. `derived` is what is costly to work out from them."""
    alarms = list(notices.of_controller(controller_status(call.subject)))
    facts = facts | {"subject": call.subject, "may_control": may(call.subject, CONTROLLER), "alarms": alarms}
    sources = [call.request.get_full_path(), call.request.META.get("CSRF_COOKIE"), facts]
    version = f'"{hashlib.sha256(orjson.dumps(sources)).hexdigest()}"'
    if call.request.headers.get("If-None-Match") == version:
        return HttpResponseNotModified()
    return render(call.request, f"dashboard/{template}.html", facts | derived() | {"version": version})


def api_reply(resource: Any, call: Call) -> Any:
    """What a resource of the API tells this caller. The page's own route must need the resource's action."""
    return resource(subject=call.subject).get(Request(call.request), **call.parameters).data
