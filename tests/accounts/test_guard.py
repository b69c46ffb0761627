import re

import pytest
from django.test import Client
from django.urls import get_resolver

from accounts.guard import decided
from api.routing import Dispatcher
from reconcile.models import AppSet, Operation, Swarm
from seams import authz
from tests.support.seams import Tenant, replaced
from tests.support.web import BEARER, observed

PUBLIC = {"GET /healthz", "GET /ui/bootstrap.json", "POST /webhooks/git", "GET /assets/{path...}"}
PUBLIC |= {"GET /ui/login", "POST /ui/login", "POST /ui/logout"}


def every_route():
    for pattern in get_resolver().url_patterns:
        assert isinstance(pattern.callback, Dispatcher), f"{pattern} is served around the guard"
        yield from ((method, served) for method, served in pattern.callback.routes.items() if method != "HEAD")


def guarded_routes():
    return [(method, served) for method, served in every_route() if not served.public]


def url(served, app="edge", id=1):
    return served.path.replace("{path...}", "").format(app=app, service="web", id=id)


def test_every_url_pattern_is_guarded_or_deliberately_public(api):
    observed("edge")
    assert {served.route.pattern for _, served in every_route() if served.public} == PUBLIC
    for method, served in guarded_routes():
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer"}, {"Authorization": "é"}):
            reply = Client(headers=headers).generic(method, url(served))
            assert (reply.status_code, reply.json()) == (401, {"error": "unauthorized"}), served
            assert reply["WWW-Authenticate"] == "Bearer"
        assert Client().head(url(served)).status_code in (401, 405)
    assert not Operation.objects.exists()


def test_each_route_needs_its_own_action(api):
    observed("edge")
    needs = {name: name for name in ("diff", "history", "logs")}
    needs |= dict.fromkeys(["sync", "refresh", "suspend", "resume", "rollback", "restart"], "sync")
    needs |= dict.fromkeys(["nodes", "metrics", "controller", "admin", "{path...}"], "controller")
    for method, served in guarded_routes():
        action = needs.get(served.path.rpartition("/")[2], "read")
        with replaced(authz.authorizer, Tenant({"edge"}, set(authz.ACTIONS) - {action})):
            hidden = action == "read" and "{app}" in served.path
            assert api.generic(method, url(served)).status_code == (404 if hidden else 403), served


def test_an_application_that_may_not_be_read_answers_as_one_that_does_not_exist(api):
    observed("hidden")
    with replaced(authz.authorizer, Tenant({"edge"}, authz.ACTIONS)):
        for method, served in guarded_routes():
            if "{app}" in served.path:
                hidden, absent = (api.generic(method, url(served, app)) for app in ("hidden", "absent"))
                assert hidden.status_code == absent.status_code == 404
                assert (hidden.content, hidden.headers) == (absent.content, absent.headers)
    assert not Operation.objects.exists()


@pytest.mark.parametrize("accept", ["application/json", "text/html"])
def test_no_reply_to_a_tenant_reveals_another_application(api, accept):
    observed("edge")
    theirs = Operation.objects.create(application=observed("rival"), kind="sync", error="rival broke")
    Swarm.objects.update(orphaned=["rival-old"], pruned=["rival-gone"], prune_held_by=["rival"], error="rival")
    AppSet.objects.create(name=AppSet.NAME, mode="git", source="rival.git", error="duplicate name rival")
    with replaced(authz.authorizer, Tenant({"edge"}, set(authz.ACTIONS) - {"controller"})):
        for method, served in guarded_routes():
            reply = api.generic(method, url(served, id=theirs.pk), headers={"Accept": accept})
            assert reply.streaming or b"rival" not in reply.content, served
        assert api.get("/api/v1/status").json()["applications"] == 1
        assert [view["spec"]["name"] for view in api.get("/api/v1/applications").json()["applications"]] == ["edge"]
    with replaced(authz.authorizer, Tenant({"edge"}, authz.ACTIONS)):
        assert set(re.findall('application="(.*?)"', api.get("/metrics").text)) == {"edge"}


@pytest.mark.parametrize("method", ["authenticate", "authorize", "visible"])
def test_an_authorizer_that_raises_refuses(api, monkeypatch, caplog, method):
    observed("edge")
    monkeypatch.setattr(Tenant, method, lambda *_: {}["private detail"])
    with replaced(authz.authorizer, Tenant({"edge"})):
        reply = api.get("/api/v1/applications")
    assert reply.status_code == 403
    assert "private detail" not in reply.text
    assert "private detail" in caplog.text


def test_the_authorizer_is_told_the_project(api, monkeypatch):
    observed("edge", project="web")
    observed("ledger", project="finance")
    monkeypatch.setattr(Tenant, "authorize", lambda _, question: question.project in ("", "web"))
    monkeypatch.setattr(Tenant, "visible", lambda _, asked: [a for a, p in asked.projects.items() if p == "web"])
    with replaced(authz.authorizer, Tenant(())):
        assert [api.get(f"/api/v1/applications/{app}").status_code for app in ("edge", "ledger")] == [200, 404]
        assert len(api.get("/api/v1/applications").json()["applications"]) == 1


def test_each_decision_is_signalled_and_a_failing_receiver_changes_none(db):
    observed("edge")
    decisions = []

    def receiver(decision, **_):
        decisions.append((decision.subject and decision.subject.name, decision.action, decision.allowed))
        raise RuntimeError

    decided.connect(receiver)
    with replaced(authz.authorizer, Tenant({"edge"})):
        assert Client().get("/api/v1/status").status_code == 401
        assert Client(headers=BEARER).get("/api/v1/applications/edge").status_code == 200
        assert Client(headers=BEARER).post("/api/v1/applications/edge/sync").status_code == 403
    decided.disconnect(receiver)
    assert decisions == [(None, "read", False), ("tenant", "read", True), ("tenant", "sync", False)]
