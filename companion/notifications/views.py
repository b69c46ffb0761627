"""The destinations in the API."""

from typing import Any, NotRequired

from django.db.models import Count
from rest_framework.request import Request
from rest_framework.response import Response
from typing_extensions import TypedDict

from api.resource import Resource
from api.shapes import present
from companion.configured import configured
from companion.notifications.configuration import Destination, Notifications
from companion.notifications.models import Outbox
from reconcile.status import timestamp
from seams.notify import EventType


class DeliveryResult(TypedDict):
    at: str
    succeeded: bool
    error: NotRequired[str]


class DestinationView(TypedDict):
    name: str
    events: NotRequired[list[EventType]]
    projects: NotRequired[list[str]]
    waiting: int
    dropped: int
    lastResult: NotRequired[DeliveryResult]


class DestinationList(TypedDict):
    destinations: list[DestinationView]


class Destinations(Resource):
    """Where notifications go, and how the last attempt went. A URL is a credential, so none is shown."""

    reply = DestinationList

    def get(self, request: Request) -> Response:
        outboxes = {each.pk: each for each in Outbox.objects.annotate(waiting=Count("messages"))}
        listed = configured(Notifications).destinations
        return Response({"destinations": [_view(each, outboxes.get(each.name)) for each in listed]})


def _view(destination: Destination, outbox: Any) -> dict[str, Any]:
    view = {"name": destination.name, "waiting": 0, "dropped": 0}
    view |= present(events=destination.events, projects=destination.projects)
    if outbox:
        view |= {"waiting": outbox.waiting, "dropped": outbox.dropped}
    if outbox and outbox.attempted_at:
        result = {"at": timestamp(outbox.attempted_at), "succeeded": not outbox.error}
        view["lastResult"] = result | present(error=outbox.error)
    return view
