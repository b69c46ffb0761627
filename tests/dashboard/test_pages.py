import pytest
from django.utils import timezone

from dashboard.routes import Pages
from reconcile.models import Application, AppSet, Detail, Operation, Swarm, Worker
from seams import authz
from tests.support.browser import MARKUP, Document
from tests.support.controller import TOKEN
from tests.support.seams import Tenant, replaced
from tests.support.troubles import troubled
from tests.support.web import COMMIT, happened, observed, release

APP = "/ui/applications/edge"
LIVE = ["/", "/ui/controller", *(APP + tab for tab in ("", "/diff", "/history", "/events", "/logs"))]
ROLLBACK = f"{APP}/rollback?release=edge&number=1"
DIALOGS = [*(f"{APP}/{name}" for name in ("sync", "suspend", "resume", "services/web/restart")), ROLLBACK]


def test_markup_shows_as_text_and_no_page_has_inline_script_or_style(visitor):
    operation = troubled("edge", MARKUP).operations.first()
    AppSet.objects.create(name=AppSet.NAME, mode="git", source=MARKUP, error=MARKUP)
    records = ["", "reconcile/application/", "reconcile/application/edge/change/", "notify/event/"]
    records += ["reconcile/operation/", f"reconcile/operation/{operation.pk}/change/"]
    texts = ""
    for path in [*LIVE, *DIALOGS, f"/?q={MARKUP}", f"{APP}/logs?service={MARKUP}", *(f"/admin/{r}" for r in records)]:
        reply = visitor.get(path)
        document = Document(reply.text)
        assert reply.status_code == (404 if "?service" in path else 200), path
        assert "script-src 'self'; style-src 'self';" in reply["Content-Security-Policy"]
        for tag, attributes in document.elements:
            assert tag not in ("u", "style"), path
            assert attributes.get("src", "" if tag == "script" else "/").startswith("/"), path
            assert not [name for name in attributes if name == "style" or name.startswith("on")], path
        texts += document.text
    places = "error health warning service task node image chart desired live config author subject event restart"
    assert [place for place in places.split() if f"{place} {MARKUP}" not in texts] == []


@pytest.mark.parametrize("path", LIVE)
def test_a_page_is_sent_again_only_once_it_would_differ(visitor, path):
    troubled("edge", "trouble")
    (version,) = visitor.read(path).values("data-version")
    assert visitor.get(path, headers={"If-None-Match": version}).status_code == 304
    Worker.objects.create(name="one", seen_at=timezone.now())
    assert visitor.get(path, headers={"If-None-Match": version}).status_code == 200


def test_a_sign_in_from_another_tab_reaches_an_open_page(visitor):
    before = visitor.read("/").values("data-version")
    visitor.submit("/ui/login", token=TOKEN)
    assert visitor.read("/").values("data-version") != before


def test_an_application_that_no_pass_has_reached_has_every_page(visitor):
    observed("edge", status=Application().status, observed_at=None)
    Detail.objects.all().delete()
    assert "".join(visitor.read(path).text for path in LIVE).count("Not checked yet") == 5
    dialog = visitor.read(f"{APP}/sync")
    assert "No plan yet" in dialog.text
    assert "revision" not in dialog.values("name")


def test_the_controllers_troubles_head_every_page(visitor):
    observed("edge")
    AppSet.objects.create(name=AppSet.NAME, mode="git", source="set", loaded_at=timezone.now(), error="line 3 is bad")
    Swarm.objects.update(error="connection refused")
    for path in LIVE:
        text = visitor.read(path).text
        assert all(each in text for each in ("No worker is alive", "stale", "line 3 is bad", "connection refused"))


def test_a_reader_is_offered_and_told_only_what_they_may_have(tenant):
    troubled("edge", "trouble")
    with replaced(authz.authorizer, Tenant({"edge"})):
        page = tenant.read(APP)
        assert [link for link in page.values("href") if link.startswith(("/ui", "/admin"))] == [APP, f"{APP}/events"]
        assert (page.values("hx-get"), page.values("action")) == ([""], ["/ui/logout"])
        assert "needs the diff permission" in tenant.get(f"{APP}/diff").text
    with replaced(authz.authorizer, Tenant({"edge"}, {"read", "sync"})):
        dialog = tenant.read(f"{APP}/sync")
        assert COMMIT in dialog.values("value")
        assert "edge_data" not in dialog.text + tenant.read(f"{APP}/resume").text
        assert tenant.get(ROLLBACK).status_code == 403


def test_events_from_another_project_stay_there(tenant, monkeypatch):
    observed("edge", project="web")
    happened("edge", project="finance", message="before the move")
    happened("edge", project="web", message="after the move")
    monkeypatch.setattr(Tenant, "authorize", lambda _, question: question.project != "finance")
    with replaced(authz.authorizer, Tenant({"edge"})):
        text = tenant.read(f"{APP}/events").text
    assert ("before the move" in text, "after the move" in text) == (False, True)


def test_the_sync_dialog_puts_deletions_first_and_offers_no_plan_that_is_refused(visitor):
    troubled("edge", "trouble")
    text = visitor.read(f"{APP}/sync").text
    assert "Deletes edge_data volume, no longer in git; its data is lost Restarts edge_web" in text
    assert text.endswith("Sync 9f3c1ab and delete 1")
    Detail.objects.update(diff=Detail.objects.get().diff | {"refused": "port 80 is taken"})
    text = visitor.read(f"{APP}/sync").text
    assert "This cannot be synced port 80 is taken" in text
    assert text.endswith("Cancel")


def test_a_rollback_of_several_releases_names_the_commit(visitor):
    troubled("edge", "trouble")
    assert visitor.read(ROLLBACK).values("name") == ["number"]
    Detail.objects.update(history=[*Detail.objects.get().history, {"name": "other", "revisions": []}])
    assert visitor.read(ROLLBACK).values("value") == [COMMIT]
    assert visitor.get(f"{APP}/rollback?release=edge&number=9").status_code == 404


def deployed(number, commit, minute):
    revision = {"revision": number, "chart": "c", "version": f"1.{number}", "status": "superseded", "owner": ""}
    return revision | {"created": f"2026-07-22T09:{minute}:00Z", "commit": commit * 40, "subject": f"Add {commit}"}


def test_the_rollback_dialog_shows_the_deploy_that_comes_back_and_those_that_it_undoes(visitor):
    observed("edge")
    edge = {"name": "edge", "revisions": [deployed(3, "c", 40), deployed(2, "b", 30), deployed(1, "b", 20)]}
    Detail.objects.update(history=[edge])
    text = visitor.read(ROLLBACK).text
    assert "Undoes ccccccc Add c #3 c 1.3 Superseded Undoes bbbbbbb Add b #2 c 1.2 Superseded Restores bbbbbbb" in text
    assert "That commit was deployed again" not in text

    older, newer = (
        {"name": "db", "revisions": [deployed(1, "a", 10)]},
        {"name": "new", "revisions": edge["revisions"][:1]},
    )
    Detail.objects.update(history=[edge, older, newer])
    text = visitor.read(ROLLBACK).text
    assert "That commit was deployed again" in text
    assert "Restores bbbbbbb Add b #2 c 1.2 Superseded db Keeps aaaaaaa" in text
    assert "new Its history does not go back that far Undoes ccccccc" in text


def test_a_rollback_names_the_commit_while_a_release_that_left_git_still_runs(visitor):
    troubled("edge", "trouble")
    orphan = {"kind": "release", "name": "old", "release": "old", "state": "orphaned", "delete": False}
    Detail.objects.update(diff=Detail.objects.get().diff | {"leftovers": [orphan]})
    assert visitor.read(ROLLBACK).values("name") == ["revision"]


def test_a_failure_shows_until_the_same_kind_of_operation_follows_it(visitor):
    operations = observed("edge").operations
    operations.create(kind="restart", state=Operation.State.FAILED, error="no room", finished_at=timezone.now())
    operations.create(kind="refresh", state=Operation.State.SUCCEEDED, finished_at=timezone.now())
    assert "Restart failed no room" in visitor.read(APP).text
    operations.create(kind="restart")
    assert "no room" not in visitor.read(APP).text


def test_with_the_ui_off_none_of_it_is_served(own_controller):
    own_controller.flags.append("--ui=false")
    http = own_controller.start().http
    requests = [route.pattern.split() for route in [*Pages().routes(), *Pages().public_routes()]]
    for method, path in [*requests, ("GET", "/assets/dashboard/live.js"), ("GET", "/assets/admin/css/base.css")]:
        reply = http.request(method, path, headers={"Accept": "text/html"})
        assert (reply.status_code, reply.json()) == (404, {"error": "no such endpoint"}), path


def test_a_tasks_error_shows_unless_its_service_quotes_it(visitor):
    releases = [release("edge", "web", "db")]
    web, db = releases[0]["services"]
    web["tasks"] = [{"id": "a", "state": "failed", "message": "no such image"}]
    db |= {"message": "failing: exit 3", "tasks": [{"id": "b", "state": "failed", "message": "exit 3"}]}
    observed("edge", releases)
    text = visitor.read(APP).text
    assert (text.count("no such image"), text.count("exit 3")) == (1, 1)


def test_the_rollback_dialog_says_when_it_prunes(visitor):
    spec = troubled("edge", "trouble").public_spec
    assert "It also deletes" not in visitor.read(ROLLBACK).text
    Application.objects.update(public_spec=spec | {"syncPolicy": {"pruneResources": True}})
    assert "It also deletes" in visitor.read(ROLLBACK).text
