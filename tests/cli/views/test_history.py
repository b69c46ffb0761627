from cdproject.cli.views.history import show_history
from tests.support.cli import shown, words


def test_what_never_varied_is_said_once_and_the_rest_per_revision():
    first = {"revision": 1, "chart": "web", "version": "1", "status": "superseded", "created": "T1", "owner": "cd/x"}
    commit = {"commit": "abcdef0123", "subject": "Bump", "author": "Test", "actor": "admin"}
    second = first | commit | {"revision": 2, "version": "2", "status": "deployed", "created": "T2"}
    releases = [{"name": "web", "revisions": [second, first]}, {"name": "db", "revisions": []}]
    assert words(shown(show_history, "shop", releases)) == [
        "web",
        "Owner cd/x",
        "REV STATUS CREATED COMMIT CHART BY SUBJECT",
        "2 deployed T2 abcdef0 web 2 admin Bump (Test)",
        "1 superseded T1 - web 1 -",
        "",
        "db",
        "never deployed",
    ]
