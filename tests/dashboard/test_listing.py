from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from dashboard.listing import PAGE
from reconcile.models import Application, AppSet
from seams import authz
from tests.support.seams import Tenant, replaced
from tests.support.web import HEALTHY, observed

DEGRADED = HEALTHY | {"state": "degraded", "message": "web: no suitable node"}
UPGRADE = {"state": "out-of-sync", "summary": {"install": 0, "upgrade": 2, "unchanged": 0}}


def having(name, **status):
    Application.objects.filter(name=name).update(status=observed(name).status | status)


def listed(visitor, query=""):
    return [id.removeprefix("app-") for id in visitor.read(f"/?{query}").values("id") if id.startswith("app-")]


def test_the_worst_come_first_with_their_causes_and_the_counts_and_search_narrow_them(visitor):
    having("a-well")
    having("b-paused", suspended=True)
    having("c-behind", sync=UPGRADE)
    having("d-new", **Application().status)
    having("e-ill", health=DEGRADED)
    having("f-broken", error="cannot fetch", suspended=True)
    assert listed(visitor) == ["f-broken", "e-ill", "d-new", "c-behind", "b-paused", "a-well"]
    text = visitor.read("/").text
    assert "6 All 1 Failing 1 Degraded 0 Progressing 1 Out of sync 2 Suspended 4 Healthy" in text
    assert "f-broken Suspended Reconcile failed cannot fetch" in text
    assert "c-behind Waiting for a sync It would upgrade 2 releases." in text
    assert listed(visitor, "show=suspended") == listed(visitor, "show=suspended&page=x") == ["f-broken", "b-paused"]
    assert listed(visitor, "q=Suitable+ILL") == ["e-ill"]
    assert listed(visitor, "q=ill&show=healthy") == []
    assert len(listed(visitor, "show=nonsense")) == 6


def test_a_long_list_is_paged_and_takes_no_more_queries(visitor, django_assert_num_queries):
    observed("app000")
    with CaptureQueriesContext(connection) as few:
        visitor.get("/")
    expected = len(few)
    for number in range(1, PAGE + 1):
        observed(f"app{number:03}")
    with django_assert_num_queries(expected):
        assert len(listed(visitor)) == PAGE
    assert listed(visitor, "page=2") == [f"app{PAGE}"]


def test_the_list_changes_with_a_status_that_may_be_seen_and_with_nothing_else(tenant):
    def version():
        return tenant.read("/").values("data-version")

    status = observed("edge").status
    observed("rival")
    with replaced(authz.authorizer, Tenant({"edge"})):
        tenant.get("/")
        before = version()
        Application.objects.filter(name="rival").update(status=status | {"health": DEGRADED})
        Application.objects.update(passes=7, observed_at=None)
        AppSet.objects.create(name=AppSet.NAME, mode="git", source="set", loaded_at=timezone.now())
        assert version() == before
        Application.objects.update(status=status | {"health": DEGRADED})
        assert version() != before
    with replaced(authz.authorizer, Tenant(())):
        assert "No applications that you may see" in tenant.read("/").text
