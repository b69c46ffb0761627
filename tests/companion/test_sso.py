"""Signing in with an OpenID Connect provider."""

import base64
import hashlib
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from playwright.sync_api import expect
from werkzeug import Response

from devtools.browser import chromium
from tests.support.browser import Document
from tests.support.controller import TOKEN
from tests.support.identity import Guest


@contextmanager
def browsing():
    with chromium() as browser:
        page = browser.new_page()
        page.set_default_timeout(60_000)
        # The provider's page names a stylesheet on the internet.
        page.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: route.abort())
        yield page


def authorize(page, subject):
    page.get_by_role("link", name="Sign in with SSO").click()
    page.get_by_placeholder("sub").fill(subject)
    page.get_by_role("button", name="Authorize").click()


def test_in_a_browser_a_person_cancels_signs_in_works_and_signs_out(site):
    wanted = f"{site.url}/ui/applications/shop"
    with browsing() as page:
        page.goto(wanted)
        page.get_by_role("link", name="Sign in with SSO").click()
        page.get_by_role("button", name="Deny").click()
        assert "cancelled" in page.get_by_role("alert").inner_text()

        page.goto(wanted)
        authorize(page, "viewer")
        page.wait_for_url(wanted)
        assert page.locator(".who").inner_text() == "viewer"
        assert page.get_by_role("link", name="Audit").count() == 0
        page.get_by_role("button", name="Sign out").click()

        authorize(page, "owner")
        page.get_by_role("navigation", name="Projects").get_by_role("link", name="data").click()
        expect(page.locator("#list tbody th > a:first-child")).to_have_text(["warehouse"], timeout=60_000)
        page.get_by_role("link", name="Audit").click()
        page.get_by_role("link", name="Refused").click()
        page.get_by_text("the sign-in was cancelled").first.wait_for()

        page.get_by_role("link", name="Admin", exact=True).click()
        page.get_by_role("link", name="Tokens").click()
        page.get_by_role("link", name="Add token").click()
        page.get_by_label("Name").fill("from-a-browser")
        page.get_by_role("button", name="Save", exact=True).click()
        token = page.locator("#token").inner_text()
        page.get_by_role("button", name="Sign out").click()

        page.get_by_label("named token").fill(token)
        page.get_by_role("button", name="Sign in").click()
        assert page.locator(".who").inner_text() == "token:from-a-browser"


@pytest.mark.parametrize(
    ("change", "status", "said"),
    [
        ({"claims": {"iss": "https://elsewhere.example.com"}}, 401, "is from another issuer"),
        ({"claims": {"aud": "another"}}, 401, "is for another client"),
        ({"claims": {"aud": ["swarmcli-cd", "another"], "azp": "another"}}, 401, "is for another client"),
        ({"claims": {"exp": 1}}, 401, "has expired"),
        ({"claims": {"nonce": "another"}}, 401, "belongs to another sign-in"),
        ({"claims": {"sub": ""}}, 401, "is missing or malformed"),
        ({"signing_key": rsa.generate_private_key(65537, 2048)}, 401, "is not signed with"),
        ({"broken_path": "/oauth2/token"}, 502, "gave no token"),
        ({"broken_path": "/jwks"}, 502, "cannot be reached"),
    ],
)
def test_a_token_that_does_not_hold_gives_a_clear_page_and_no_session(provider, guest, change, status, said):
    vars(provider).update(change)
    reply = guest.with_sso("owner")
    assert (reply.status_code, guest.name()) == (status, None)
    assert said in Document(reply.text).text


def test_a_callback_works_once_and_only_in_the_browser_that_started_it(site, guest):
    callback = guest.post(guest.get("/auth/login").headers["Location"], data={"sub": "owner"}).headers["Location"]
    with Guest(site) as other:
        other.get("/auth/login")
        wrong_state = httpx.URL(callback).copy_set_param("state", "wrong")
        for visitor, url in ((other, callback), (guest, wrong_state), (guest, "/auth/callback")):
            assert "did not start in this browser" in visitor.get(url).text
            assert visitor.name() is None
    assert guest.get(callback).status_code == 302
    assert guest.get("/auth/logout").headers["Location"] == "/"
    assert (guest.get(callback).status_code, guest.name()) == (400, None)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"broken_path": "/.well-known/openid-configuration"}, "cannot be reached"),
        ({"configuration": {"issuer": "https://elsewhere.example.com"}}, "calls itself another issuer"),
    ],
)
def test_the_token_still_signs_in_while_the_provider_is_broken(provider, guest, change, said):
    vars(provider).update(change)
    assert said in guest.get("/auth/login").text
    guest.with_token(TOKEN)
    assert guest.name() == "admin"


def test_a_sign_in_uses_pkce_and_gives_a_new_session_of_twelve_hours(site, provider, guest):
    authorize = httpx.URL(guest.get("/auth/login?next=//elsewhere.example.com&scope=more").headers["Location"])
    before = guest.cookies["swarmcli_cd_session"]
    reply = guest.get(guest.post(authorize, data={"sub": "viewer"}).headers["Location"])
    challenge = base64.urlsafe_b64encode(hashlib.sha256(provider.token_request["code_verifier"].encode()).digest())
    assert authorize.params["code_challenge"] == challenge.decode().rstrip("=")
    assert sorted(authorize.params["scope"].split()) == ["email", "openid", "profile"]
    assert reply.headers["Location"] == "/"
    session = guest.cookies["swarmcli_cd_session"]
    assert session != before

    ((ends,),) = site.query("SELECT expire_date FROM django_session WHERE session_key = ?", session)
    assert timedelta(hours=11.9) < datetime.fromisoformat(f"{ends}Z") - datetime.now(UTC) <= timedelta(hours=12)
    guest.get("/auth/login")
    assert site.query("SELECT expire_date FROM django_session WHERE session_key = ?", session) == [(ends,)]
    assert site.query("SELECT COUNT(*) FROM auth_user") == [(0,)]
    assert guest.post("/api/v1/applications/shop/sync", headers={"Origin": "https://example.com"}).status_code == 403


@pytest.mark.parametrize("header", [f"Basic {base64.b64encode(b'swarmcli-cd:the-client%27s-secret').decode()}", None])
def test_the_secret_reaches_a_provider_that_takes_it_only_in_a_header_or_only_in_the_form(
    provider, guest, monkeypatch, header
):
    lenient = provider._server.app

    def strict(environ, respond):
        wrong = environ["PATH_INFO"] == "/oauth2/token" and environ.get("HTTP_AUTHORIZATION") != header
        return (Response('{"error": "invalid_client"}', 401) if wrong else lenient)(environ, respond)

    monkeypatch.setattr(provider._server, "app", strict)
    provider.configuration = {"token_endpoint_auth_methods_supported": ["client_secret_basic", "client_secret_post"]}
    guest.with_sso("viewer")
    assert guest.name() == "viewer"
    assert provider.token_request.get("client_secret") == (None if header else "the-client's-secret")


def test_a_provider_whose_clock_is_a_little_ahead_is_believed(provider, guest):
    provider.claims = {"iat": datetime.now(UTC) + timedelta(seconds=30)}
    guest.with_sso("viewer")
    assert guest.name() == "viewer"


@pytest.mark.parametrize(
    ("claims", "shown"),
    [
        ({"preferred_username": "admin"}, "sso:admin"),
        ({"preferred_username": "token:ci"}, "sso:token:ci"),
        ({"email": "ada@example.com", "groups": "owners and more"}, "ada@example.com"),
    ],
)
def test_no_claim_but_a_group_gives_rights_or_another_s_name(provider, guest, name, claims, shown):
    provider.enrol(name, **claims)
    guest.with_sso(name)
    assert (guest.name(), guest.get("/admin/").status_code) == (shown, 403)


def test_blocking_a_person_ends_their_sessions_for_good(site, provider, admin, guest, name):
    provider.enrol(name, groups=["owners"])
    guest.with_sso(name)
    ((person,),) = site.query("SELECT id FROM sso_person WHERE subject = ?", name)
    admin.act("sso/person", "block", person)
    assert guest.name() is None
    assert "blocked this account" in guest.with_sso(name).text
    admin.act("sso/person", "unblock", person)
    assert guest.name() is None
    guest.with_sso(name)
    assert guest.name() == name


def test_only_the_three_reserved_paths_are_added_in_public(site):
    public = [line["route"] for line in site.log() if line.get("msg") == "public route"]
    assert public == ["GET /auth/login", "GET /auth/callback", "GET /auth/logout"]
