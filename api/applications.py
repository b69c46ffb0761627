"""Reading applications, as their last passes observed them."""

from datetime import datetime
from typing import Any

from rest_framework.request import Request
from rest_framework.response import Response

from accounts.guard import NoApplicationError, RefusedError, visible
from api import shapes
from api.resource import Resource
from reconcile.models import Application, Detail
from reconcile.status import timestamp, unplanned

VIEWED = ("public_spec", "status", "observed_at")


class ApplicationList(Resource):
    """The applications that the caller may read, by name and without their releases."""

    reply = shapes.ApplicationList

    def get(self, request: Request) -> Response:
        rows = list(Application.objects.order_by("name").values_list("name", "project", *VIEWED))
        readable = visible(self.subject, {name: project for name, project, *_ in rows})
        return Response({"applications": [_view(*row[2:]) for row in rows if row[0] in readable]})


class ApplicationDetail(Resource):
    """One application, with its releases and their services."""

    reply = shapes.ApplicationView

    def get(self, request: Request, app: str) -> Response:
        row = Application.objects.filter(name=app).values_list(*VIEWED, "detail__releases").first()
        if not row:
            raise NoApplicationError
        view = _view(*row[:3])
        view["status"].update(shapes.present(releases=row[3]))
        return Response(view)


class ApplicationDiff(Resource):
    """What a sync would change. `releases` is null if nothing would, and empty if there is no plan yet."""

    reply = shapes.PlannedDiff

    def get(self, request: Request, app: str) -> Response:
        row = Application.objects.filter(name=app).values_list("detail__diff", "declared_for").first()
        if not row:
            raise NoApplicationError
        return Response((row[0] or unplanned()) | shapes.present(entry=planned_entry(row[1])))


class ApplicationHistory(Resource):
    """Each release's revisions, newest first."""

    reply = shapes.History

    def get(self, request: Request, app: str) -> Response:
        return Response({"releases": _detail(app, "history")})


def planned_entry(declared_for: str) -> str:
    """The digest of the app set's entry that the last plan was made from. Read it in one query with the plan."""
    return declared_for.partition("/")[2]


def service_named(app: str, given: str) -> str:
    """The full name of one of the application's services, given that or its key in the manifest."""
    services = [
        (release["name"], service["name"])
        for release in _detail(app, "releases")
        for service in release.get("services", ())
    ]
    names = [name for _, name in services]
    if given in names:
        return given
    keyed: list[str] = [name for release, name in services if name == f"{release}_{given}"]
    if len(keyed) > 1:
        raise RefusedError(400, f"several releases have that service; name one of {', '.join(keyed)}")
    if not keyed:
        raise RefusedError(404, f"no such service; {app} has {', '.join(names) or 'none yet'}")
    return keyed[0]


def _view(spec: dict[str, Any], status: Any, observed_at: datetime | None) -> shapes.ApplicationView:
    if observed_at:
        status["observedAt"] = timestamp(observed_at)
    return {"spec": spec, "status": status}


def _detail(app: str, field: str) -> Any:
    return getattr(Detail.objects.filter(application_id=app).only(field).first() or Detail(), field)
