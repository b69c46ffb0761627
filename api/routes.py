"""The core's routes, and the table of every route that is served."""

from collections.abc import Mapping
from functools import cache

from django.conf import settings
from django.utils.module_loading import import_string
from rest_framework.request import Request
from rest_framework.response import Response

from api import applications, controller, discovery, events, logs, metrics, operations, webhooks
from api.errors import not_found
from api.resource import Resource
from api.routing import CORE, Served, collect
from seams.authz import CONTROLLER, DIFF, HISTORY, LOGS, READ, SYNC
from seams.extension import Route, extensions

APP = "/api/v1/applications/{app}"


class Schema(Resource):
    """This OpenAPI document."""

    reply = dict

    def get(self, request: Request) -> Response:
        # Loaded late: drf-spectacular would add a tenth of a second to every start.
        from api.openapi import document

        owners = {each.route.pattern: getattr(each.route.handler, "__self__", None) for each in table()}
        views = {
            pattern: view for pattern, view in owners.items() if isinstance(view, type) and issubclass(view, Resource)
        }
        return Response(document(views, [each.route.pattern for each in table() if each.public]))


GUARDED: Mapping[str, tuple[str, type[Resource]]] = {
    "GET /api/v1/status": (READ, controller.Status),
    "GET /api/v1/capabilities": (READ, discovery.Capabilities),
    "GET /api/v1/schema": (READ, Schema),
    "GET /api/v1/events": (READ, events.Events),
    "GET /api/v1/nodes": (CONTROLLER, controller.Nodes),
    "GET /api/v1/applications": (READ, applications.ApplicationList),
    f"GET {APP}": (READ, applications.ApplicationDetail),
    f"GET {APP}/diff": (DIFF, applications.ApplicationDiff),
    f"GET {APP}/history": (HISTORY, applications.ApplicationHistory),
    f"GET {APP}/operations/{{id}}": (READ, operations.OperationDetail),
    f"GET {APP}/services/{{service}}/logs": (LOGS, logs.Logs),
    f"POST {APP}/sync": (SYNC, operations.Sync),
    f"POST {APP}/refresh": (SYNC, operations.Refresh),
    f"POST {APP}/suspend": (SYNC, operations.Suspend),
    f"POST {APP}/resume": (SYNC, operations.Resume),
    f"POST {APP}/rollback": (SYNC, operations.Rollback),
    f"POST {APP}/services/{{service}}/restart": (SYNC, operations.Restart),
    "GET /metrics": (CONTROLLER, metrics.Metrics),
}
PUBLIC: dict[str, type[Resource]] = {
    "GET /healthz": controller.Health,
    "GET /ui/bootstrap.json": discovery.Bootstrap,
    f"POST {webhooks.PATH}": webhooks.GitWebhook,
}
# WhiteNoise answers for the files that exist. The route keeps extensions off their path.
ASSETS = Route("GET /assets/{path...}", lambda call: not_found(call.request))


class Core:
    def routes(self) -> list[Route]:
        return [Route(pattern, view.handle, action) for pattern, (action, view) in GUARDED.items()]

    def public_routes(self) -> list[Route]:
        return [*(Route(pattern, view.handle) for pattern, view in PUBLIC.items()), ASSETS]


@cache
def table() -> list[Served]:
    """Each extension is asked once. Raises SeamError."""
    return collect([*((CORE, import_string(name)()) for name in settings.CORE_ROUTES), *extensions.all().items()])
