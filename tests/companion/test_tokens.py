"""Named tokens, from the admin's form to their end."""

from datetime import timedelta

from tests.support.database import change
from tests.support.identity import Guest
from tests.support.web import frames


def id_of(site, name):
    ((number,),) = site.query("SELECT id FROM access_token WHERE name = ?", name)
    return number


def test_a_token_is_shown_once_stored_hashed_and_names_its_holder(site, admin, guest, name):
    token = admin.make_token(name, "web", "operator")
    with Guest(site, token) as script:
        operation = script.post("/api/v1/applications/shop/refresh").json()["id"]
    assert site.outcome("shop", operation)["actor"] == f"token:{name}"
    guest.with_token(f" {token}\n")
    assert guest.name() == f"token:{name}"
    pages = [admin.get(f"/admin/access/token/{tail}") for tail in ("", f"{id_of(site, name)}/change/")]
    assert all(name in page.text and token not in page.text for page in pages)
    assert not any(token.encode() in file.read_bytes() for file in (site.log_file, *site.data.glob("*.sqlite3*")))


def test_a_token_needs_a_declared_project_a_role_and_a_future(admin):
    assert admin.make_token("a", "unknown", "viewer") is None
    assert admin.make_token("a", "web", "admin") is None
    assert admin.make_token("a", "web", "viewer", -timedelta(minutes=1)) is None


def test_a_token_cannot_be_edited_or_deleted(site, admin, name):
    admin.make_token(name, "web", "viewer")
    for page in ("change", "delete"):
        reply = admin.post(f"/admin/access/token/{id_of(site, name)}/{page}/", data={"role": "operator", "post": "yes"})
        assert reply.status_code == 403


def test_an_expired_token_opens_nothing_and_its_session_ends(site, admin, guest, name):
    token = admin.make_token(name, "web", "viewer")
    guest.with_token(token)
    change(site, "UPDATE access_token SET expires_at = '2020-01-01 00:00:00' WHERE name = ?", name)
    assert guest.name() is None
    assert guest.with_token(token).status_code == 403
    assert guest.get("/api/v1/status", headers={"Authorization": f"Bearer {token}"}).status_code == 401


def test_revoking_a_token_ends_its_open_streams_and_sessions(site, admin, guest, name):
    token = admin.make_token(name, "web", "operator")
    guest.with_token(token)
    with (
        Guest(site, token) as script,
        guest.stream("GET", "/api/v1/events") as events,
        script.stream("GET", "/api/v1/applications/shop/services/web/logs?follow=true") as logs,
    ):
        heard = frames(events)
        for application in ("warehouse", "shop"):
            site.do(application, "suspend")
        assert next(each for each in heard if each["event"] == "suspended")["data"]["application"] == "shop"
        admin.act("access/token", "revoke", id_of(site, name))
        for application in ("warehouse", "shop"):
            site.do(application, "resume")
        for rest in (heard, frames(logs)):
            assert [each["data"] for each in rest] == [{"error": "unauthorized"}]
    assert guest.name() is None
