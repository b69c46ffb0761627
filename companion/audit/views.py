"""The audit log in the API and the dashboard, newest first."""

from typing import Any, Literal, NotRequired

from django.http import HttpResponse
from pydantic import BaseModel, ConfigDict, Field
from rest_framework.request import Request
from rest_framework.response import Response
from typing_extensions import TypedDict

from api.resource import Resource, parsed
from api.shapes import present
from companion.audit.models import Entry, expired
from dashboard.pages import api_reply, live_page
from reconcile.status import timestamp
from seams.extension import Call

PAGE = 100
MOST = 1000
_TEXT = r"^[^\x00]*$"

Outcome = Literal["allowed", "refused", "done", "failed"]


class AuditQuery(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    before: int | None = Field(None, ge=0, lt=2**63, description="The `next` of the page before.")
    limit: int = Field(PAGE, ge=1, le=MOST, description="The most entries on a page.")
    actor: str | None = Field(None, pattern=_TEXT, description="Only those of this person or token.")
    application: str | None = Field(None, pattern=_TEXT, description="Only those about this application.")
    outcome: Outcome | None = Field(None, description="Only those that ended so.")


class AuditEntry(TypedDict):
    id: int
    at: str
    action: str
    outcome: Outcome
    count: int
    actor: NotRequired[str]
    credential: NotRequired[str]
    address: NotRequired[str]
    request: NotRequired[str]
    application: NotRequired[str]
    revision: NotRequired[str]
    detail: NotRequired[str]


class AuditPage(TypedDict):
    entries: list[AuditEntry]
    next: NotRequired[int]


class Entries(Resource):
    """Who signed in, asked for what or was refused, and what the controller changed."""

    query = AuditQuery
    reply = AuditPage

    def get(self, request: Request) -> Response:
        given = present(**request.query_params.dict())
        given.pop("format", None)
        query = parsed(AuditQuery.model_validate, given)
        filters = present(actor=query.actor, application=query.application, outcome=query.outcome)
        entries = Entry.objects.exclude(expired()).filter(**filters).order_by("-id")
        if query.before is not None:
            entries = entries.filter(id__lt=query.before)
        rows = list(entries.values()[: query.limit + 1])
        shown: list[Any] = [present(**row) | {"at": timestamp(row["at"])} for row in rows[: query.limit]]
        return Response({"entries": shown} | present(next=len(rows) > query.limit and shown[-1]["id"]))


def page(call: Call) -> HttpResponse:
    return live_page(call, "audit", api_reply(Entries, call) | {"outcomes": Entry.Outcome.values})
