from cdproject.cli.views.status import NO_WORKER, STALE, show_status, troubles
from tests.support.cli import shown, words

AILING = {
    "appSet": {"mode": "git", "stale": True, "error": "bad key", "orphaned": ["a", "b"], "pruneHeldBy": ["c"]},
    "applications": 0,
    "workers": {"alive": 0},
    "swarms": [{"name": "", "error": "no socket"}, {"name": "edge"}],
}


def test_everything_that_ails_the_controller_is_shown():
    assert words(shown(show_status, AILING)) == [
        "Mode git",
        "Loaded never",
        "Applications 0",
        f"Workers {NO_WORKER}",
        "Swarm local: no socket",
        "Swarm edge: reachable",
        f"Stale yes: {STALE}",
        "Error bad key",
        "Orphaned a, b",
        "Prune held waiting for c",
    ]
    assert list(troubles(AILING)) == [f"{STALE}:\nbad key", NO_WORKER, "cannot read swarm local: no socket"]


def test_fields_that_the_caller_may_not_see_are_not_taken_for_trouble():
    narrowed = {"appSet": {"mode": "git", "stale": False}, "applications": 1}
    assert words(shown(show_status, narrowed)) == ["Mode git", "Loaded never", "Applications 1"]
    assert not list(troubles(narrowed))
