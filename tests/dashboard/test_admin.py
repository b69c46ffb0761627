import pytest

from reconcile.models import Application, Operation
from seams import authz
from tests.support.seams import Tenant, replaced
from tests.support.troubles import troubled
from tests.support.web import observed

APPLICATIONS = "/admin/reconcile/application/"
LISTS = [APPLICATIONS, "/admin/reconcile/operation/", "/admin/notify/event/"]


def test_records_can_be_filtered_and_searched(visitor):
    troubled("edge", "trouble")
    observed("calm")
    assert set(LISTS) < set(visitor.read(visitor.get("/admin")["Location"]).values("href"))
    for query in ("health=degraded", "sync=out-of-sync", "q=edg"):
        text = visitor.read(f"{APPLICATIONS}?{query}&o=3").text
        assert ("edge" in text, "calm" in text) == (True, False)
    assert "restart trouble" in visitor.read(f"{LISTS[1]}?state__exact=failed&q=edge").text
    assert "event trouble" in visitor.read(f"{LISTS[2]}?type=health-degraded&q=trouble").text
    assert "password" not in visitor.read(f"{APPLICATIONS}edge/change/").text


def test_nothing_can_be_added_changed_or_deleted(visitor):
    observed("edge")
    for path in ("add/", "edge/change/", "edge/delete/"):
        assert visitor.submit(APPLICATIONS + path, project="other", post="yes").status_code == 403
    visitor.submit(APPLICATIONS, action="delete_selected", _selected_action="edge", post="yes")
    assert Application.objects.get().project == ""


@pytest.mark.parametrize("path", ["login/", "password_change/", "auth/user/", "nothing"])
def test_djangos_own_accounts_are_not_served(visitor, path):
    assert visitor.get(f"/admin/{path}").status_code == 404


def test_a_bulk_action_asks_for_each_application_in_the_visitors_name(visitor):
    for name in ("edge", "shop", "other"):
        observed(name)
    visitor.submit(APPLICATIONS, action="suspend", _selected_action=["edge", "shop"])
    assert "Asked to suspend 2 applications" in visitor.read(APPLICATIONS).text
    asked = set(Operation.objects.values_list("application", "kind", "actor"))
    assert asked == {("edge", "suspend", "admin"), ("shop", "suspend", "admin")}


def test_the_controller_permission_neither_shows_other_applications_nor_syncs(tenant):
    observed("edge")
    troubled("rival", "trouble")
    with replaced(authz.authorizer, Tenant({"edge"}, {"read", "controller"})):
        assert "rival" not in "".join(tenant.read(path).text for path in LISTS)
        assert tenant.get(f"{APPLICATIONS}rival/change/").status_code == 302
        tenant.submit(APPLICATIONS, action="resume", _selected_action=["edge", "rival"])
        assert "needs the sync permission" in tenant.read(APPLICATIONS).text
    assert not Operation.objects.filter(kind="resume").exists()
