from datetime import UTC, datetime

import pytest
from django.test import override_settings

from reconcile.models import Detail
from reconcile.status import unobserved
from tests.support.web import observed


def test_the_list_is_by_name_without_releases_and_the_detail_has_them(api):
    observed("zoo")
    edge = observed("edge", observed_at=datetime(2026, 7, 22, 9, 41, 10, 5, UTC))
    status = edge.status | {"observedAt": "2026-07-22T09:41:10Z"}
    first, second = api.get("/api/v1/applications").json()["applications"]
    assert first == {"spec": edge.public_spec, "status": status}
    assert second["spec"]["name"] == "zoo"
    detail = api.get("/api/v1/applications/edge")
    assert detail.json() == {"spec": edge.public_spec, "status": status | {"releases": edge.detail.releases}}
    assert detail["Cache-Control"] == "no-store"


def test_an_unchanged_plan_and_no_plan_have_different_empties(api):
    observed("edge")
    observed("new", status=unobserved(), observed_at=None)
    Detail.objects.filter(application="new").delete()
    assert api.get("/api/v1/applications/edge/diff").json() == {"planned": True, "releases": None}
    assert api.get("/api/v1/applications/new/diff").json() == {"planned": False, "releases": []}
    assert api.get("/api/v1/applications/new/history").json() == {"releases": []}
    assert api.get("/api/v1/applications/new").json()["status"] == unobserved()


def test_history_is_served_as_stored(api):
    assert observed("edge").detail.history == api.get("/api/v1/applications/edge/history").json()["releases"]


@pytest.mark.parametrize("path", ["/api/v1/applications", "/api/v1/status", "/metrics"])
def test_the_number_of_queries_does_not_grow_with_the_applications(api, django_assert_max_num_queries, path):
    for number in range(20):
        observed(f"app{number}")
    with django_assert_max_num_queries(6):
        assert api.get(path).status_code == 200


@pytest.mark.parametrize("path", ["/api", "/api/v1/typo", "/API/v1/status", "/api/v1/status/", "/healthz%0A"])
def test_an_unknown_path_is_a_json_404(api, path):
    for reply in (api.get(path, headers={"Accept": "text/html"}), api.post(path)):
        assert (reply.status_code, reply.json()) == (404, {"error": "no such endpoint"})


def test_a_wrong_method_is_told_the_right_one(api):
    reply = api.get("/api/v1/applications/edge/sync")
    assert (reply.status_code, reply["Allow"], reply.json()) == (405, "POST", {"error": "this endpoint takes POST"})


def test_stored_text_stays_text(api):
    hostile = "<script>alert(1)</script>\x1b[2J\x9b"
    observed("edge", status=unobserved() | {"error": hostile})
    reply = api.get("/api/v1/applications/edge")
    assert reply.json()["status"]["error"] == hostile
    assert reply.text.isascii()
    page = api.get("/api/v1/applications/edge", headers={"Accept": "text/html"})
    assert "&lt;script&gt;alert" in page.text
    assert "<script>alert" not in page.text


def test_without_the_ui_a_browser_gets_json(api):
    with override_settings(UI=False):
        assert api.get("/api/v1/applications", headers={"Accept": "text/html"}).json() == {"applications": []}
