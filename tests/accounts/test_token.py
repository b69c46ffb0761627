import pytest
from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.test import Client, RequestFactory

from accounts.token import ADMIN, VARIABLE, TokenAuthorizer, sign_in
from seams.authz import NotReadyError, Question
from tests.support.web import TOKEN, frames, happened, observed

SYNC = "/api/v1/applications/edge/sync"


def session_for(token):
    request = RequestFactory().post("/")
    request.session = SessionStore()
    if not sign_in(request, token):
        return None
    request.session.save()
    return request.session.session_key


@pytest.fixture
def browser(db, token):
    client = Client(enforce_csrf_checks=True)
    client.cookies[settings.SESSION_COOKIE_NAME] = session_for(TOKEN)
    return client


def status_with(token):
    return Client(headers={"Authorization": f"bearer {token}"}).get("/api/v1/status").status_code


@pytest.mark.parametrize("saved", [b"%s", b"%s\n", b"%s\r\n", b"\xef\xbb\xbf%s \n\n"])
def test_the_token_file_wins_however_an_editor_saved_it(api, monkeypatch, tmp_path, saved):
    right = "0123456789abcdef"
    (tmp_path / "token").write_bytes(saved % right.encode())
    monkeypatch.setenv(f"{VARIABLE}_FILE", str(tmp_path / "token"))
    assert [status_with(token) for token in (right, right[:-1], f"{right}1", TOKEN)] == [200, 401, 401, 401]


@pytest.mark.parametrize(
    ("saved", "reason"),
    [(None, "cannot read"), (b"\n", "is empty"), ("a".encode("utf-16"), "not UTF-8"), (b"a\nb", "one line")],
)
def test_an_unusable_token_file_is_explained(monkeypatch, tmp_path, saved, reason):
    if saved:
        (tmp_path / "token").write_bytes(saved)
    monkeypatch.setenv(f"{VARIABLE}_FILE", str(tmp_path / "token"))
    with pytest.raises(NotReadyError, match=reason):
        TokenAuthorizer().ready()


def test_with_no_token_set_an_empty_one_opens_nothing(db):
    assert status_with("") == 401
    assert session_for("") is None


def test_a_short_token_stops_the_start_and_opens_nothing_if_it_comes_later(db, monkeypatch):
    monkeypatch.setenv(VARIABLE, short := "x" * 15)
    with pytest.raises(NotReadyError, match="fewer than 16 characters"):
        TokenAuthorizer().ready()
    assert (status_with(short), session_for(short)) == (401, None)


def test_saving_a_session_again_does_not_prolong_it(browser):
    saved = Session.objects.get()
    SessionStore(saved.session_key).save()
    assert Session.objects.get().expire_date == saved.expire_date


def test_an_unknown_action_is_refused():
    assert TokenAuthorizer().authorize(Question(ADMIN, "sync"))
    assert not TokenAuthorizer().authorize(Question(ADMIN, "launch"))


def test_a_session_lasts_until_the_token_changes(browser, monkeypatch):
    assert session_for("wrong") is None
    assert TOKEN not in str(Session.objects.get().get_decoded())
    assert browser.get("/ui/bootstrap.json").json()["session"] == {"name": "admin"}
    assert browser.get("/api/v1/status").status_code == 200
    monkeypatch.setenv(VARIABLE, "rotated")
    assert browser.get("/api/v1/status").status_code == 401


def test_a_cookie_can_write_only_with_the_csrf_token(browser):
    observed("edge")
    browser.cookies[settings.CSRF_COOKIE_NAME] = proof = "x" * 32

    def sync(**headers):
        return browser.post(SYNC, {}, "application/json", headers=headers).status_code

    assert sync() == 403
    assert sync(authorization="Basic eDp4") == 403
    assert sync(authorization="Bearer wrong") == 401
    assert sync(x_csrftoken=proof, origin="https://elsewhere.example") == 403
    assert sync(x_csrftoken=proof) == 202
    assert sync(x_csrftoken=proof, origin="https://cd.example", host="cd.example", x_forwarded_proto="https") == 202
    assert browser.post(SYNC, {"csrfmiddlewaretoken": proof}).status_code == 400


def test_signing_out_ends_an_open_stream(web):
    del web.headers["Authorization"]
    web.cookies[settings.SESSION_COOKIE_NAME] = session_for(TOKEN)
    with web.stream("GET", "/api/v1/events") as response:
        Session.objects.all().delete()
        happened("edge")
        assert list(frames(response)) == [{"event": "error", "data": {"error": "unauthorized"}}]
