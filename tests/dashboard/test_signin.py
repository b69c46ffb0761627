import time
from unittest import mock

import pytest
from django.conf import settings

from accounts.guard import decided
from accounts.sessions import MOST_FAILURES, WINDOW_SECONDS
from accounts.token import VARIABLE, TokenAuthorizer
from reconcile.models import Operation
from seams import authz
from tests.support.browser import Document, Visitor
from tests.support.seams import replaced
from tests.support.web import TOKEN, observed


def test_a_stranger_signs_in_and_arrives_where_they_were_going(stranger):
    form = stranger.get("/?q=a+b")["Location"]
    assert form == "/ui/login?next=%2F%3Fq%3Da%2Bb"
    assert "That token is not right" in stranger.submit(form, token="wrong").text
    reply = stranger.submit(form, token=f" {TOKEN}\n")
    assert reply["Location"] == stranger.get(form)["Location"] == "/?q=a+b"
    assert reply.cookies[settings.SESSION_COOKIE_NAME]["httponly"]


@pytest.mark.parametrize("asked", ["https://elsewhere.example", "//elsewhere.example", "/\\elsewhere.example", "x"])
def test_signing_in_never_leads_to_another_site(visitor, asked):
    assert visitor.get("/ui/login", {"next": asked})["Location"] == "/"


def test_signing_out_ends_the_session_even_for_a_copy_of_its_cookie(visitor):
    copy = Visitor()
    copy.cookies[settings.SESSION_COOKIE_NAME] = visitor.cookies[settings.SESSION_COOKIE_NAME].value
    assert copy.get("/").status_code == 200
    assert visitor.submit("/ui/logout")["Location"] == "/ui/login"
    assert [each.get("/").status_code for each in (visitor, copy)] == [302, 302]


def test_a_new_token_ends_the_session_and_an_open_page_is_told_to_reload(visitor, monkeypatch):
    monkeypatch.setenv(VARIABLE, "rotated")
    assert [visitor.get(path).status_code for path in ("/", "/admin/")] == [302, 302]
    assert visitor.get("/", headers={"HX-Request": "true"})["HX-Refresh"] == "true"


def test_failures_are_limited_by_address_for_a_while_and_successes_are_not(stranger):
    assert {stranger.submit("/ui/login", token=TOKEN).status_code for _ in range(MOST_FAILURES + 1)} == {303}
    assert {stranger.submit("/ui/login", token="wrong").status_code for _ in range(MOST_FAILURES)} == {403}
    assert stranger.submit("/ui/login", token=TOKEN).status_code == 429
    assert Visitor(REMOTE_ADDR="127.0.0.2").submit("/ui/login", token=TOKEN).status_code == 303
    with mock.patch("time.time", return_value=time.time() + WINDOW_SECONDS + 1):
        assert stranger.submit("/ui/login", token=TOKEN).status_code == 303


def test_nothing_changes_without_the_csrf_token(visitor):
    observed("edge")
    posts = {
        "/ui/login": {"token": TOKEN},
        "/ui/logout": {},
        "/api/v1/applications/edge/sync": {},
        "/admin/reconcile/application/": {"action": "sync", "_selected_action": "edge"},
    }
    for path, fields in posts.items():
        reply = visitor.post(path, fields)
        assert (reply.status_code, "CSRF check failed" in reply.text) == (403, True), path
    assert not Operation.objects.exists()
    assert visitor.get("/").status_code == 200


def test_each_attempt_is_signalled(stranger):
    decisions = []

    def receiver(decision, **_):
        decisions.append((decision.action, decision.subject and decision.subject.name, decision.allowed))

    decided.connect(receiver)
    for typed in ("wrong", TOKEN):
        stranger.submit("/ui/login", token=typed)
    decided.disconnect(receiver)
    assert decisions == [("sign-in", None, False), ("sign-in", "admin", True)]


class Company(TokenAuthorizer):
    def login_methods(self):
        return [authz.LoginMethod("sso", "Company account", "/auth/login"), authz.TOKEN_LOGIN]

    def sign_in(self, request, token):
        request.session["guest"] = token == "guest-token"
        return request.session["guest"]

    def authenticate(self, attempt):
        known = attempt.request.session.get("guest") or "own" in attempt.request.COOKIES
        return authz.Subject("guest") if known else None


def test_an_authorizer_brings_its_own_ways_in_and_out(stranger):
    with replaced(authz.authorizer, Company()):
        assert "/auth/login?next=%2Fadmin%2F" in stranger.read("/ui/login?next=/admin/").values("href")
        assert stranger.submit("/ui/login", token="guest-token").status_code == 303
        refusal = stranger.get("/")
        assert refusal.status_code == 403
        assert "/ui/logout" in Document(refusal.text).values("action")
        stranger.cookies["own"] = "1"
        assert stranger.submit("/ui/logout")["Location"] == "/auth/logout"
