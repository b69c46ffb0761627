"""Which earlier deploy a rollback goes back to."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from reconcile.errors import ReconcileError
from reconcile.observed import LiveStack
from reconcile.records import DEPLOYED, Record


class HistoryError(ReconcileError):
    pass


@dataclass(frozen=True)
class Deploy:
    commit: str
    source: object
    pins: dict[str, str]


def earlier_deploy(stacks: Sequence[LiveStack], commit: str | None, number: int | None) -> Deploy:
    """The deploy of a commit, of a release revision, or else the last one that succeeded before the current one."""
    records = sorted((record for stack in stacks for record in stack.records), key=lambda record: record.created_at)
    if number and len(stacks) > 1:
        raise HistoryError("each release numbers its own revisions; name the commit instead")
    if commit or number:
        named = [
            each for each in records if each.revision == number or (commit and each.note("commit").startswith(commit))
        ]
        if len({each.note("commit") for each in named}) > 1:
            raise HistoryError(f"{commit} is the start of several deployed commits; give more of it")
        missing = f"no deploy of {commit or f'revision {number}'} is in the history"
    else:
        failed = {_sync(each) for each in records if each.status != DEPLOYED}
        named = [each for each in records if _sync(each) not in failed | {_sync(records[-1])}]
        pairs = (pair for stack in stacks for pair in pairwise(stack.records))
        unproven = {_sync(earlier) for earlier, later in pairs if later.note("replaces-unproven")}
        named = [each for each in named if _sync(each) not in unproven] or named
        missing = "there is no earlier successful deploy to go back to"
    if not named:
        raise HistoryError(missing)
    chosen = named[-1]
    if not chosen.note("commit"):
        raise HistoryError(f"{chosen.name} does not say which commit it came from; suspend, then use sync --revision")
    ended_at = max(each.created_at for each in records if _sync(each) == _sync(chosen))
    then = {each.release: each for each in records if each.created_at <= ended_at}
    pins = {
        f"{release}_{key}": progress.image
        for release, record in then.items()
        for key, progress in record.progress.items()
        if progress.image
    }
    return Deploy(chosen.note("commit"), chosen.payload.get("source"), pins)


def _sync(record: Record) -> str:
    """The same for all the records that one sync wrote."""
    return record.note("operation") or record.id
