"""Every role against every route, page and admin action."""

import re
from collections import defaultdict
from contextlib import closing

import pytest
import yaml

from tests.support.browser import Document
from tests.support.controller import TOKEN
from tests.support.identity import Guest
from tests.support.waiting import eventually

RANKS = ("stranger", "nobody", "viewer", "operator", "admin")
APP, PAGE = "/api/v1/applications/{app}", "/ui/applications/{app}"
LEAST_RANK = {
    "nobody": [
        "GET /",
        *(f"GET /api/v1/{name}" for name in ("status", "capabilities", "schema", "events", "applications", "projects")),
    ],
    "viewer": [
        *(f"GET {APP}{tail}" for tail in ("", "/history", "/operations/{id}")),
        *(f"GET {PAGE}{tail}" for tail in ("", "/history", "/events")),
    ],
    "operator": [
        f"GET {APP}/diff",
        f"GET {APP}/services/{{service}}/logs",
        *(
            f"POST {APP}/{verb}"
            for verb in ("sync", "refresh", "suspend", "resume", "rollback", "services/{service}/restart")
        ),
        *(
            f"GET {PAGE}/{tail}"
            for tail in ("diff", "logs", "sync", "suspend", "resume", "rollback", "services/{service}/restart")
        ),
    ],
    "admin": [
        *(f"GET /api/v1/{name}" for name in ("nodes", "audit", "notifications")),
        *(f"GET {path}" for path in ("/metrics", "/ui/controller", "/ui/audit", "/admin", "/admin/{path...}")),
        "POST /admin/{path...}",
    ],
}
ADMIN_ACTIONS = {
    "access/token": ["revoke"],
    "audit/entry": [],
    "notify/event": [],
    "reconcile/application": ["sync", "refresh", "suspend", "resume"],
    "reconcile/operation": [],
    "sso/person": ["block", "unblock"],
}
CALLERS = {
    "stranger": ("stranger", None),
    "wrong token": ("stranger", None),
    "sso nobody": ("nobody", None),
    "sso viewer": ("viewer", "shop"),
    "sso operator": ("operator", "shop"),
    "sso analyst": ("operator", "warehouse"),
    "sso owner": ("admin", None),
    "bearer viewer": ("viewer", "shop"),
    "bearer operator": ("operator", "shop"),
    "typed viewer": ("viewer", "shop"),
    "admin token": ("admin", None),
}
"""Each one's rank, and the application that it has it on."""


def sign_in(site, admin, caller):
    way, _, who = caller.partition(" ")
    token = admin.make_token(who, "web", who) if way in ("bearer", "typed") else None
    guest = Guest(site, {"wrong": "scd_wrong", "admin": TOKEN, "bearer": token}.get(way))
    if way == "sso":
        guest.with_sso(who)
    if way == "typed":
        guest.with_token(token)
    return guest


def expected(caller, least, application=None):
    rank, own = CALLERS[caller]
    if rank == "stranger":
        return 401
    if application and rank != "admin" and application != own:
        return 404
    return "admitted" if RANKS.index(rank) >= RANKS.index(least) else 403


def answer(guest, route, **parameters):
    method, path = route.replace("{path...}", "").format_map(defaultdict(str, parameters)).split()
    with guest.stream(method, path) as reply:
        if reply.status_code in (401, 403) or (reply.status_code == 404 and b"no such application" in reply.read()):
            return reply.status_code
        assert reply.status_code < 500, route
        return "admitted"


def test_the_tables_hold_every_guarded_route_and_admin_action(site, admin, guest):
    (served,) = (line["guarded"] for line in site.log() if line.get("msg") == "routes")
    assert sorted(served) == sorted(route for routes in LEAST_RANK.values() for route in routes)
    admin.make_token("listed", "web", "viewer")
    guest.with_sso("nobody")
    links = Document(admin.get("/admin/").text).values("href")
    models = {found[1] for link in links if (found := re.fullmatch(r"/admin/(\w+/\w+)/", link))}
    offered = {model: re.findall(r'<option value="(\w+)"', admin.get(f"/admin/{model}/").text) for model in models}
    assert offered == ADMIN_ACTIONS


@pytest.mark.parametrize("caller", CALLERS)
def test_each_role_gets_exactly_its_routes_pages_and_actions(site, admin, caller):
    with closing(sign_in(site, admin, caller)) as guest:
        for least, route in ((least, route) for least, routes in LEAST_RANK.items() for route in routes):
            for name in ("shop", "warehouse", "proxy") if "{app}" in route else (None,):
                got = answer(guest, route, app=name, id=1, service="none")
                assert got == expected(caller, least, name), (route, name)
        for model, actions in ADMIN_ACTIONS.items():
            assert answer(guest, f"GET /admin/{model}/") == expected(caller, "admin"), model
            for action in actions:
                wanted = expected(caller, "admin")
                assert guest.act(model, action, 0).status_code == (302 if wanted == "admitted" else wanted), action
        if expected(caller, "admin") != "admitted":
            assert guest.make_token("mine", "web", "operator") is None
        if CALLERS[caller][0] != "stranger":
            rank, own = CALLERS[caller]
            seen = [each["spec"]["name"] for each in guest.get("/api/v1/applications").json()["applications"]]
            assert seen == (["proxy", "shop", "warehouse"] if rank == "admin" else [own] if own else [])
            assert sorted(re.findall(r'id="app-(\w+)"', guest.get("/").text)) == seen
    eventually(lambda: site.query("SELECT COUNT(*) FROM reconcile_application WHERE busy") == [(0,)])


def test_projects_are_listed_with_the_caller_s_role(site, guest):
    assert [(each["name"], each["role"]) for each in site.get("projects")["projects"]] == [
        ("data", "admin"),
        ("web", "admin"),
    ]
    guest.with_sso("operator")
    web = {"name": "web", "viewers": ["developers"], "operators": ["web-oncall"]}
    assert guest.get("/api/v1/projects").json() == {"projects": [web | {"applications": ["shop"], "role": "operator"}]}
    guest.with_sso("nobody")
    assert guest.get("/api/v1/projects").json() == {"projects": []}


def test_a_role_ends_as_soon_as_the_app_set_drops_it(site, admin, guest):
    guest.with_sso("analyst")
    with Guest(site, admin.make_token("etl", "data", "viewer")) as script:

        def answers():
            return {each.get("/api/v1/applications/warehouse").status_code for each in (guest, script)}

        assert answers() == {200}
        try:
            site.write_app_set(
                yaml.safe_dump(site.declared).replace(": data\n", ": renamed\n").replace("analysts", "x")
            )
            eventually(lambda: answers() == {404})
        finally:
            site.write_app_set(yaml.safe_dump(site.declared))
            eventually(lambda: answers() == {200})
