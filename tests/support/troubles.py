"""An application with every kind of trouble at once, so that each part of each page has something to show."""

from django.utils import timezone

from reconcile.models import Detail, Operation
from tests.support.web import COMMIT, happened, observed

WHEN = "2026-07-22T09:41:10Z"


def troubled(name, text, **fields):
    """`text` stands wherever a repository, a container or the Engine chooses the words."""
    task = {"id": "q1w2e3", "slot": 1, "node": f"node {text}", "state": "failed", "message": f"task {text}"}
    service = {"name": f"{name}_web", "mode": "replicated", "running": 1, "desired": 3, "health": "degraded"}
    service |= {"message": f"service {text}", "image": f"image {text}"}
    service["tasks"] = [task, {"id": "r4t5y6", "slot": 2, "node": "node1", "state": "running"}]
    health = {"state": "degraded", "message": f"health {text}", "services": {"healthy": 0, "total": 1}}
    field = {"field": f"labels[{text}]", "desired": f"desired {text}", "live": f"live {text}"}
    drift = {"state": "detected", "services": [{"name": service["name"], "reason": "modified", "fields": [field]}]}
    release = {"name": name, "chart": f"chart {text}", "version": "1.2.0", "revision": 2, "action": "upgrade"}
    release |= {"sync": "out-of-sync", "health": health, "services": [service], "drift": drift}
    sync = {"state": "out-of-sync", "revision": COMMIT, "summary": {"install": 0, "upgrade": 1, "unchanged": 0}}
    sync["lastSync"] = {"revision": COMMIT, "startedAt": WHEN, "finishedAt": WHEN, "succeeded": True}
    status = {"sync": sync, "health": health, "error": f"error {text}", "warnings": [f"warning {text}"]}
    application = observed(name, [release], status=status | {"suspended": True}, **fields)

    change = {"name": service["name"], "action": "update", "fields": ["image", field["field"]], "effect": "restart"}
    lines = [" services:", "   web:", *[f"     key{n}: same" for n in range(9)], "-    a: b", f"+    a: {text!r}"]
    changed = {"release": name, "action": "upgrade", "diff": "\n".join(lines) + "\n", "services": [change]}
    volume = {"kind": "volume", "name": f"{name}_data", "release": name, "state": "orphaned", "delete": True}
    stray = {"kind": "config", "name": f"config {text}", "release": name, "state": "unmanaged", "delete": False}
    diff = {"planned": True, "revision": COMMIT, "releases": [changed], "leftovers": [volume, stray]}
    deploy = {"chart": release["chart"], "version": "1.2.0", "created": WHEN, "owner": "", "commit": COMMIT}
    deploy |= {"author": f"author {text}", "subject": f"subject {text}", "actor": "admin"}
    revisions = [deploy | {"revision": 2, "status": "failed"}, deploy | {"revision": 1, "status": "superseded"}]
    Detail.objects.filter(application=application).update(diff=diff, history=[{"name": name, "revisions": revisions}])

    progress = {"release": name, "name": service["name"], "state": "progressing", "running": 1, "desired": 3}
    operations = application.operations
    operations.create(kind="restart", state=Operation.State.FAILED, error=f"restart {text}", finished_at=timezone.now())
    operations.create(kind="sync", state="rolling-out", revision=COMMIT, progress=[progress | {"message": text}])
    happened(name, "health-degraded", message=f"event {text}", actor="admin", project=application.project)
    return application
