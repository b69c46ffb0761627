"""What a person sees before an operation. A dialog is never updated, so what it sends is what it showed."""

from django.http import HttpResponse
from django.shortcuts import render

from accounts.guard import RefusedError, admit
from api.applications import ApplicationHistory, service_named
from dashboard.application import observation
from dashboard.pages import Context, api_reply
from dashboard.plans import Plan
from dashboard.rollbacks import Rollback
from reconcile.models import Detail
from seams.authz import HISTORY
from seams.extension import Call


def sync(call: Call) -> HttpResponse:
    return _dialog(call, "sync")


def suspend(call: Call) -> HttpResponse:
    return _dialog(call, "suspend")


def resume(call: Call) -> HttpResponse:
    return _dialog(call, "resume")


def restart(call: Call) -> HttpResponse:
    return _dialog(call, "restart", service=service_named(call.parameters["app"], call.parameters["service"]))


def rollback(call: Call) -> HttpResponse:
    admit(call.request, HISTORY, call.parameters["app"])
    releases = api_reply(ApplicationHistory, call)["releases"]
    # A release that git no longer declares is not in the history, but has its own numbers too.
    leftovers = Detail.objects.filter(pk=call.parameters["app"]).values_list("diff__leftovers", flat=True).first() or ()
    by_number = len(releases) + sum(each["kind"] == "release" for each in leftovers) == 1
    asked = (call.request.GET.get("release"), call.request.GET.get("number"))
    for release in releases:
        for revision in release["revisions"]:
            if (release["name"], str(revision["revision"])) == asked:
                return _dialog(call, "rollback", rollback=Rollback(releases, revision, by_number))
    raise RefusedError(404, "that revision is not in the history")


def _dialog(call: Call, name: str, **particulars: object) -> HttpResponse:
    facts: Context = observation(call)
    plan = facts["diff"] and Plan(facts["diff"])
    return render(call.request, f"dashboard/dialogs/{name}.html", facts | {"plan": plan} | particulars)
