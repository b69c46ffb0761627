import pytest
from django.conf import settings
from django.core.cache import cache

from accounts import sessions
from accounts.token import VARIABLE
from seams import authz
from tests.support.browser import Visitor
from tests.support.seams import Tenant, replaced
from tests.support.web import TOKEN


@pytest.fixture(autouse=True)
def low_limits(db, token, monkeypatch):
    monkeypatch.setattr(sessions, "MOST_FAILURES", 2)
    monkeypatch.setattr(sessions, "MOST_FROM_AN_ADDRESS", 3)
    cache.clear()
    yield
    cache.clear()


def attempt(visitor, token):
    return visitor.submit("/ui/login", token=token).status_code


def test_one_person_s_mistakes_lock_out_nobody_else_at_that_address():
    careless = Visitor()
    assert [attempt(careless, "wrong") for _ in range(5)] == [403, 403, 429, 429, 429]
    assert attempt(Visitor(), TOKEN) == 303


@pytest.mark.parametrize(("peer", "other"), [("10.0.1.5", 303), ("::ffff:10.0.1.5", 303), ("100.0.0.1", 429)])
def test_an_address_has_a_limit_too_and_only_a_private_peer_may_name_the_client(peer, other):
    def client(forwarded):
        return Visitor(REMOTE_ADDR=peer, HTTP_X_FORWARDED_FOR=forwarded)

    assert [attempt(client(f"10.9.9.{index}, 192.0.2.1"), "wrong") for index in range(4)] == [403, 403, 403, 429]
    assert attempt(client("192.0.2.2"), TOKEN) == other


def test_cookies_are_secure_behind_a_proxy_that_ends_tls():
    proxied = Visitor(HTTP_X_FORWARDED_PROTO="https", HTTP_HOST="cd.example", HTTP_ORIGIN="https://cd.example")
    for visitor, secure in ((proxied, True), (Visitor(), False)):
        cookies = visitor.submit("/ui/login", token=TOKEN).cookies
        names = (settings.SESSION_COOKIE_NAME, settings.CSRF_COOKIE_NAME)
        assert [bool(cookies[name]["secure"]) for name in names] == [secure] * 2


def test_a_session_that_the_authorizer_does_not_know_is_no_sign_in():
    with replaced(authz.authorizer, Tenant(())):
        assert attempt(Visitor(), TOKEN) == 403


def test_an_authorizer_that_raises_refuses_a_sign_in(monkeypatch, tmp_path, caplog):
    monkeypatch.setenv(f"{VARIABLE}_FILE", str(tmp_path / "gone"))
    assert attempt(Visitor(), TOKEN) == 403
    assert "cannot read" in caplog.text
