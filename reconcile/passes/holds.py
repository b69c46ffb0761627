"""Why an automated application does not apply by itself just now."""

from datetime import datetime, timedelta

from django.utils import timezone

from reconcile import schedule
from reconcile.passes import dependencies
from reconcile.passes.context import Pass
from reconcile.plan.application import Plan
from reconcile.plan.steps import Batch

FIRST_RETRY = timedelta(seconds=10)
FREE_CORRECTIONS = 3
CORRECTIONS_REMEMBERED = timedelta(minutes=5)


def may_act(run: Pass) -> bool:
    """Nothing is corrected or deleted on a failed read, nor on a commit that no fetch since the start has confirmed."""
    return run.policy.automated and not run.error and run.row.fetched_at is not None and not run.suspensions


def reason_to_wait(run: Pass, plan: Plan) -> str:
    return plan.needs_a_person or _unready_dependencies(run)


def note_failure(run: Pass, error: str) -> None:
    last = run.memo.get("failure")
    count = last["count"] + 1 if last and last["version"] == run.row.version else 1
    retry_at = timezone.now() + schedule.backoff(FIRST_RETRY, count)
    run.memo["failure"] = {"version": run.row.version, "count": count, "retry_at": retry_at.isoformat(), "error": error}
    run.error = error
    run.wake(retry_at)


def backing_off(run: Pass) -> bool:
    """After a write that failed. A new commit, a changed spec or a person's request ends the wait."""
    last = run.memo.get("failure")
    if not last or last["version"] != run.row.version or timezone.now() >= datetime.fromisoformat(last["retry_at"]):
        return False
    run.error = last["error"]
    run.wake(datetime.fromisoformat(last["retry_at"]))
    return True


def note_corrections(run: Pass, batches: tuple[Batch, ...]) -> None:
    for service in (each for batch in batches for each in batch.services):
        if service.write and service.write.state == "correcting":
            corrections = run.memo.setdefault("corrections", {})
            count = corrections.get(service.name, {"count": 0})["count"] + 1
            pause = (
                schedule.backoff(FIRST_RETRY, count - FREE_CORRECTIONS + 1)
                if count >= FREE_CORRECTIONS
                else timedelta()
            )
            corrections[service.name] = {"count": count, "next": (timezone.now() + pause).isoformat()}


def postpone_corrections(run: Pass) -> None:
    """Stop fighting whatever keeps changing a service."""
    now, kept = timezone.now(), {}
    for name, entry in run.memo.pop("corrections", {}).items():
        next_at = datetime.fromisoformat(entry["next"])
        if now < next_at + CORRECTIONS_REMEMBERED:
            kept[name] = entry
        if now < next_at:
            run.postponed |= {name}
            run.wake(next_at)
    if kept:
        run.memo["corrections"] = kept


def _unready_dependencies(run: Pass) -> str:
    if unready := dependencies.unready(run.application.depends_on):
        run.memo[dependencies.WAITS_FOR] = list(run.application.depends_on)
    return f"waiting for {', '.join(unready)} to be synced and healthy" if unready else ""
