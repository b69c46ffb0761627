"""The controller's own state, as distinct from that of its applications."""

from datetime import timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.http import HttpResponse
from django.utils import timezone
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.guard import may, visible
from api import shapes
from api.resource import Resource
from reconcile.models import Application, AppSet, Swarm, Worker
from reconcile.status import timestamp
from seams.authz import CONTROLLER, Subject

HEARTBEAT_EXPIRY = timedelta(seconds=45)
NAME_LISTS = {"orphaned": "orphaned", "pruned": "pruned", "pruneHeldBy": "prune_held_by"}
WITHHELD_ERROR = "the app set has an error; seeing it needs the controller permission"


class Health(Resource):
    """Says only that something is listening."""

    media_type = "text/plain"

    def get(self, request: Request) -> HttpResponse:
        return HttpResponse("ok\n", content_type="text/plain; charset=utf-8")


class Status(Resource):
    """Where the app set comes from, whether it loads, and whether workers are alive."""

    reply = shapes.ControllerStatus

    def get(self, request: Request) -> Response:
        return Response(controller_status(self.subject))


class Nodes(Resource):
    """The nodes as last seen. Those of a swarm that has an error may be out of date."""

    reply = shapes.NodeList

    def get(self, request: Request) -> Response:
        swarms = list(Swarm.objects.order_by("name"))
        nodes = [node | {"swarm": swarm.name} for swarm in swarms for node in swarm.nodes]
        return Response({"nodes": nodes, "swarms": _swarm_statuses(swarms)})


def live_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(seen_at__gt=timezone.now() - HEARTBEAT_EXPIRY)


def controller_status(subject: Subject) -> shapes.ControllerStatus:
    """Narrowed to what the subject may see."""
    row = AppSet.objects.defer("projects").first() or AppSet(mode=settings.RECONCILE.app_set.mode)
    swarms = list(Swarm.objects.order_by("name").defer("nodes"))
    projects = dict(Application.objects.values_list("name", "project"))
    lists = {
        key: list(dict.fromkeys(name for swarm in swarms for name in getattr(swarm, field)))
        for key, field in NAME_LISTS.items()
    }
    readable = visible(subject, {name: "" for names in lists.values() for name in names} | projects)
    app_set: shapes.AppSetStatus = {"mode": row.mode, "stale": row.stale}
    app_set.update(
        shapes.present(
            loadedAt=row.loaded_at and timestamp(row.loaded_at),
            error=row.error and WITHHELD_ERROR,
            **{key: [name for name in names if name in readable] for key, names in lists.items()},
        )
    )
    status: shapes.ControllerStatus = {
        "appSet": app_set,
        "applications": len(readable & projects.keys()),
        "workers": {"alive": live_workers().count()},
    }
    if may(subject, CONTROLLER):
        app_set.update(shapes.present(source=row.source, revision=row.revision, error=row.error))
        status["applications"] = len(projects)
        status["swarms"] = _swarm_statuses(swarms)
    return status


def _swarm_statuses(swarms: list[Swarm]) -> list[shapes.SwarmStatus]:
    return [{"name": swarm.name} | shapes.present(error=swarm.error) for swarm in swarms]
