"""The order of writes, over random dependency graphs."""

from hypothesis import given
from hypothesis import strategies as st

from reconcile.records import Progress
from tests.support.manifests import service, stack
from tests.support.plans import declared, live_service, plan, record, release, snapshot, task

KEYS = "abcde"


@st.composite
def applications(draw):
    """Releases, each with a wave and with services that await earlier ones or roll out in sequence."""
    releases = []
    for number in range(draw(st.integers(1, 3))):
        services = {}
        for key in draw(st.permutations(KEYS))[: draw(st.integers(1, 4))]:
            awaited = draw(st.sets(st.sampled_from(sorted(services)))) if services else ()
            labels = {"com.swarmcli.rollout": "sequential"} if draw(st.booleans()) else {}
            depends_on = {each: {"condition": "service_healthy"} for each in awaited}
            services[key] = service(depends_on=depends_on, deploy={"labels": labels})
        releases.append(release(stack(**services), f"r{number}", wave=draw(st.integers(0, 1))))
    return releases


@given(applications(), st.booleans(), st.data())
def test_nothing_is_written_before_what_it_waits_for_has_converged(releases, wait, data):
    application = declared(syncPolicy={"wait": wait})
    records, written, up = {}, {}, set()
    while True:
        live = [
            live_service(spec, *([task()] if name in up else [task("pending", age=1)]))
            for name, spec in written.items()
        ]
        recorded = [
            record(each, status="pending-install", progress=records[each.name])
            for each in releases
            if each.name in records
        ]
        frontier = plan(releases, snapshot(*live, *recorded), application).frontier
        if frontier.applied:
            break
        for batch in frontier.batches:
            ours = batch.release.release
            before = releases[: releases.index(ours)]
            earlier = [
                each
                for each in releases
                if each.wave < ours.wave or (wait and each.wave == ours.wave and each in before)
            ]
            assert {each.name for other in earlier for each in other.stack.services} <= up
            for write in batch.services:
                assert {f"{ours.name}_{key}" for key in write.subject.service.awaits} <= up
                if "com.swarmcli.rollout" in write.wanted["Labels"]:
                    assert {name for name in written if name.startswith(ours.name)} <= up
                written[write.name] = write.wanted
            entries = batch.release.progress(batch.services)
            records[ours.name] = {key: Progress(entry.spec, entry.state) for key, entry in entries.items()}
        if not frontier.batches:
            up.add(data.draw(st.sampled_from(sorted(written.keys() - up))))
    assert written.keys() == {each.name for rendered in releases for each in rendered.stack.services}
