import pytest
from hypothesis import given
from hypothesis import strategies as st

from cdproject.cli.views.diff import changed_lines, show_diff
from reconcile.status import unobserved, unplanned
from tests.support.cli import shown, words

MANIFEST = """\
 services:
   db:
     image: postgres
   web:
     command:
     - serve
     - --port
-    - '80'
+    - '81'
     image: nginx
     user: app
     deploy:
-      replicas: 1
+      replicas: 2
"""
CHANGE = {"name": "shop_web", "action": "update", "fields": ["args", "replicas"], "effect": "restart"}
UNCHANGED = {"planned": True, "releases": None, "revision": "abcdef0123"}
PLAN = UNCHANGED | {"releases": [{"release": "shop", "action": "upgrade", "diff": MANIFEST, "services": [CHANGE]}]}
SYNCED = unobserved() | {"sync": {"state": "synced"}}
DRIFTED = unobserved() | {"sync": {"state": "out-of-sync"}}


def leftover(name, state, delete):
    return {"kind": "service", "name": name, "release": "shop", "state": state, "delete": delete}


def diff(plan, status=SYNCED, context=3, **options):
    return shown(show_diff, "shop", plan, status, [], context, **options)


def test_each_gap_names_the_keys_around_the_next_change():
    assert list(changed_lines(MANIFEST.splitlines(), 0)) == [
        "@@ services.web.command",
        "-    - '80'",
        "+    - '81'",
        "@@ services.web.deploy",
        "-      replicas: 1",
        "+      replicas: 2",
    ]


@given(st.lists(st.sampled_from("    +-"), max_size=40), st.integers(0, 5))
def test_exactly_the_lines_near_a_change_are_shown(signs, context):
    lines = [f"{sign}key{index}: x" for index, sign in enumerate(signs)]
    near = [line for at, line in enumerate(lines) if {"+", "-"} & set(signs[max(at - context, 0) : at + context + 1])]
    assert [line for line in changed_lines(lines, context) if not line.startswith("@@")] == near


def test_the_whole_manifest_is_shown_on_request():
    assert "postgres" not in diff(PLAN)
    assert MANIFEST in diff(PLAN, context=None)


def test_changed_lines_are_coloured_and_never_wrapped():
    assert "\x1b[32m+      replicas: 2\x1b[0m\n" in diff(PLAN, width=12, colour=True)


def test_it_says_what_restarts_and_what_is_deleted():
    leftovers = [leftover("shop_old", "orphaned", True), leftover("shop_debug", "unmanaged", False)]
    lines = words(diff(PLAN | {"leftovers": leftovers, "warnings": ["build is ignored"]}))
    assert "shop_web update restarts args, replicas" in lines
    assert "shop_old service orphaned deletes it" in lines
    assert "shop_debug service unmanaged leaves it" in lines
    assert "Warning build is ignored" in lines


@pytest.mark.parametrize(
    ("plan", "status", "said"),
    [
        (unplanned(), SYNCED, "shop has not been planned yet."),
        (unplanned(), SYNCED | {"error": "no such branch"}, "Error no such branch"),
        (UNCHANGED, SYNCED | {"error": "no such branch"}, "may be out of date."),
        (UNCHANGED, DRIFTED, "shop at abcdef0 is out-of-sync."),
        (UNCHANGED | {"refused": "port 80 is taken"}, SYNCED, "Refused port 80 is taken"),
        (UNCHANGED | {"leftovers": [leftover("shop_old", "orphaned", True)]}, SYNCED, "would make these changes."),
    ],
)
def test_it_says_no_changes_only_when_that_is_known(plan, status, said):
    assert diff(UNCHANGED) == "No changes.\n"
    lines = words(diff(plan, status))
    assert any(line.endswith(said) for line in lines)
    assert "No changes." not in lines
