"""Reading a service's logs on behalf of the web process, which holds no socket."""

from contextlib import suppress
from functools import partial
from typing import Any

from django.utils import timezone

from reconcile.appset.types import Source
from reconcile.errors import ReconcileError
from reconcile.models import Application
from reconcile.passes.runtime import runtime
from reconcile.passes.work import OLDEST_SNAPSHOT
from reconcile.records import Owner
from reconcile.redaction import redact
from reconcile.sources.mirrors import Remote
from reconcile.swarm.logs import read_lines


class LogsError(ReconcileError):
    pass


def read_logs(application: str, service: str, tail: int | None, since: str | None) -> dict[str, Any]:
    """The lines, and the `since` from which to go on."""
    shared, began = runtime(), timezone.now()
    try:
        swarm = Application.objects.filter(name=application).values_list("swarm", flat=True).first() or ""
        cluster, owner = shared.cluster(swarm), Owner(shared.options.controller_id, application)
        for not_before in (began - OLDEST_SNAPSHOT, began):
            _, snapshot = cluster.snapshot(not_before)
            stacks = map(snapshot.stack, snapshot.releases_of(owner))
            if stack := next((each for each in stacks if service in each.services), None):
                break
        else:
            raise LogsError(f"{application} runs no service named {service}")
        secrets = _secret_values(application, snapshot.key)
        if secrets is None and stack.records[-1].note("sensitive"):
            raise LogsError(f"the logs may quote secret material, which cannot be masked until {application} renders")
        cursor = since or cluster.engine.now().isoformat()
        lines = read_lines(cluster.engine, stack.services[service], tail, since)
    except ReconcileError as error:
        return {"lines": [], "cursor": since or "", "error": str(error)}
    masked = [line | {"message": redact(line["message"], secrets or ())} for line in lines]
    return {"lines": masked, "cursor": lines[-1]["timestamp"] if lines else cursor, "error": None}


def _secret_values(application: str, key: bytes) -> frozenset[str] | None:
    """Another worker may have made every pass so far."""
    shared = runtime()
    if shared.renders.secret_values(application) is None:
        for spec, commit in (
            Application.objects.filter(name=application).exclude(commit="").values_list("spec", "commit")
        ):
            source = Source.model_validate(spec["source"])
            remote = Remote(source.repo_url, source.credentials)
            with suppress(ReconcileError):
                shared.catch_up.require(application, remote, source.revision, commit)
                shared.renders.get(application, source, commit, partial(shared.mirrors.files, remote, commit), key)
    return shared.renders.secret_values(application)
