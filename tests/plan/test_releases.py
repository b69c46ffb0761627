"""What a release's record and its services add up to."""

from dataclasses import replace

from reconcile.observed import Update
from reconcile.records import Owner, Progress
from tests.support.manifests import service, stack
from tests.support.plans import ago, declared, live_service, plan, record, release, snapshot, task

OLD, NEW = (release(stack(web=service(user=user))) for user in "12")


def running(rendered, **changes):
    return live_service(rendered.stack.services[0].spec, task(), **changes)


def progress(rendered, state, **keys):
    return {"web": Progress(rendered.spec_digests["web"], state, **keys)}


def test_a_write_that_another_update_overtook_is_still_owed():
    pending = record(NEW, 2, status="pending-install", progress=progress(NEW, "writing", before=10))
    overtaken = running(OLD, version=11, update=Update("updating", "", ago(1)))
    made = plan([NEW], snapshot(overtaken, pending))
    assert (made.has_work, made.frontier.applied) == (False, False)
    assert made.releases[0].settled_labels(awaited=False) is None

    ended = replace(overtaken, update=Update("completed", "", ago(1)))
    assert [each.changes for each in plan([NEW], snapshot(ended, pending)).releases[0].writes] == [["user"]]


def test_a_rotated_credential_leaves_a_hand_edit_that_is_not_compared():
    deployed = record(OLD, progress=progress(OLD, "converged", auth="old"))
    (write,) = plan([OLD], snapshot(running(NEW), deployed), credentials={"tiny:1": "new"}).releases[0].writes
    assert (write.changes, write.effect) == (["registryAuth"], "none")
    assert write.outgoing()["TaskTemplate"]["ContainerSpec"]["User"] == "2"


def test_a_rotated_credential_does_not_make_a_hand_edited_image_ours():
    edited = running(release(stack(web=service(image=f"other@sha256:{'a' * 64}"))))
    deployed = record(OLD, progress=progress(OLD, "converged", auth="old", image=f"sha256:{'b' * 64}"))
    (web,) = plan([OLD], snapshot(edited, deployed), credentials={"tiny:1": "new"}).releases[0].writes
    assert web.write.image == f"sha256:{'b' * 64}"


def test_a_rename_is_a_new_revision_that_leaves_a_hand_edit_alone():
    deployed = record(OLD, owner=Owner("main", "former"), progress=progress(OLD, "converged"))
    (renamed,) = plan([OLD], snapshot(running(NEW), deployed)).releases
    assert (renamed.action, renamed.new_revision, renamed.writes) == ("upgrade", True, ())


def test_no_correction_is_made_while_our_update_is_in_progress():
    deployed = record(NEW, progress=progress(NEW, "writing", before=1))
    for age, deferred in ((10, True), (400, False)):
        live = running(OLD, version=5, update=Update("updating", "", ago(age)))
        (web,) = plan([NEW], snapshot(live, deployed), declared(driftDetection="live")).services
        assert (web.deferred, web.write is None) == (deferred, deferred)


def test_a_stamp_must_name_the_release_that_it_is_on():
    honest = record(OLD)
    copied = replace(honest, labels=honest.labels | {"com.swarmcli.owner": Owner("main", "shop").stamp("other")})
    assert plan([OLD], snapshot(honest)).refusals == []
    assert "set adopt: true" in plan([OLD], snapshot(copied)).refusals[0]


def test_a_random_chart_whose_record_cannot_stand_in_is_held_or_waits_for_a_person():
    first, again = (replace(each, reproducible=False, inputs="same") for each in (OLD, NEW))
    masked = replace(first, stack=replace(first.stack, secret_values=frozenset({"x"})))
    held = plan([again], snapshot(running(OLD), record(masked, progress=progress(OLD, "converged"))))
    assert (held.releases[0].action, held.has_work) == ("unchanged", False)
    for unusable in (record(masked, status="failed"), record(masked, owner=Owner("main", "before")), record(OLD)):
        assert "renders differently" in plan([again], snapshot(running(OLD), unusable)).needs_a_person
    assert plan([replace(again, inputs="new")], snapshot(running(OLD), record(masked))).needs_a_person == ""
