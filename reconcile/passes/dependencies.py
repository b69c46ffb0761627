"""`dependsOn`: which applications another has to wait for, and waking it when the wait is over."""

from collections.abc import Collection

from django.db.models import QuerySet

from reconcile import schedule
from reconcile.models import Application

WAITS_FOR = "waits_for"
"""The key under which a waiting application's memo lists its dependencies."""


def unready(names: Collection[str]) -> list[str]:
    if not names:
        return []
    columns = ("status", "commit", "spec_digest", "declared_for", "fetched_at")
    ready = {row.name for row in Application.objects.filter(name__in=names).only(*columns) if _is_ready(row)}
    return [name for name in names if name not in ready]


def wake_those_done_waiting(among: QuerySet[Application]) -> None:
    """Call in the transaction that saves a status. As transactions take turns, one side of a race sees the other."""
    waiting = {
        name: memo[WAITS_FOR] for name, memo in among.filter(memo__has_key=WAITS_FOR).values_list("name", "memo")
    }
    still = set(unready({each for names in waiting.values() for each in names}))
    if done := [name for name, names in waiting.items() if still.isdisjoint(names)]:
        schedule.trigger(Application.objects.filter(name__in=done), urgent=True)


def _is_ready(row: Application) -> bool:
    """The status must be of its present commit and entry."""
    status, sync = row.status, row.status["sync"]
    current = row.fetched_at is not None and row.declared_for == row.version and sync.get("revision") == row.commit
    settled = "error" not in status and "runningSync" not in status
    return current and settled and sync["state"] == "synced" and status["health"]["state"] == "healthy"
