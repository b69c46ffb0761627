import re
from types import SimpleNamespace

import pytest
from django.http import HttpResponse, JsonResponse
from django.test import Client
from hypothesis import given
from hypothesis import strategies as st

from api.routes import Core
from api.routing import collect, log_routes, path_regex, url_patterns
from seams import authz
from seams.extension import Route
from seams.registry import SeamError
from tests.support.seams import Tenant, replaced
from tests.support.web import observed


def echo(call):
    return JsonResponse({"subject": call.subject.name, **call.parameters})


async def coroutine(call):
    return HttpResponse()


def extension(*guarded, public=()):
    return SimpleNamespace(routes=lambda: guarded, public_routes=lambda: public)


def with_core(**extensions):
    return collect([("core", Core()), *extensions.items()])


@pytest.fixture
def things(settings):
    guarded = [Route("GET /api/v1/things/{app}", echo, "read"), Route("DELETE /api/v1/things/{app}", echo, "discard")]
    table = with_core(things=extension(*guarded, public=[Route("POST /files/{rest...}", echo)]))
    settings.ROOT_URLCONF = tuple(url_patterns(table))
    return table


def test_an_extensions_route_is_behind_the_guard_and_scoped_to_its_application(api, things):
    observed("edge")
    observed("rival")
    assert Client().get("/api/v1/things/edge").status_code == 401
    assert api.get("/api/v1/things/edge").json() == {"subject": "admin", "app": "edge"}
    assert api.delete("/api/v1/things/edge").status_code == 403
    with replaced(authz.authorizer, Tenant({"edge"}, {"read", "discard"})):
        assert [api.delete(f"/api/v1/things/{app}").status_code for app in ("edge", "rival")] == [200, 404]


def test_a_public_route_is_given_nobody_and_is_warned_of(api, things, caplog):
    assert api.post("/files/a/b").json() == {"subject": "", "rest": "a/b"}
    caplog.set_level("INFO")
    log_routes(things)
    routes, warning = caplog.records
    assert {"GET /api/v1/status", "GET /api/v1/things/{app}"} < set(routes.guarded)
    assert (warning.levelname, warning.route, warning.extension) == ("WARNING", "POST /files/{rest...}", "things")


@pytest.mark.parametrize(
    ("faulty", "fault"),
    [
        (extension(Route("GET /a", echo)), "GET /a (x) names no action"),
        (extension(public=[Route("GET /a", echo, "read")]), "GET /a (x) is public"),
        (extension(Route("/a", echo, "read")), "must be a method and a path"),
        (extension(Route("GET /{a}/{a}", echo, "read")), "must be a method and a path"),
        (extension(Route("GET /a/{b...}/c", echo, "read")), "must be a method and a path"),
        (extension(Route("GET /a", coroutine, "read")), "async handler"),
        (extension(public=[Route("GET /api/v1/status", echo)]), "(x) clashes with GET /api/v1/status (core)"),
        (
            extension(public=[Route("GET /api/v1/applications/mine", echo)]),
            "with GET /api/v1/applications/{app} (core)",
        ),
        (extension(Route("GET /assets/private.txt", echo, "read")), "with GET /assets/{path...} (core)"),
        (extension(Route("GET /taken", echo, "read")), "GET /taken (x) clashes with GET /taken (other)"),
    ],
)
def test_a_faulty_route_stops_the_start(faulty, fault):
    with pytest.raises(SeamError, match=re.escape(fault)):
        with_core(other=extension(Route("GET /taken", echo, "read")), x=faulty)


def test_the_reserved_paths_are_free_for_a_companion():
    paths = [f"/auth/{name}" for name in ("login", "callback", "logout")]
    paths += [f"/api/v1/{name}" for name in ("licence", "projects", "audit", "notifications")]
    table = with_core(x=extension(*(Route(f"GET {path}", echo, "read") for path in paths)))
    assert [served.path for served in table if served.owner == "x"] == paths


@st.composite
def paths(draw):
    segments = draw(st.lists(st.sampled_from(["a", "b", "", "{w%d}"]), min_size=1, max_size=3))
    segments += draw(st.sampled_from([[], ["{rest...}"]]))
    return "/" + "/".join(segment.replace("%d", str(index)) for index, segment in enumerate(segments))


@given(paths(), paths())
def test_two_routes_clash_exactly_when_some_url_matches_both(one, other):
    urls = level = ["a", "b", ""]
    for _ in range(3):
        level = [f"{url}/{segment}" for url in level for segment in ("a", "b", "")]
        urls = urls + level
    shared = any(re.match(path_regex(one), url) and re.match(path_regex(other), url) for url in urls)
    try:
        collect([("x", extension(Route(f"GET {one}", echo, "read"), Route(f"GET {other}", echo, "read")))])
    except SeamError:
        assert shared
    else:
        assert not shared
