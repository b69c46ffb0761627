"""What a notification says: what happened, to what, at which commit and why."""

import re

from reconcile.status import timestamp
from seams.notify import Event, EventType

LONGEST_DETAIL = 1500
"""With the other lines, this fits the 2,000 characters of the stricter chat services."""

MENTION = re.compile(r"@(?=(?:everyone|here)|(?:all|channel|room)\b)|(?<!\w)@(?=[\w&!])", re.IGNORECASE)
"""Discord, Mattermost and others alert whoever a message names, and a cause may quote a repository."""

HAPPENINGS: dict[EventType, tuple[str, str]] = {
    "sync-started": ("info", "sync started"),
    "sync-succeeded": ("success", "sync succeeded"),
    "sync-failed": ("failure", "sync failed"),
    "drift-detected": ("info", "git has changes to deploy"),
    "live-drift-detected": ("warning", "changed outside git"),
    "drift-converged": ("success", "matches git again"),
    "resources-pruned": ("warning", "resources pruned"),
    "prune-failed": ("failure", "prune failed"),
    "self-update-issued": ("warning", "the controller is updating itself"),
    "health-degraded": ("failure", "degraded"),
    "health-recovered": ("success", "healthy again"),
    "reconcile-failed": ("failure", "cannot be compared with git"),
    "suspended": ("warning", "suspended"),
    "resumed": ("info", "resumed"),
}
"""Apprise's kind of message, which sets its colour, and the words of the title."""


def compose(event: Event, dashboard: str) -> dict[str, str]:
    kind, happening = HAPPENINGS[event.type]
    detail = event.message if len(event.message) <= LONGEST_DETAIL else f"{event.message[:LONGEST_DETAIL]}..."
    facts = {
        "Project": event.project,
        "Swarm": event.swarm,
        "Commit": event.revision,
        "Asked by": event.actor or ("the sync policy" if event.type.startswith("sync-") else ""),
        "Time": timestamp(event.at),
    }
    link = dashboard and dashboard + (f"/ui/applications/{event.application}" if event.application else "/")
    lines = [detail, *(f"{label}: {value}" for label, value in facts.items() if value), link]
    title = f"{event.application or 'swarmcli-cd'}: {happening}"
    body = MENTION.sub("@\N{ZERO WIDTH SPACE}", "\n".join(line for line in lines if line))
    return {"kind": kind, "title": title, "body": body}
