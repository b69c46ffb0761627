"""The event stream."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from django.http import HttpRequest, StreamingHttpResponse
from rest_framework.request import Request

from accounts.guard import RefusedError, may, readmit, visible
from api import shapes, streams
from api.resource import Resource
from notify.cursor import Cursor
from notify.feed import feed, newest_id, present_end
from notify.models import Event
from notify.threads import in_thread
from reconcile.status import timestamp
from seams.authz import CONTROLLER, READ


class Events(Resource):
    """Events as they happen. With a Last-Event-ID header, those since that one come first."""

    media_type = streams.EVENT_STREAM

    def get(self, request: Request) -> StreamingHttpResponse:
        return streams.stream_response(_frames(request._request, _start(request.headers.get("Last-Event-ID"))))


def _start(last_seen: str | None) -> Cursor:
    if not last_seen:
        return present_end()
    try:
        cursor = Cursor.parse(last_seen)
    except ValueError as error:
        raise RefusedError(400, f"Last-Event-ID {error}") from None
    # An id from the future comes from a database that has since been deleted, so every event here is new.
    return cursor if cursor.newest <= newest_id() else Cursor()


async def _frames(request: HttpRequest, cursor: Cursor) -> AsyncGenerator[str, None]:
    # So that a client that is cut off before its first event can resume too.
    yield f"id: {cursor}\n\n"
    async with aclosing(feed.follow(cursor, streams.KEEP_ALIVE_SECONDS)) as batches:
        async for events in batches:
            permitted, text = await in_thread(_permitted, request, events), ""
            for event in events:
                cursor = cursor.past(event.pk)
                if (event.application, event.project) in permitted:
                    text += _frame(event, cursor)
            # Keep-alives go by the clock alone: one for each withheld event would tell that it happened.
            if text or not events:
                yield text or streams.KEEP_ALIVE


def _permitted(request: HttpRequest, events: list[Event]) -> set[tuple[str, str]]:
    """The applications, each with a project, whose events the caller may still hear of."""
    subject = readmit(request, READ)
    permitted = {("", "")} if any(not event.application for event in events) and may(subject, CONTROLLER) else set()
    # One application can have events under two projects, if it has moved.
    for project in {event.project for event in events}:
        names = {event.application: project for event in events if event.application and event.project == project}
        permitted |= {(name, project) for name in visible(subject, names)}
    return permitted


def _frame(event: Event, cursor: Cursor) -> str:
    always = {"application": event.application, "swarm": event.swarm, "type": event.type, "at": timestamp(event.at)}
    optional = shapes.present(revision=event.revision, message=event.message, actor=event.actor)
    return streams.frame(always | optional, event.type, str(cursor))
