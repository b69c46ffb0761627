"""Turning a plan's next step into writes."""

from collections.abc import Collection

from django.utils import timezone

from reconcile.desired import Json
from reconcile.observed import CONTENT_LABEL, LiveObject, references
from reconcile.passes.context import Pass, Target
from reconcile.plan import contents, feasibility, images, ports
from reconcile.plan.application import Plan
from reconcile.plan.releases import ReleasePlan
from reconcile.plan.services import ServicePlan
from reconcile.plan.steps import Batch, is_awaited
from reconcile.records import FAILED, PENDING, STATUS_LABEL, Provenance, new_record, with_progress
from reconcile.swarm import controls
from reconcile.swarm.engine import RefusedError
from reconcile.swarm.registries import NO_CREDENTIAL
from reconcile.swarm.writer import Writer


def apply(run: Pass, plan: Plan, target: Target) -> None:
    """The record goes first, so that a crash leaves a stack that we can prove is ours."""
    # Those of later waves too, since one that is too large must stop the first write.
    records = {each.name: _record(run, each, target) for each in plan.releases if each.new_revision}
    if not run.snapshot.key_is_stored and _uses_key(run, plan, target):
        run.writer().create("config", controls.key_config(run.snapshot.key))
    if (inherited := run.suspensions) and run.owner not in run.snapshot.suspensions:
        # The handover would otherwise leave the suspension behind with the old name.
        run.writer().create("config", controls.suspension_config(run.owner, run.actor))
        for config_id in inherited:
            run.writer().delete("config", config_id, "that held the suspension")
    for batch in plan.frontier.batches:
        writer = run.writer(batch.release.release.stack.secret_values)
        _announce_writes(writer, batch, records.get(batch.release.name))
        _create_networks(run, writer, batch.release)
        _write_contents(run, writer, batch.release)
        for service in ports.givers_first(batch.services):
            writer.write_service(service.outgoing(), service.live, batch.release.name, _auth(run, service))
            if service.subject.is_controller:
                # This process may be stopped at any moment now. Its successor finishes the sync.
                run.announce("self-update-issued", f"{service.name} is being replaced", target.commit)
                run.publish_now()


def unsettled(plan: Plan) -> dict[str, dict[str, str]]:
    """The labels that each record needs, to catch up with its rollout."""
    labels = {
        each.name: each.settled_labels(awaited=is_awaited(each, plan.releases, wait=plan.waits))
        for each in plan.releases
    }
    return {name: changed for name, changed in labels.items() if changed}


def mark_failed(run: Pass, releases: Collection[str], unconverged: Collection[str]) -> None:
    """Close the records that an ended sync leaves pending, and those of releases that did not converge."""
    run.reread(releases, again=True)
    for stack in map(run.snapshot.stack, releases):
        record = stack.record if stack.owner == run.owner else None
        if record and record.status != FAILED and (record.status == PENDING or stack.name in unconverged):
            run.writer().relabel_record(record, {**record.labels, STATUS_LABEL: FAILED})
    run.reread_written(releases)


def _uses_key(run: Pass, plan: Plan, target: Target) -> bool:
    secrets = any(each.kind == "secret" and each.data for release in plan.rendered for each in release.stack.contents)
    return bool(secrets or plan.situation.credentials or run.render(target).key)


def _record(run: Pass, plan: ReleasePlan, target: Target) -> Json:
    with run.mirror_with(target.commit) as mirrors:
        commit = mirrors.describe(run.remote, target.commit)
    provenance = Provenance(
        commit=target.commit,
        source=target.source_settings,
        operation=target.intent.operation,
        actor=run.actor,
        author=commit.author,
        subject=commit.subject,
        replaces_unproven=not plan.is_proven,
    )
    earlier = (
        plan.live.record.payload.get("managedNetworks") or [] if plan.live.record and plan.release.requirements else []
    )
    managed = sorted({*earlier, *(spec["Name"] for spec in _required_networks(run, plan))})
    return new_record(plan.release, plan.revision, run.owner, provenance, managed, timezone.now())


def _announce_writes(writer: Writer, batch: Batch, new: Json | None) -> None:
    progress, record = batch.release.progress(batch.services), batch.release.live.record
    if new:
        writer.create("config", new | {"Labels": with_progress(new["Labels"], progress)})
    elif record:
        labels = with_progress(record.labels, progress)
        if record.status == FAILED and any(each.write and each.write.state == "writing" for each in batch.services):
            labels[STATUS_LABEL] = PENDING
        writer.relabel_record(record, labels)


def _required_networks(run: Pass, plan: ReleasePlan) -> list[Json]:
    used = {name for service in plan.release.stack.services for name in references(service.spec)}
    creatable = (each for each in plan.release.requirements if ("network", each.name) in used)
    return [
        each.create | {"Name": each.name}
        for each in creatable
        if each.create and not run.snapshot.find(("network", each.name))
    ]


def _create_networks(run: Pass, writer: Writer, plan: ReleasePlan) -> None:
    own = (each for each in plan.release.stack.networks if not each.external)
    missing = [
        each.spec | {"Name": each.name} for each in own if not run.snapshot.find(("network", each.name), plan.name)
    ]
    spec: Json
    for spec in missing + _required_networks(run, plan):
        network_id, now = writer.create("network", spec), run.cluster.engine.now()
        created = LiveObject("network", network_id, spec["Name"], 0, now, spec.get("Labels") or {}, spec)
        run.snapshot = run.snapshot.with_object(created)


def _write_contents(run: Pass, writer: Writer, plan: ReleasePlan) -> None:
    for write in contents.writes(plan.release.stack, run.snapshot):
        content, existing = write.content, write.existing
        if existing is None:
            writer.create(content.kind, content.spec | {"Name": content.name, "Labels": write.labels}, content.data)
            continue
        try:
            writer.relabel(existing, write.labels, content.data if CONTENT_LABEL in write.labels else b"")
        except RefusedError as error:
            if "only updates to Labels" not in str(error):
                raise
            raise RefusedError(error.status, feasibility.changed_content(content.kind, content.name)) from None


def _auth(run: Pass, service: ServicePlan) -> str | None:
    """An empty credential keeps the Engine from sending an old password to a new image's registry."""
    reference, recorded = images.image(service.subject.service.spec), service.subject.recorded
    if header := run.credentials.header(images.image(service.wanted)):
        return header
    # An adopted service keeps the password that it was deployed with, for as long as it keeps its image.
    same_image = service.live and (
        images.runs(service.live.spec, reference) or images.image(service.live.spec) == images.image(service.wanted)
    )
    return None if same_image and not (recorded and recorded.auth) else NO_CREDENTIAL
