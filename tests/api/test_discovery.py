from datetime import UTC, datetime
from types import SimpleNamespace

from django.test import Client
from django.utils import timezone

from reconcile.models import Worker
from seams import authz, feature, swarms
from tests.support.seams import Tenant, replaced

NO_FEATURES = dict.fromkeys(["multi-swarm", "sso", "projects", "audit", "notifications"], False)
LICENCE = feature.Licence("team", "grace", datetime(2027, 1, 1, tzinfo=UTC))
LICENSED = SimpleNamespace(report=lambda: feature.Report("business", frozenset({"sso", "multi-swarm", "x"}), LICENCE))


def capabilities(api):
    return api.get("/api/v1/capabilities").json()


def test_a_stranger_learns_only_how_to_sign_in(db, token):
    reply = Client().get("/ui/bootstrap.json")
    assert reply.json() == {"login": [{"id": "token", "label": "Admin token"}]}
    assert reply["Cache-Control"] == "no-store"


def test_the_login_methods_are_the_authorizers_or_else_a_token_box(db):
    with replaced(authz.authorizer, tenant := Tenant(())):
        assert [method["id"] for method in Client().get("/ui/bootstrap.json").json()["login"]] == ["token"]
        tenant.login_methods = lambda: [authz.LoginMethod("sso", "Single sign-on", "/auth/login")]
        assert Client().get("/ui/bootstrap.json").json()["login"] == [
            {"id": "sso", "label": "Single sign-on", "start": "/auth/login"}
        ]


def test_the_defaults_are_reported(api):
    reply = capabilities(api)
    assert reply.pop("version")
    assert reply == {
        "edition": "community",
        "features": NO_FEATURES,
        "licence": None,
        "seams": {"swarms": "local", "authz": "token", "notify": ["log", "api"], "secrets": "plaintext"}
        | {"feature": "community", "extension": []},
        "capabilities": {"logs": True, "nodes": True, "webhooks": False, "swarmLister": False, "nodeReach": False},
    }


def test_capabilities_follow_what_is_wired_and_never_the_features(api):
    with replaced(feature.reporter, LICENSED):
        reply = capabilities(api)
    assert reply["features"] == NO_FEATURES | {"sso": True, "multi-swarm": True}
    assert reply["licence"] == {"tier": "team", "status": "grace", "expiresAt": "2027-01-01T00:00:00Z"}
    assert not reply["capabilities"]["swarmLister"]
    with replaced(swarms.registry, SimpleNamespace(swarms=list)):
        assert capabilities(api)["capabilities"]["swarmLister"]


def test_workers_speak_for_the_seams_that_they_use(api):
    Worker.objects.create(name="w", seen_at=timezone.now(), seams={"secrets": "sops", "authz": "other"})
    seams = capabilities(api)["seams"]
    assert (seams["secrets"], seams["authz"]) == ("sops", "token")


def test_without_the_controller_action_the_build_is_withheld(api):
    with replaced(feature.reporter, LICENSED), replaced(authz.authorizer, Tenant(())):
        reply = capabilities(api)
    assert (reply["edition"], reply["version"], reply["licence"]) == ("business", "", None)
    assert not any(reply["seams"].values())
