"""Server-sent events. A stream is an async generator, so that it holds no thread while it waits."""

import json
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing

from django.http import StreamingHttpResponse

from accounts.guard import RefusedError

EVENT_STREAM = "text/event-stream"
KEEP_ALIVE = ": keep-alive\n\n"
KEEP_ALIVE_SECONDS = 15


def frame(data: object, event: str = "", id: str = "") -> str:
    fields = {"id": id, "event": event, "data": json.dumps(data, separators=(",", ":"))}
    return "".join(f"{name}: {value}\n" for name, value in fields.items() if value) + "\n"


def stream_response(frames: AsyncGenerator[str, None]) -> StreamingHttpResponse:
    """A RefusedError from the frames ends the stream with an `error` event."""
    # Nginx would otherwise hold events back until its buffer is full.
    return StreamingHttpResponse(_ending(frames), content_type=EVENT_STREAM, headers={"X-Accel-Buffering": "no"})


async def _ending(frames: AsyncGenerator[str, None]) -> AsyncIterator[bytes]:
    # Some proxies send no headers until the body begins.
    yield KEEP_ALIVE.encode()
    try:
        async with aclosing(frames):
            async for text in frames:
                yield text.encode()
    except RefusedError as error:
        yield frame({"error": str(error)}, "error").encode()
