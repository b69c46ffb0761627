"""Django's ASGI handler, changed to cap bodies, to share a few threads, and to count and end streams."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import Any

from django.core.handlers.asgi import ASGIHandler
from django.http import HttpRequest, HttpResponseBase, StreamingHttpResponse

from api import webhooks
from api.errors import error_response
from api.streams import EVENT_STREAM
from notify.threads import in_thread
from reconcile.limits import MIB, WEBHOOK_BYTES

Receive = Callable[[], Awaitable[Any]]
Send = Callable[[Any], Awaitable[None]]

BODY_BYTES = MIB
MOST_STREAMS = 500


class TooLargeError(Exception):
    """The request's body is past its limit."""


class Handler(ASGIHandler):
    def __init__(self) -> None:
        # Middleware and view run together on one borrowed thread. Django's own way is a new thread, and so a
        # new database connection, for each request, held for as long as its stream is open.
        self.load_middleware(is_async=False)
        self._streams: set[asyncio.Timeout] = set()

    async def __call__(self, scope: Any, receive: Receive, send: Send) -> None:
        limit = WEBHOOK_BYTES if scope["path"] == webhooks.PATH else BODY_BYTES
        try:
            if int(dict(scope["headers"]).get(b"content-length", 0)) > limit:
                raise TooLargeError
            await self.handle(scope, _capped(receive, limit), send)
        except TooLargeError:
            refusal = error_response(413, f"the body is larger than {limit // MIB} MiB")
            refusal["Connection"] = "close"
            await self.send_response(refusal, send)

    async def run_get_response(self, request: HttpRequest) -> HttpResponseBase:
        response = await in_thread(self.get_response, request)
        if isinstance(response, StreamingHttpResponse):
            if request.method == "HEAD":
                response.streaming_content = ()
            if isinstance(chunks := response.streaming_content, Iterator):
                response.streaming_content = _from_threads(chunks)
        return response

    async def send_response(self, response: HttpResponseBase, send: Send) -> None:
        if not response.get("Content-Type", "").startswith(EVENT_STREAM):
            await super().send_response(response, send)
        elif len(self._streams) >= MOST_STREAMS:
            await super().send_response(error_response(503, f"{MOST_STREAMS} streams are open already"), send)
        else:
            await self._send_stream(response, send)

    def end_streams(self) -> None:
        for stream in self._streams:
            stream.reschedule(0)

    async def _send_stream(self, response: HttpResponseBase, send: Send) -> None:
        stream = asyncio.timeout(None)
        self._streams.add(stream)
        try:
            async with stream:
                await super().send_response(response, send)
        except TimeoutError:
            await send({"type": "http.response.body"})
        finally:
            self._streams.discard(stream)


def _capped(receive: Receive, limit: int) -> Receive:
    """For a chunked body, which does not declare its length."""

    async def receive_within_limit() -> Any:
        nonlocal limit
        message = await receive()
        limit -= len(message.get("body", b""))
        if limit < 0:
            raise TooLargeError
        return message

    return receive_within_limit


async def _from_threads(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    while (chunk := await in_thread(lambda: next(chunks, None))) is not None:
        yield chunk
