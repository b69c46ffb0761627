"""Applications and their operations in Django admin. A bulk action is one guarded request for each application."""

import json
from collections.abc import Callable
from typing import Any, get_args

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest
from django.template.defaultfilters import pluralize
from django.utils.html import format_html

from accounts.guard import RefusedError, admit
from dashboard.admin.records import RecordAdmin
from reconcile import requests
from reconcile.models import Application, Operation
from reconcile.status import HealthState, SyncState
from seams.authz import SYNC

Kind = Operation.Kind
Action = Callable[[Any, HttpRequest, QuerySet[Application]], None]


def _state_filter(part: str, states: Any) -> type[admin.SimpleListFilter]:
    class StateFilter(admin.SimpleListFilter):
        title = parameter_name = part

        def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
            return [(state, state) for state in get_args(states)]

        def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
            return queryset.filter(**{f"status__{part}__state": self.value()}) if self.value() else queryset

    return StateFilter


def _bulk(kind: Kind) -> Action:
    def ask(_: object, request: HttpRequest, selected: QuerySet[Application]) -> None:
        asked = 0
        for name in list(selected.values_list("name", flat=True)):
            try:
                requests.request(name, kind, admit(request, SYNC, name).name)
                asked += 1
            except (RefusedError, requests.TooManyRequestsError, Application.DoesNotExist) as refusal:
                messages.error(request, f"{name}: {refusal}")
        if asked:
            messages.info(
                request, f"Asked to {kind} {asked} application{pluralize(asked)}. Operations has the outcome."
            )

    ask.__name__ = kind.value
    return admin.action(description=f"{kind.label} selected applications")(ask)


def _as_json(value: object) -> str:
    return format_html("<pre>{}</pre>", json.dumps(value, indent=2, ensure_ascii=False))


class ApplicationAdmin(RecordAdmin):
    application_field, project_field = "name", "project"
    list_display = ("name", "project", "sync_state", "health", "suspended", "short_commit", "observed_at")
    list_filter = (_state_filter("sync", SyncState), _state_filter("health", HealthState), "project")
    search_fields = ("name", "project", "commit")
    ordering = ("name",)
    actions = tuple(map(_bulk, (Kind.SYNC, Kind.REFRESH, Kind.SUSPEND, Kind.RESUME)))
    fields = ("name", "project", "revision", "commit", "fetched_at", "observed_at", "due_at", "declaration", "findings")

    def view_on_site(self, application: Application) -> str:
        return f"/ui/applications/{application.name}"

    @admin.display(description="sync", ordering="status__sync__state")
    def sync_state(self, application: Application) -> Any:
        return application.status["sync"]["state"]

    @admin.display(ordering="status__health__state")
    def health(self, application: Application) -> Any:
        return application.status["health"]["state"]

    def suspended(self, application: Application) -> str:
        return "suspended" if application.status.get("suspended") else ""

    @admin.display(description="commit")
    def short_commit(self, application: Application) -> str:
        return application.commit[:7]

    @admin.display(description="spec")
    def declaration(self, application: Application) -> str:
        return _as_json(application.public_spec)

    @admin.display(description="status")
    def findings(self, application: Application) -> str:
        return _as_json(application.status)


class OperationAdmin(RecordAdmin):
    application_field, project_field = "application", "application__project"
    list_display = ("id", "application", "kind", "state", "actor", "requested_at", "error")
    list_filter = ("state", "kind", "requested_at")
    search_fields = ("application__name", "actor", "revision", "error")
    fields = (*list_display[1:], "finished_at", "revision", "arguments", "services")

    def services(self, operation: Operation) -> str:
        return _as_json(operation.progress)
