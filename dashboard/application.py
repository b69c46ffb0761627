"""An application's page: what its tabs share, and what each adds."""

from datetime import timedelta
from itertools import groupby
from typing import Any

from django.db.models import Q
from django.http import HttpResponse
from django.utils import timezone

from accounts.guard import NoApplicationError, may
from api.applications import ApplicationHistory, planned_entry, service_named
from dashboard import notices, plans
from dashboard.pages import Context, api_reply, live_page
from notify.models import Event
from reconcile.models import Application, Operation
from reconcile.status import ReleaseStatus, unplanned
from seams.authz import DIFF, HISTORY, LOGS, READ, SYNC
from seams.extension import Call

MOST_LISTED = 100
FAILURE_SHOWN_FOR = timedelta(minutes=10)
OPERATION = ("id", "kind", "state", "arguments", "actor", "revision", "error", "requested_at", "finished_at")


def overview(call: Call) -> HttpResponse:
    facts = observation(call)
    return _tab(call, "overview", facts | {"waves": _waves(facts["releases"])})


def diff(call: Call) -> HttpResponse:
    return _tab(call, "diff", observation(call))


def history(call: Call) -> HttpResponse:
    return _tab(call, "history", observation(call) | {"history": api_reply(ApplicationHistory, call)["releases"]})


def events(call: Call) -> HttpResponse:
    facts = observation(call)
    rows = list(Event.objects.filter(application=facts["name"]).order_by("-id").values()[:MOST_LISTED])
    # Events from before a move to another project stay that project's.
    projects = {each for each in {row["project"] for row in rows} if may(call.subject, READ, facts["name"], each)}
    operations = Operation.objects.filter(application=facts["name"]).order_by("-id").values(*OPERATION)
    facts |= {"events": [row for row in rows if row["project"] in projects], "operations": list(operations[:20])}
    return _tab(call, "events", facts)


def logs(call: Call) -> HttpResponse:
    facts = observation(call)
    services = [service for release in facts["releases"] for service in release.get("services", ())]
    if asked := call.request.GET.get("service"):
        chosen = service_named(facts["name"], asked)
    else:
        chosen = min(services, key=lambda each: each["health"] != "degraded")["name"] if services else ""
    return _tab(call, "logs", facts | {"services": services, "chosen": chosen})


def observation(call: Call) -> Context:
    """The last pass's findings and what the caller may do. One query, so that the plan is of the status's commit."""
    name = call.parameters["app"]
    columns = ("project", "public_spec", "status", "observed_at", "declared_for", "detail__releases", "detail__diff")
    row = Application.objects.filter(name=name).values_list(*columns).first()
    if not row:
        raise NoApplicationError
    project, spec, status, observed_at, declared_for, releases, plan = row
    permitted = {action: may(call.subject, action, name, project) for action in (DIFF, HISTORY, LOGS, SYNC)}
    return {
        "name": name,
        "project": project,
        "spec": spec,
        "status": status,
        "observed_at": observed_at,
        "entry": planned_entry(declared_for),
        "releases": releases or [],
        "diff": (plan or unplanned()) if permitted[DIFF] else None,
        "may": permitted,
        "url": f"/ui/applications/{name}",
        "api": f"/api/v1/applications/{name}",
    }


def _tab(call: Call, tab: str, facts: Context) -> HttpResponse:
    facts = facts | _activity(facts["name"]) | {"tab": tab}

    def derived() -> Context:
        standing = list(notices.of_application(facts["status"]))
        told = {notice.text for notice in standing}
        failures = [
            notices.Notice("bad", f"{each['kind'].capitalize()} failed", each["error"])
            for each in facts["failed"]
            if each["error"] not in told
        ]
        return {"notices": failures + standing, "plan": facts["diff"] and plans.Plan(facts["diff"])}

    return live_page(call, f"application/{tab}", facts, derived)


def _activity(name: str) -> Context:
    """The latest operation, those under way, and recent failures that no later one of their kind has followed."""
    operations = Operation.objects.filter(application=name).order_by("-id")
    lately = Q(state__in=Operation.UNFINISHED) | Q(finished_at__gt=timezone.now() - FAILURE_SHOWN_FOR)
    recent = list(operations.filter(lately).values(*OPERATION, "progress")[:MOST_LISTED])
    newest_by_kind: dict[str, Any] = {each["kind"]: each for each in reversed(recent)}
    return {
        "latest": operations.values(*OPERATION).first(),
        "running": [each for each in recent if each["state"] in Operation.UNFINISHED],
        "failed": [each for each in newest_by_kind.values() if each["state"] == Operation.State.FAILED],
    }


def _waves(releases: list[ReleaseStatus]) -> list[tuple[int, list[ReleaseStatus]]]:
    def wave(release: ReleaseStatus) -> int:
        return release.get("wave", 0)

    return [(number, list(members)) for number, members in groupby(sorted(releases, key=wave), wave)]
