from cdproject.cli.views.listing import show_list
from tests.support.cli import shown, words

WELL = {
    "sync": {"state": "synced", "revision": "abcdef0123"},
    "health": {"state": "healthy", "services": {"healthy": 3, "total": 4}},
}


def test_applications_in_good_order_take_five_columns():
    assert shown(show_list, {"shop": WELL}).splitlines() == [
        "NAME  SYNC    HEALTH   SERVICES  REVISION",
        "shop  synced  healthy  3/4       abcdef0",
    ]


def test_an_empty_list_says_what_to_do():
    assert shown(show_list, {}).startswith("No applications. Declare them in the app set")


def test_trouble_adds_columns_and_its_reasons_beneath():
    statuses = {
        "blog": WELL | {"error": "a.yml:3: bad\na.yml:9: worse", "drift": {"state": "detected"}},
        "mail": WELL | {"held": "waiting for db", "warnings": ["x", "y"]},
        "shop": WELL | {"suspended": True, "runningSync": {"id": 1}},
    }
    assert words(shown(show_list, statuses)) == [
        "NAME SYNC DRIFT HEALTH SERVICES REVISION RECONCILE NOTE",
        "blog synced detected healthy 3/4 abcdef0 failed",
        "mail synced - healthy 3/4 abcdef0 ok held,2 warnings",
        "shop synced - healthy 3/4 abcdef0 ok syncing,suspended",
        "",
        "blog: reconcile failed",
        "a.yml:3: bad",
        "a.yml:9: worse",
        "",
        "mail: held",
        "waiting for db",
    ]


def test_a_reason_that_many_share_is_given_once():
    printed = shown(show_list, {f"a{n}": WELL | {"error": "git is down"} for n in range(100)}, width=80)
    assert printed.endswith("\na0, a1, a2, a3, and 96 more: reconcile failed\n  git is down\n")


def test_notes_that_do_not_fit_the_terminal_go_beneath():
    statuses = {"mail": WELL | {"held": "waiting for db"}, "shop": WELL | {"suspended": True}}
    assert words(shown(show_list, statuses, width=45))[2:] == [
        "shop synced healthy 3/4 abcdef0",
        "",
        "mail: held",
        "waiting for db",
        "",
        "shop: suspended",
    ]
