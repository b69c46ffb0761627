from datetime import UTC, datetime, timedelta

import pytest
from django.test import Client
from django.utils import timezone

from reconcile.models import AppSet, Swarm, Worker
from seams import authz
from tests.support.seams import Tenant, replaced
from tests.support.web import COMMIT, observed

LOADED = "2026-07-27T09:12:04Z"


@pytest.fixture
def troubled(db):
    observed("edge")
    observed("ledger")
    loaded_at = datetime(2026, 7, 27, 9, 12, 4, tzinfo=UTC)
    AppSet.objects.create(
        name=AppSet.NAME, mode="git", source="apps", revision=COMMIT, loaded_at=loaded_at, error="bad"
    )
    Swarm.objects.update(orphaned=["legacy"], prune_held_by=["edge", "ledger"], nodes=[{"id": "n1"}])
    Swarm.objects.create(name="far", orphaned=["legacy", "old"], pruned=["gone"], error="unreachable")
    for seconds in (1, 40, 50):
        Worker.objects.create(name=seconds, seen_at=timezone.now() - timedelta(seconds=seconds))


def test_health_needs_no_token_and_no_database():
    assert Client().get("/healthz").text == "ok\n"


def test_the_status_before_anything_has_loaded(api):
    nothing = {"applications": 0, "workers": {"alive": 0}, "swarms": []}
    assert api.get("/api/v1/status").json() == {"appSet": {"mode": "static", "stale": False}} | nothing


def test_the_status_merges_the_swarms_and_counts_live_workers(api, troubled):
    lists = {"orphaned": ["legacy", "old"], "pruned": ["gone"], "pruneHeldBy": ["edge", "ledger"]}
    loaded = {"mode": "git", "source": "apps", "revision": COMMIT, "loadedAt": LOADED}
    assert api.get("/api/v1/status").json() == {
        "appSet": loaded | {"error": "bad", "stale": True} | lists,
        "applications": 2,
        "workers": {"alive": 2},
        "swarms": [{"name": ""}, {"name": "far", "error": "unreachable"}],
    }


def test_without_the_controller_action_the_status_is_narrowed_instead_of_refused(api, troubled):
    with replaced(authz.authorizer, Tenant({"edge"})):
        status = api.get("/api/v1/status").json()
    assert "has an error" in status["appSet"].pop("error")
    assert status == {
        "appSet": {"mode": "git", "loadedAt": LOADED, "stale": True, "pruneHeldBy": ["edge"]},
        "applications": 1,
        "workers": {"alive": 2},
    }


def test_an_unreadable_swarm_is_not_one_without_nodes(api, troubled):
    assert api.get("/api/v1/nodes").json() == {
        "nodes": [{"id": "n1", "swarm": ""}],
        "swarms": [{"name": ""}, {"name": "far", "error": "unreachable"}],
    }
