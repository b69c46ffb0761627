"""Each release's revisions, newest first."""

from cdproject.cli.screen import Screen
from cdproject.cli.views.words import heading, short, state
from reconcile.status import ReleaseHistory, Revision

HEADERS = ("REV", "STATUS", "CREATED", "COMMIT", "CHART", "OWNER", "BY", "SUBJECT")


def show_history(screen: Screen, name: str, releases: list[ReleaseHistory]) -> None:
    if not releases:
        screen.line(f"{name} has no releases yet.")
    for index, release in enumerate(releases):
        if index:
            screen.line()
        screen.line(heading(release["name"]))
        revisions = release["revisions"]
        if not revisions:
            screen.line("  never deployed")
            continue
        # What never varied is said once, which leaves the table room for the commits.
        chart = _only({_chart(revision) for revision in revisions})
        owner = _only({revision["owner"] for revision in revisions})
        screen.fields([("Chart", chart), ("Owner", owner)], indent=2)
        rows = [
            [
                str(revision["revision"]),
                state(revision["status"]),
                revision["created"],
                short(revision.get("commit")),
                "" if chart else _chart(revision),
                "" if owner else revision["owner"],
                revision.get("actor", ""),
                revision.get("subject", "") + (f" ({revision['author']})" if revision.get("author") else ""),
            ]
            for revision in revisions
        ]
        screen.table(HEADERS, rows, indent=2)


def _chart(revision: Revision) -> str:
    """Empty for stack files, which have no version."""
    return f"{revision['chart']} {revision['version']}" if revision["version"] else ""


def _only(values: set[str]) -> str:
    return values.pop() if len(values) == 1 else ""
