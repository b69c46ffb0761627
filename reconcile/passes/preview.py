"""What a sync would change and delete, in the shape that the API serves."""

from reconcile import status as shapes
from reconcile.errors import ReconcileError
from reconcile.passes.context import Pass
from reconcile.plan.application import Plan
from reconcile.plan.diff import manifest_diff
from reconcile.plan.prune import Leftover
from reconcile.plan.releases import ReleasePlan


def diff_of(run: Pass, plan: Plan, doomed: list[Leftover], warnings: list[str]) -> shapes.Diff:
    changed = [_release_diff(run, each) for each in plan.releases if each.has_work or each.action != "unchanged"]
    diff: shapes.Diff = {"planned": True, "releases": changed or None}
    if changed:
        diff["revision"] = run.row.commit
    leftovers: list[shapes.Leftover] = [
        {
            "kind": each.kind,
            "name": each.name,
            "release": each.release,
            "state": "orphaned" if each.proof else "unmanaged",
            "delete": each in doomed,
        }
        for each in plan.leftovers
    ]
    leftovers += [
        {"kind": "release", "name": name, "release": name, "state": "orphaned", "delete": name in plan.doomed_releases}
        for name in plan.orphans
    ]
    leftovers += [
        {
            "kind": "volume",
            "name": volume,
            "release": name,
            "state": "orphaned",
            "delete": run.policy.prune_volumes and name in plan.doomed_releases,
        }
        for name, volume in plan.orphaned_volumes
    ]
    if leftovers:
        diff["leftovers"] = leftovers
    if warnings:
        diff["warnings"] = warnings
    if plan.refusals:
        diff["refused"] = run.masked("\n".join(plan.refusals))
    return diff


def _release_diff(run: Pass, plan: ReleasePlan) -> shapes.ReleaseDiff:
    record, manifest = plan.live.record, plan.release.stack.manifest
    try:
        # Another program's record may hold in the clear what ours masks.
        old = record.manifest if record and (record.note("digest") or not plan.release.stack.secret_values) else ""
        text = manifest_diff(old, manifest)
    except ReconcileError:
        text = manifest_diff("", manifest)
    services: list[shapes.ServiceChange] = [
        {
            "name": each.name,
            "action": "update" if each.live else "create",
            "fields": list(map(run.masked, each.changes)),
            "effect": each.effect,
        }
        for each in plan.writes
    ]
    diff: shapes.ReleaseDiff = {"release": plan.name, "action": plan.action, "diff": text, "services": services}
    return diff | {"adopts": True} if plan.claim.kind == "adoption" else diff
