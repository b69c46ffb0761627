from datetime import UTC, datetime, timedelta

from cdproject.cli.views.application import show_application
from reconcile.status import timestamp, unobserved
from tests.support.cli import shown, words

SPEC = {"name": "shop", "source": {"repoURL": "/git", "revision": "main", "chart": {"ref": "c/shop", "version": "1.2"}}}
RELEASE = {
    "name": "shop",
    "chart": "shop",
    "version": "1.2",
    "revision": 4,
    "action": "unchanged",
    "sync": "synced",
    "health": {"state": "healthy"},
}


def application(**status):
    return words(shown(show_application, {"spec": SPEC, "status": unobserved() | status}))


def test_an_application_that_was_never_observed_says_so():
    assert application() == [
        "shop",
        "Source /git @ main",
        "Chart c/shop 1.2",
        "Policy manual",
        "Sync unknown",
        "Health unknown (0/0 services)",
        "Observed never",
    ]


def test_whatever_keeps_it_from_its_goal_is_shown():
    moment = timestamp(datetime.now(UTC) - timedelta(hours=2, minutes=5))
    last = {"revision": "0123456789", "finishedAt": moment, "succeeded": False, "error": "web exited 1"}
    lines = application(
        sync={"state": "out-of-sync", "revision": "abcdef0123", "lastSync": last},
        runningSync={"id": 1, "revision": "abcdef0123", "startedAt": moment, "actor": "admin"},
        held="waiting for db",
        warnings=["first", "second"],
        releases=[RELEASE | {"compat": {"status": "incompatible", "required": ">= 9", "engine": "1.13"}}],
    )
    assert {
        "Sync out-of-sync at abcdef0",
        f"Syncing abcdef0 since {moment} (2h ago), asked by admin",
        f"Last sync failed at 0123456, {moment} (2h ago)",
        "web exited 1",
        "Held waiting for db",
        "Warning first",
        "Warning second",
        "Compatibility incompatible (shop): needs chart engine >= 9, this is 1.13",
    } <= set(lines)


def test_drift_is_shown_as_desired_against_live():
    fields = [{"field": "replicas", "desired": "2", "live": "5"}]
    services = [
        {"name": "shop_web", "reason": "modified", "fields": fields, "truncated": 3},
        {"name": "shop_old", "reason": "unexpected", "orphaned": True},
    ]
    drift = {"state": "detected", "services": services, "resources": [{"kind": "network", "name": "shop_back"}]}
    assert application(releases=[RELEASE | {"drift": drift}])[-7:] == [
        "Drift in shop: detected",
        "service shop_web: modified",
        "replicas desired 2",
        "live 5",
        "and 3 more fields",
        "service shop_old: unexpected (orphaned)",
        "network shop_back: orphaned",
    ]
