import json
from datetime import UTC, datetime

import pytest

from reconcile.models import Application, Operation
from reconcile.passes.operations import take_up
from reconcile.requests import MOST_WAITING
from tests.support.web import COMMIT, observed, release

EDGE = "/api/v1/applications/edge"


@pytest.fixture(autouse=True)
def edge(db):
    return observed("edge", [release("front", "web", "proxy"), release("back", "web")])


def post(api, what, body=""):
    return api.generic("POST", f"{EDGE}/{what}", body, "application/x-www-form-urlencoded")


@pytest.mark.parametrize(
    ("what", "body", "arguments"),
    [
        ("sync", "", {}),
        ("sync", '{"revision": "9F3C1AB", "retry": true, "pull": false}', {"revision": "9f3c1ab", "retry": True}),
        ("rollback", "{}", {}),
        ("rollback", '{"number": 3}', {"number": 3}),
        ("rollback", f'{{"revision": "{COMMIT}"}}', {"revision": COMMIT}),
        ("refresh", "", {}),
        ("suspend", "\n", {}),
        ("resume", "", {}),
        ("services/proxy/restart", "", {"service": "front_proxy"}),
        ("services/back_web/restart", "", {"service": "back_web"}),
    ],
)
def test_a_request_is_queued_with_its_actor(api, what, body, arguments):
    reply = post(api, what, body)
    operation = Operation.objects.get()
    assert (reply.status_code, reply.json()) == (202, {"application": "edge", "accepted": True, "id": operation.pk})
    assert (operation.kind, operation.actor, operation.arguments) == (what.split("/")[-1], "admin", arguments)


@pytest.mark.parametrize(
    ("what", "body", "status", "error"),
    [
        ("sync", '{"force": true, "pull": "no"}', 400, "be a valid boolean; force: unknown key"),
        ("sync", '{"revision": "main"}', 400, "revision: must be a commit id"),
        ("sync", '{"revision": ""}', 400, "revision: must be a commit id"),
        ("sync", "pull=true", 400, "Invalid JSON"),
        ("sync", "[" * 100_000, 400, "Invalid JSON"),
        ("rollback", '{"number": 0}', 400, "number"),
        ("rollback", '{"number": 2, "revision": "9f3c1ab"}', 400, "not both"),
        ("suspend", '{"revision": "9f3c1ab"}', 400, "revision: unknown key"),
        ("services/web/restart", "", 400, "name one of front_web, back_web"),
        ("services/other_web/restart", "", 404, "edge has front_web, front_proxy, back_web"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_is_explained_and_queues_nothing(api, what, body, status, error):
    observed("other")
    reply = post(api, what, body)
    assert reply.status_code == status
    assert error in reply.json()["error"]
    assert not Operation.objects.exists()


def test_a_repeated_request_joins_the_waiting_one(api):
    first, second = post(api, "sync").json(), post(api, "sync").json()
    assert second == first | {"coalesced": True}


def test_a_request_does_not_join_one_whose_commit_a_pass_has_chosen(api):
    first = post(api, "sync").json()
    assert take_up(Operation.objects.get())
    assert post(api, "sync").json() == first | {"id": Operation.objects.exclude(pk=first["id"]).get().pk}


def test_a_pass_does_not_take_up_a_request_that_was_joined_since_it_looked(api):
    post(api, "sync")
    seen = Operation.objects.get()
    post(api, "sync")
    assert not take_up(seen)


def test_requests_that_nobody_takes_up_are_bounded_but_leave_room_for_a_suspension(api):
    statuses = [post(api, ("sync", "refresh")[n % 2]).status_code for n in range(MOST_WAITING + 1)]
    assert statuses == [202] * MOST_WAITING + [429]
    assert [post(api, what).status_code for what in ("suspend", "resume", "suspend")] == [202, 429, 202]
    assert Operation.objects.count() == MOST_WAITING + 1


def test_a_sync_of_a_reviewed_plan_is_refused_once_the_app_sets_entry_has_changed(api):
    Application.objects.update(spec_digest="new", declared_for=f"{COMMIT}/old")
    reviewed = json.dumps({"entry": api.get(f"{EDGE}/diff").json()["entry"]})
    refusal = post(api, "sync", reviewed)
    assert (refusal.status_code, Operation.objects.count()) == (409, 0)
    assert "review the new plan" in refusal.json()["error"]
    Application.objects.update(spec_digest="old")
    assert post(api, "sync", reviewed).status_code == 202


def test_an_operation_can_be_followed_to_its_end(api):
    number = post(api, "sync").json()["id"]
    waiting = api.get(f"{EDGE}/operations/{number}").json()
    assert waiting.pop("requestedAt")
    assert waiting == {"id": number, "application": "edge", "kind": "sync", "state": "requested"} | {
        "actor": "admin",
        "progress": [],
    }
    moment = datetime(2026, 7, 22, tzinfo=UTC)
    Operation.objects.update(state="failed", error="no image", revision=COMMIT, started_at=moment, finished_at=moment)
    ended = api.get(f"{EDGE}/operations/{number}").json()
    assert (ended["state"], ended["error"], ended["revision"]) == ("failed", "no image", COMMIT)
    assert ended["startedAt"] == ended["finishedAt"] == "2026-07-22T00:00:00Z"


@pytest.mark.parametrize("number", ["7", "x", "-1", "²", "9" * 30])
def test_an_unknown_operation_is_a_404(api, number):
    assert api.get(f"{EDGE}/operations/{number}").json() == {"error": "no such operation"}


@pytest.mark.parametrize("content_type", ["application/json", "text/plain", "multipart/form-data; boundary=", "x"])
def test_a_browser_gets_its_202_whatever_it_calls_the_body(api, content_type):
    reply = api.generic("POST", f"{EDGE}/sync", '{"pull": true}', content_type, headers={"Accept": "text/html"})
    assert reply.status_code == 202
