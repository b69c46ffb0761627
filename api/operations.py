"""Asking for a sync or another operation, and following it."""

import re
from typing import Annotated, ClassVar, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.guard import NoApplicationError, RefusedError
from api import shapes
from api.applications import service_named
from api.resource import Resource, parsed
from reconcile import requests
from reconcile.models import Application, Operation
from reconcile.status import timestamp

COMMIT = "^[0-9a-fA-F]{4,64}$"


def _commit(text: str) -> str:
    if not re.fullmatch(COMMIT, text):
        raise ValueError("must be a commit id, not a branch or tag")
    return text.lower()


Commit = Annotated[str, AfterValidator(_commit), Field(json_schema_extra={"pattern": COMMIT})]


class NoArguments(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class SyncArguments(NoArguments):
    revision: Commit | None = Field(None, description="Deploy exactly this commit.")
    entry: str | None = Field(None, min_length=1, description="The `entry` of the diff that was reviewed.")
    retry: bool = Field(False, description="Push a rejected spec once more, and rerun a failed job.")
    pull: bool = Field(False, description="Resolve every image tag again.")


class RollbackArguments(NoArguments):
    revision: Commit | None = Field(None, description="Go back to the deploy of this commit.")
    number: int | None = Field(None, ge=1, lt=2**31, description="Go back to this release revision.")

    @model_validator(mode="after")
    def _one_target(self) -> Self:
        if self.revision and self.number:
            raise ValueError("give revision or number, not both")
        return self


class Requested(Resource):
    kind: ClassVar[Operation.Kind]
    body: ClassVar[type[BaseModel]] = NoArguments
    reply = shapes.Accepted
    reply_status = 202

    def post(self, request: Request, app: str, service: str = "") -> Response:
        # Whatever its Content-Type: `curl -d` calls everything a form.
        arguments = parsed(self.body.model_validate_json, request.body.strip() or b"{}").model_dump()
        if service:
            arguments["service"] = service_named(app, service)
        try:
            operation, joined = requests.request(app, self.kind, self.subject.name, **arguments)
        except Application.DoesNotExist:
            raise NoApplicationError from None
        except requests.ChangedEntryError as error:
            raise RefusedError(409, str(error)) from None
        except requests.TooManyRequestsError as error:
            raise RefusedError(429, str(error)) from None
        reply = {"application": app, "accepted": True, "id": operation.pk} | shapes.present(coalesced=joined)
        return Response(reply, status=self.reply_status)


class Sync(Requested):
    """Apply what git says now, whether or not the application is automated."""

    kind = Operation.Kind.SYNC
    body = SyncArguments


class Rollback(Requested):
    """Suspend the application, and deploy the previous deploy or a named one as it was recorded."""

    kind = Operation.Kind.ROLLBACK
    body = RollbackArguments


class Refresh(Requested):
    """Fetch and plan now. Only an automated application applies the plan."""

    kind = Operation.Kind.REFRESH


class Suspend(Requested):
    """Stop every automatic write, and keep observing."""

    kind = Operation.Kind.SUSPEND


class Resume(Requested):
    """End a suspension."""

    kind = Operation.Kind.RESUME


class Restart(Requested):
    """Restart a service's tasks by a rolling update."""

    kind = Operation.Kind.RESTART


class OperationDetail(Resource):
    """How far a requested operation has come."""

    reply = shapes.OperationView

    def get(self, request: Request, app: str, id: str) -> Response:
        numeric = re.fullmatch("[0-9]{1,18}", id)
        operation = Operation.objects.filter(application_id=app, pk=id).defer("target").first() if numeric else None
        if not operation:
            raise RefusedError(404, "no such operation")
        always = {
            "id": operation.pk,
            "application": app,
            "kind": operation.kind,
            "state": operation.state,
            "progress": operation.progress,
            "requestedAt": timestamp(operation.requested_at),
        }
        optional = shapes.present(
            revision=operation.revision,
            actor=operation.actor,
            error=operation.error,
            startedAt=operation.started_at and timestamp(operation.started_at),
            finishedAt=operation.finished_at and timestamp(operation.finished_at),
        )
        return Response(always | optional)
