"""The event stream."""

import re
from collections.abc import AsyncGenerator
from contextlib import aclosing

from django.http import HttpRequest, StreamingHttpResponse
from rest_framework.request import Request

from accounts.guard import RefusedError, may, readmit, visible
from api import shapes, streams
from api.resource import Resource
from notify.feed import feed, newest_id
from notify.models import Event
from notify.threads import in_thread
from reconcile.status import timestamp
from seams.authz import CONTROLLER, READ


class Events(Resource):
    """Events as they happen. With a Last-Event-ID header, those since that one come first."""

    media_type = streams.EVENT_STREAM

    def get(self, request: Request) -> StreamingHttpResponse:
        return streams.stream_response(_frames(request._request, _start(request.headers.get("Last-Event-ID"))))


def _start(last_seen: str | None) -> int:
    newest = newest_id()
    if not last_seen:
        return newest
    if not re.fullmatch("[0-9]{1,18}", last_seen):
        raise RefusedError(400, "Last-Event-ID must be the id of an event")
    # An id from the future comes from a database that has since been deleted, so every event here is new.
    return int(last_seen) if int(last_seen) <= newest else 0


async def _frames(request: HttpRequest, after: int) -> AsyncGenerator[str, None]:
    async with aclosing(feed.follow(after, streams.KEEP_ALIVE_SECONDS)) as batches:
        async for events in batches:
            text = await in_thread(_permitted_frames, request, events)
            # Keep-alives go by the clock alone: one for each withheld event would tell that it happened.
            if text or not events:
                yield text or streams.KEEP_ALIVE


def _permitted_frames(request: HttpRequest, events: list[Event]) -> str:
    subject = readmit(request, READ)
    permitted = {("", "")} if any(not event.application for event in events) and may(subject, CONTROLLER) else set()
    # One application can have events under two projects, if it has moved.
    for project in {event.project for event in events}:
        names = {event.application: project for event in events if event.application and event.project == project}
        permitted |= {(name, project) for name in visible(subject, names)}
    return "".join(_frame(event) for event in events if (event.application, event.project) in permitted)


def _frame(event: Event) -> str:
    always = {"application": event.application, "swarm": event.swarm, "type": event.type, "at": timestamp(event.at)}
    optional = shapes.present(revision=event.revision, message=event.message, actor=event.actor)
    return streams.frame(always | optional, event.type, event.pk)
