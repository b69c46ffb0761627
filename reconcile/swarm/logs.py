"""A service's log lines, read in short pieces."""

import struct
from collections import deque
from collections.abc import Iterator
from datetime import datetime
from typing import TypedDict
from urllib.parse import unquote_plus

from urllib3 import BaseHTTPResponse

from reconcile.observed import LiveService, container
from reconcile.swarm.engine import Engine

MOST_LINES = 5000
LONGEST_LINE = 16 * 1024
DEADLINE = 10


class Line(TypedDict):
    service: str
    taskID: str
    nodeID: str
    stream: str
    message: str
    timestamp: str


def read_lines(engine: Engine, service: LiveService, tail: int | None, since: str | None) -> list[Line]:
    """The newest lines, in time order, that are later than `since`: RFC 3339, with up to nine decimals."""
    query = {
        "stdout": 1,
        "stderr": 1,
        "timestamps": 1,
        "details": 1,
        "tail": min(MOST_LINES if tail is None else tail, MOST_LINES),
    }
    after = _nanoseconds(since) if since else 0
    if after:
        query["since"] = "{}.{:09d}".format(*divmod(after, 10**9))  # type: ignore[assignment]
    with engine.stream("GET", f"/services/{service.id}/logs", query=query, deadline=DEADLINE) as reply:
        frames = (("stdout", line) for line in reply) if container(service.spec).get("TTY") else _frames(reply)
        lines = deque(filter(None, (_line(service.name, stream, data) for stream, data in frames)), 10 * MOST_LINES)
    # The Engine applies `tail` to each task, and `since` inclusively.
    ordered = sorted(
        (line for line in lines if _nanoseconds(line["timestamp"]) > after), key=lambda line: line["timestamp"]
    )
    return ordered[max(len(ordered) - int(query["tail"]), 0) :]


def _frames(reply: BaseHTTPResponse) -> Iterator[tuple[str, bytes]]:
    while len(header := reply.read(8)) == 8:
        stream, size = struct.unpack(">BxxxL", header)
        yield "stderr" if stream == 2 else "stdout", reply.read(size)


def _line(service: str, stream: str, data: bytes) -> Line | None:
    timestamp, _, rest = data.decode(errors="replace").rstrip("\r\n").partition(" ")
    details, _, message = rest.partition(" ")
    ids = {key: unquote_plus(value) for key, _, value in (pair.partition("=") for pair in details.split(","))}
    if "com.docker.swarm.task.id" not in ids:
        return None
    task, node = ids["com.docker.swarm.task.id"], ids.get("com.docker.swarm.node.id", "")
    return Line(
        service=service, taskID=task, nodeID=node, stream=stream, message=message[:LONGEST_LINE], timestamp=timestamp
    )


def _nanoseconds(timestamp: str) -> int:
    digits = timestamp.partition(".")[2]
    fraction = digits[: len(digits) - len(digits.lstrip("0123456789"))]
    return int(datetime.fromisoformat(timestamp).replace(microsecond=0).timestamp()) * 10**9 + int(
        fraction[:9].ljust(9, "0")
    )
