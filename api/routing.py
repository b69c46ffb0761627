"""From declared routes to URL patterns: checked at start-up, and served behind the guard unless public."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations, zip_longest

from asgiref.sync import iscoroutinefunction
from django.http import HttpRequest, HttpResponseBase
from django.urls import URLPattern, re_path

from accounts.guard import RefusedError, admit
from api.errors import error_response
from seams.authz import Subject
from seams.extension import Call, Extension, Route
from seams.registry import SeamError

CORE = "core"
NOBODY = Subject("")
_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_SEGMENT = rf"/(?:[^/{{}}\s]*|\{{{_NAME}\}})"
_PATTERN = re.compile(rf"(?:GET|POST|PUT|PATCH|DELETE) (?=/)(?:{_SEGMENT})*(?:/\{{{_NAME}\.\.\.\}})?")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Served:
    route: Route
    owner: str
    public: bool

    @property
    def method(self) -> str:
        return self.route.pattern.partition(" ")[0]

    @property
    def path(self) -> str:
        return self.route.pattern.partition(" ")[2]

    def __str__(self) -> str:
        return f"{self.route.pattern} ({self.owner})"


class Dispatcher:
    """The Django view of one path."""

    # The guard makes the check, since only it knows whether a cookie is the credential.
    csrf_exempt = True

    def __init__(self, routes: Iterable[Served]) -> None:
        self.routes = {served.method: served for served in routes}
        if "GET" in self.routes:
            self.routes["HEAD"] = self.routes["GET"]

    def __call__(self, request: HttpRequest, /, **parameters: str) -> HttpResponseBase:
        served = self.routes.get(request.method or "")
        if not served:
            refusal = error_response(405, f"this endpoint takes {' or '.join(self.routes)}")
            refusal["Allow"] = ", ".join(self.routes)
            return refusal
        try:
            subject = NOBODY if served.public else admit(request, served.route.action, parameters.get("app", ""))
            response = served.route.handler(Call(request, parameters, subject))
        except RefusedError as error:
            response = error_response(error.status, str(error))
        response.setdefault("Cache-Control", "no-store")
        return response


def collect(extensions: Iterable[tuple[str, Extension]]) -> list[Served]:
    """Every route of the named extensions. Raises SeamError with all that is wrong with them."""
    table = [
        Served(route, name, public)
        for name, extension in extensions
        for public, routes in ((False, extension.routes()), (True, extension.public_routes()))
        for route in routes
    ]
    problems = [f"route {served} {fault}" for served in table for fault in _faults(served)]
    problems += [f"route {one} clashes with {other}" for other, one in combinations(table, 2) if _clash(one, other)]
    if problems:
        raise SeamError("\n".join(problems))
    return table


def url_patterns(table: Iterable[Served]) -> list[URLPattern]:
    by_path = defaultdict(list)
    for served in table:
        by_path[served.path].append(served)
    return [re_path(path_regex(path), Dispatcher(routes)) for path, routes in by_path.items()]


def path_regex(path: str) -> str:
    return "^" + "/".join(map(_segment_regex, path.split("/")[1:])) + r"\Z"


def log_routes(table: list[Served]) -> None:
    log.info("routes", extra={"guarded": [served.route.pattern for served in table if not served.public]})
    for served in table:
        if served.public and served.owner != CORE:
            log.warning("public route", extra={"route": served.route.pattern, "extension": served.owner})


def _segment_regex(segment: str) -> str:
    # PostgreSQL cannot be asked about a name that holds a NUL.
    if segment.endswith("...}"):
        return rf"(?P<{segment[1:-4]}>[^\x00]*)"
    return rf"(?P<{segment[1:-1]}>[^/\x00]+)" if segment.startswith("{") else re.escape(segment)


def _faults(served: Served) -> Iterator[str]:
    wildcards = re.findall(rf"\{{({_NAME})", served.path)
    if not _PATTERN.fullmatch(served.route.pattern) or len(set(wildcards)) < len(wildcards):
        yield "must be a method and a path, such as GET /api/v1/things/{app}"
    if served.public and served.route.action:
        yield "is public, so its action would not be enforced; drop the action, or return it from routes()"
    if not served.public and not served.route.action:
        yield "names no action to be authorised with"
    if iscoroutinefunction(served.route.handler):
        yield "has an async handler; use a plain function, which may return an async stream"


def _clash(one: Served, other: Served) -> bool:
    """Whether some URL belongs to both. One path may have a route for each method."""
    if one.path == other.path:
        return one.method == other.method
    for pair in zip_longest(one.path.split("/"), other.path.split("/")):
        if None in pair:
            return False
        if any(segment.endswith("...}") for segment in pair):
            return True
        if pair[0] != pair[1] and not (all(pair) and any(segment.startswith("{") for segment in pair)):
            return False
    return True
