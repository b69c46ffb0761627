"""What the audit log holds, and where it is shown."""

from tests.support.browser import MARKUP, Document
from tests.support.controller import TOKEN, Controller
from tests.support.database import change
from tests.support.identity import Guest
from tests.support.waiting import eventually


def trail(controller, query):
    entries = reversed(controller.get(f"audit?{query}")["entries"])
    return [(each["action"], each.get("application"), each["outcome"], each["count"]) for each in entries]


def test_it_tells_who_signed_in_asked_or_was_refused_and_what_the_controller_changed(site, provider, guest, name):
    provider.enrol(name, preferred_username=name, groups=["web-oncall"])
    guest.with_sso(name)
    for path in ("shop", "shop/history", "shop/diff", "shop/diff", "warehouse"):
        guest.get(f"/api/v1/applications/{path}")
    for verb in ("suspend", "resume"):
        site.outcome("shop", guest.post(f"/api/v1/applications/shop/{verb}").json()["id"])
        eventually(lambda: trail(site, f"actor={name}")[-1][2] == "done")
    assert trail(site, f"actor={name}") == [
        ("sign-in", None, "allowed", 1),
        ("diff", "shop", "allowed", 2),
        ("read", "warehouse", "refused", 1),
        ("sync", "shop", "allowed", 1),
        ("suspended", "shop", "done", 1),
        ("sync", "shop", "allowed", 1),
        ("resumed", "shop", "done", 1),
    ]
    (asked,) = site.get(f"audit?actor={name}&outcome=allowed&limit=1")["entries"]
    assert (asked["request"], asked["credential"], asked["address"]) == (
        "POST /api/v1/applications/shop/resume",
        f"sso {name}",
        "127.0.0.1",
    )
    first = site.get("audit?application=proxy&outcome=done")["entries"][-1]
    assert (first["action"], len(first["revision"]), "actor" in first) == ("sync-succeeded", 40, False)


def test_pages_follow_one_another_and_a_bad_query_is_explained(site):
    whole = site.get("audit?limit=3")["entries"]
    first = site.get("audit?limit=2")
    assert first["entries"] + site.get(f"audit?limit=1&before={first['next']}")["entries"] == whole
    assert site.get("audit?before=1") == {"entries": []}
    for query in ("limit=5000", "before=x", "outcome=maybe", "acter=ada"):
        assert site.http.get(f"/api/v1/audit?{query}").json()["error"].startswith(query.partition("=")[0])


def test_the_dashboard_and_the_admin_show_names_as_text(admin, provider, guest, name):
    provider.enrol(name, preferred_username=MARKUP)
    guest.with_sso(name)
    for path in ("/ui/audit", "/admin/audit/entry/", "/admin/sso/person/"):
        assert MARKUP in Document(admin.get(path).text).text


def test_accounts_alone_record_strangers_in_few_entries_and_forget_after_the_retention(tmp_path):
    environment = {"SWARMCLI_CD_ACCOUNTS": "true", "SWARMCLI_CD_AUDIT_DAYS": "7"}
    with Controller(tmp_path, f"unix://{tmp_path}/engine.sock", "accounts", environment=environment) as controller:
        features = controller.get("capabilities")["features"]
        assert [name for name, on in features.items() if on] == ["projects", "audit"]
        controller.write_app_set("{applications: [], projects: [{name: web}]}")
        eventually(lambda: controller.get("projects")["projects"])
        with Guest(controller) as guest:
            assert guest.get("/auth/login").status_code == 404
            guest.get("/api/v1/status")
            for index in range(3):
                guest.get(f"/api/v1/applications/a{index}", headers={"Authorization": f"Bearer guess{index}"})
            guest.with_token("a guess")
            guest.with_token(TOKEN)
            guest.make_token("ci", "web", "viewer")
            guest.act("access/token", "revoke", 1)
            assert guest.post("/admin/audit/entry/1/delete/", data={"post": "yes"}).status_code == 403
        assert [each for each in trail(controller, "") if each[0] != "controller"] == [
            ("read", None, "refused", 3),
            ("sign-in", None, "refused", 1),
            ("sign-in", None, "allowed", 1),
            ("create-token", None, "done", 1),
            ("revoke-token", None, "done", 1),
        ]
        assert "guess" not in str(controller.get("audit"))

        change(controller, "UPDATE audit_entry SET at = datetime('now', IIF(id = 1, '-6 days', '-8 days'))")
        assert trail(controller, "") == [("read", None, "refused", 3)]
        controller.http.get("/api/v1/applications/none")
        assert controller.query("SELECT COUNT(*) FROM audit_entry") == [(2,)]
