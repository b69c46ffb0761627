"""A service's logs, which only a worker can read: the stream asks for one batch after another."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Annotated, Any

from celery import current_app, states
from django.http import HttpRequest, StreamingHttpResponse
from django.utils import timezone
from pydantic import AfterValidator, BaseModel, Field
from rest_framework.request import Request

from accounts.guard import RefusedError, readmit
from api import streams
from api.applications import service_named
from api.resource import Resource, parsed
from notify.threads import in_thread
from reconcile.durations import parse_duration
from reconcile.schedule import FETCHES
from seams.authz import LOGS

DEFAULT_TAIL = 100
MOST_LINES = 5000
FOLLOW_SECONDS = 1
REPLY_SECONDS = 30

_reads = asyncio.Semaphore(4)
"""Readers of logs share their queue with git fetches, and must not fill it."""


def _moment(text: str) -> str:
    with suppress(ValueError):
        if (nanoseconds := parse_duration(text)) >= 0:
            return (timezone.now() - timedelta(microseconds=nanoseconds / 1000)).isoformat()
    with suppress(ValueError):
        if datetime.fromisoformat(text).tzinfo:
            # As given, since a datetime would lose the nanoseconds of a line's own timestamp.
            return text
    raise ValueError("must be a duration such as 10m, or a time with its zone such as 2026-07-22T09:41:10Z")


class LogQuery(BaseModel):
    tail: int | None = Field(None, ge=0, le=MOST_LINES, description=f"The last lines only. {DEFAULT_TAIL} if no since.")
    since: Annotated[str, AfterValidator(_moment)] | None = Field(None, description="RFC 3339, or a duration ago.")
    follow: bool = Field(False, description="Keep the stream open for new lines.")


class Logs(Resource):
    """A service's log lines, as server-sent events."""

    media_type = streams.EVENT_STREAM
    query = LogQuery

    def get(self, request: Request, app: str, service: str) -> StreamingHttpResponse:
        query = parsed(LogQuery.model_validate, request.query_params.dict())
        return streams.stream_response(_frames(request._request, app, service_named(app, service), query))


async def _frames(request: HttpRequest, app: str, service: str, query: LogQuery) -> AsyncGenerator[str, None]:
    tail = DEFAULT_TAIL if query.tail is None and not query.since else query.tail
    window = {"tail": tail, "since": query.since}
    spoke_at = time.monotonic()
    while True:
        batch = await _read(app, service, window)
        if batch["lines"] or time.monotonic() - spoke_at >= streams.KEEP_ALIVE_SECONDS:
            yield "".join(map(streams.frame, batch["lines"])) or streams.KEEP_ALIVE
            spoke_at = time.monotonic()
        if batch["error"]:
            raise RefusedError(502, batch["error"])
        if not query.follow:
            return
        window = {"tail": None, "since": batch["cursor"]}
        await asyncio.sleep(FOLLOW_SECONDS)
        await in_thread(readmit, request, LOGS, app)


async def _read(*arguments: object) -> Any:
    try:
        async with asyncio.timeout(REPLY_SECONDS), _reads:
            task_id = await in_thread(_send, arguments)
            pause = 0.01
            while (batch := await in_thread(_take_reply, task_id)) is None:
                await asyncio.sleep(pause)
                pause = min(pause * 1.5, 0.25)
            return batch
    except TimeoutError:
        raise RefusedError(504, f"no worker read the logs within {REPLY_SECONDS} seconds; is one running?") from None


def _send(arguments: tuple[object, ...]) -> str:
    return current_app.send_task("reconcile.read_logs", arguments, queue=FETCHES, expires=REPLY_SECONDS).id


def _take_reply(task_id: str) -> Any:
    reply = current_app.backend.get_task_meta(task_id, cache=False)
    if reply["status"] not in states.READY_STATES:
        return None
    current_app.backend.forget(task_id)
    if reply["status"] != states.SUCCESS:
        raise RefusedError(502, "the worker could not read the logs; see its log")
    return reply["result"]
