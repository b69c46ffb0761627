"""What a client can learn about this installation, before and after it signs in."""

from dataclasses import asdict
from functools import cache
from importlib.metadata import version

from rest_framework.request import Request
from rest_framework.response import Response

from accounts.guard import authenticate, may
from api import shapes
from api.controller import live_workers
from api.resource import Resource
from api.webhooks import webhook_secret
from reconcile.status import timestamp
from seams import authz, feature, report, swarms

WORKERS_SEAMS = ("swarms", "secrets", "notify")
"""Workers use these, and may hold keys for them that a web process lacks."""


class Bootstrap(Resource):
    """How a browser may sign in, and as whom it is signed in already."""

    reply = shapes.Bootstrap

    def get(self, request: Request) -> Response:
        authorizer = authz.authorizer.get()
        methods = authorizer.login_methods() if isinstance(authorizer, authz.LoginMethods) else []
        reply: shapes.Bootstrap = {"login": [shapes.present(**asdict(one)) for one in methods or [authz.TOKEN_LOGIN]]}
        if subject := authenticate(request._request):
            reply["session"] = {"name": subject.name}
        return Response(reply)


class Capabilities(Resource):
    """What is installed. The version, licence and seams are empty without the controller permission."""

    reply = shapes.Capabilities

    def get(self, request: Request) -> Response:
        offered = feature.reporter.get().report()
        reply: shapes.Capabilities = {
            "version": "",
            "edition": offered.edition,
            "features": {name: name in offered.features for name in feature.FEATURES},
            "licence": None,
            "seams": {seam: type(names)() for seam, names in report.active().items()},
            "capabilities": _wired(),
        }
        if may(self.subject, authz.CONTROLLER):
            reply.update({"version": _version(), "licence": _licence(offered.licence), "seams": _seams()})
        return Response(reply)


def _wired() -> dict[str, bool]:
    registry = swarms.registry.get()
    return {
        "logs": True,
        "nodes": True,
        "webhooks": bool(webhook_secret()),
        "swarmLister": isinstance(registry, swarms.Lister),
        "nodeReach": isinstance(registry, swarms.NodeReach),
    }


def _seams() -> dict[str, str | list[str]]:
    reported = live_workers().order_by("-seen_at").values_list("seams", flat=True).first() or {}
    return report.active() | {seam: reported[seam] for seam in WORKERS_SEAMS if seam in reported}


def _licence(licence: feature.Licence | None) -> shapes.Licence | None:
    if not licence:
        return None
    expires_at = timestamp(licence.expires_at) if licence.expires_at else None
    return {"tier": licence.tier, "status": licence.status, "expiresAt": expires_at}


@cache
def _version() -> str:
    return version("swarmcli-cd")
