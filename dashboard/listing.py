"""The list of applications, worst first."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import orjson
from django.core.paginator import Paginator
from django.db.models import TextField
from django.db.models.functions import Cast
from django.http import HttpResponse, QueryDict

from accounts.guard import visible
from api.controller import controller_status
from dashboard import notices
from dashboard.pages import Context, live_page
from reconcile.models import Application
from reconcile.status import Status
from seams.extension import Call

PAGE = 100

CONDITIONS: dict[str, Callable[[Status], Any]] = {
    "failing": lambda status: status.get("error") or notices.sync_failure(status),
    "degraded": lambda status: status["health"]["state"] in ("degraded", "missing"),
    "progressing": lambda status: status["health"]["state"] == "progressing" or "runningSync" in status,
    "out-of-sync": lambda status: status["sync"]["state"] == "out-of-sync",
    "suspended": lambda status: status.get("suspended"),
    "healthy": lambda status: status["health"]["state"] == "healthy",
}
"""What the list counts and filters by, worst first. An application can be in several."""


@dataclass
class Row:
    name: str
    project: str
    swarm: str
    status: Status

    @cached_property
    def conditions(self) -> list[str]:
        return [name for name, holds in CONDITIONS.items() if holds(self.status)]

    @cached_property
    def notice(self) -> notices.Notice | None:
        return next(notices.of_application(self.status), None) or notices.pending(self.status)

    def order(self) -> tuple[int, str]:
        """One in no condition has yet to be observed, and goes with those that are progressing."""
        return list(CONDITIONS).index(self.conditions[0] if self.conditions else "progressing"), self.name

    def mentions(self, words: list[str]) -> bool:
        cause = self.notice.text if self.notice else ""
        text = f"{self.name} {self.project} {self.swarm} {self.status['sync'].get('revision', '')} {cause}".lower()
        return all(word in text for word in words)


def applications(call: Call) -> HttpResponse:
    # Statuses stay text until the page is known to have changed.
    stored = Application.objects.order_by("name").values_list("name", "project", "swarm", Cast("status", TextField()))
    readable = visible(call.subject, {name: project for name, project, *_ in stored})
    rows = [row for row in stored if row[0] in readable]
    if not rows:
        return live_page(call, "no_applications", {"app_set": controller_status(call.subject)["appSet"]})
    return live_page(call, "applications", {"stored": rows}, partial(_arranged, rows, call.request.GET))


def _arranged(stored: list[tuple[str, str, str, str]], query: QueryDict) -> Context:
    rows = [Row(name, project, swarm, orjson.loads(status)) for name, project, swarm, status in stored]
    troubled = sum(bool({"failing", "degraded"}.intersection(row.conditions)) for row in rows)
    projects = sorted({row.project for row in rows})
    if project := query.get("project"):
        rows = [row for row in rows if row.project == project]
    if words := query.get("q", "").lower().split():
        rows = [row for row in rows if row.mentions(words)]
    chosen = query.get("show", "") if query.get("show") in CONDITIONS else ""
    shown = sorted((row for row in rows if not chosen or chosen in row.conditions), key=Row.order)
    return {
        "troubled": troubled,
        "projects": [name for name in projects if name] if len(projects) > 1 else [],
        "found": len(rows),
        "counts": {name: sum(name in row.conditions for row in rows) for name in CONDITIONS},
        "chosen": chosen,
        "page": Paginator(shown, PAGE).get_page(query.get("page")),
    }
