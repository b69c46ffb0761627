"""Events for conditions. One that stands is announced once."""

from reconcile.passes.context import Pass
from reconcile.plan.application import Plan
from reconcile.status import Status


def differences(run: Pass, plan: Plan) -> None:
    """Before anything is applied, so that a difference that is put right in the same pass is still heard of."""
    changing = [each for each in plan.releases if each.action != "unchanged"]
    if any(each.new_revision for each in changing) and "differs" not in run.memo:
        run.announce("drift-detected", ", ".join(f"{each.action} {each.name}" for each in changing), run.row.commit)
        run.memo["differs"] = True
    live = run.application.drift_detection == "live"
    unchanged = (each for each in plan.releases if each.action == "unchanged" and not each.held)
    drifted = [
        each.name for release in unchanged for each in release.services if each.rejected or (live and each.drifted)
    ]
    if set(drifted) - set(run.memo.get("drifted", ())):
        run.announce("live-drift-detected", f"{', '.join(drifted)} no longer as git declares", run.row.commit)
        run.memo["drifted"] = drifted


def outcome(run: Pass, status: Status) -> None:
    sync, health = status["sync"], status["health"]
    if sync["state"] != "unknown" and not (sync["summary"]["install"] or sync["summary"]["upgrade"]):
        run.memo.pop("differs", None)
        if "drifted" not in sync["summary"] and (drifted := run.memo.pop("drifted", None)):
            run.announce("drift-converged", f"{', '.join(drifted)} as git declares again", run.row.commit)
    run.actor = ""
    lost = health["state"] == "missing" and run.row.status["health"]["state"] == "healthy"
    if (health["state"] == "degraded" or lost) and "unhealthy" not in run.memo:
        run.announce("health-degraded", health.get("message", ""))
        run.memo["unhealthy"] = True
    elif health["state"] == "healthy" and run.memo.pop("unhealthy", False):
        run.announce("health-recovered")
    told = any(event.type == "sync-failed" and event.message == run.error for event in run.events)
    if run.error and run.error != run.row.status.get("error") and not told:
        run.announce("reconcile-failed", run.error, run.row.commit)
