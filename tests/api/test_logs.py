import pytest

from api import logs
from tests.support.web import frames, observed

LOGS = "/api/v1/applications/edge/services/{}/logs"


@pytest.mark.parametrize(
    "query",
    ["tail=-1", "tail=5001", "tail=all", "since=yesterday", "since=-5m", "since=2026-07-22T09:41:10", "follow=maybe"],
)
def test_a_bad_parameter_is_named(api, query):
    observed("edge")
    reply = api.get(f"{LOGS.format('web')}?{query}")
    assert reply.status_code == 400
    assert reply.json()["error"].startswith(query.partition("=")[0])


def test_another_applications_service_cannot_be_read(api):
    observed("edge")
    observed("rival")
    assert api.get(LOGS.format("rival_web")).status_code == 404


def test_with_no_worker_the_stream_says_so(web, monkeypatch):
    observed("edge")
    monkeypatch.setattr(logs, "REPLY_SECONDS", 0.2)
    with web.stream("GET", LOGS.format("web")) as response:
        (frame,) = frames(response)
    assert frame["event"] == "error"
    assert "no worker" in frame["data"]["error"]
