from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconcile import yamlfile
from reconcile.plan import engine_version, fields
from reconcile.plan.diff import manifest_diff
from reconcile.plan.drift import release_drift
from tests.support.manifests import idle, service, stack
from tests.support.plans import declared, live_service, plan, record, release, snapshot
from tests.support.stacks import STACK_FILES, container, load, one_service

EVERY_KEY = [each.spec for each in load(STACK_FILES / "every-key").services]


def leaves(value, path=()):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, key))
    else:
        yield path, value


def changed(spec, path, value):
    spec = parent = deepcopy(spec)
    for step in path[:-1]:
        parent = parent[step]
    parent[path[-1]] = value + "x" if isinstance(value, str) else (not value) if isinstance(value, bool) else value + 1
    return spec


def test_the_table_sees_a_change_to_anything_that_the_converter_emits():
    unseen = {
        path
        for spec in EVERY_KEY
        for path, value in leaves(spec)
        if not fields.differences(spec, changed(spec, path, value))
    }
    assert {path for path in unseen if path != ("Name",) and path[-1] not in ("Consistency", "ForceUpdate")} == set()


@given(st.sampled_from(EVERY_KEY), st.sampled_from(EVERY_KEY), st.data())
def test_ignoring_fields_removes_exactly_their_differences(wanted, live, data):
    live = live | {"Mode": wanted["Mode"]}
    before = deepcopy(wanted)
    names = [each.name for each in fields.differences(wanted, live)]
    ignored = data.draw(st.sets(st.sampled_from(names))) if names else set()
    remaining = [each.name for each in fields.differences(fields.keep_live(wanted, live, ignored), live)]
    assert (remaining, wanted) == ([name for name in names if name not in ignored], before)


def test_order_defaults_and_unknown_fields_are_no_difference_and_stay_as_they_are_live():
    def text(**keys):
        return stack(web=service(environment={"A": "1", "B": "2"}, ports=["81:81", "82:82"], **keys))

    old = release(text())
    live = deepcopy(old.stack.services[0].spec)
    template = live["TaskTemplate"]
    template["ContainerSpec"] |= {"Env": ["B=2", "A=1"], "Isolation": "default", "FromTheFuture": 1}
    template |= {"Resources": {"Limits": {}}, "ForceUpdate": 3}
    live["EndpointSpec"] = {"Mode": "vip", "Ports": live["EndpointSpec"]["Ports"][::-1]}
    assert fields.differences(old.stack.services[0].spec, live) == ()

    (write,) = (
        plan([release(text(deploy={"labels": {"a": "1"}}))], snapshot(live_service(live), record(old)))
        .releases[0]
        .writes
    )
    sent = write.outgoing()
    assert (write.effect, sent["TaskTemplate"], sent["EndpointSpec"]) == ("none", template, live["EndpointSpec"])


def test_an_address_in_another_spelling_is_no_difference():
    def spec(address):
        return load(one_service(f"dns: ['{address}']")).services[0].spec

    assert fields.differences(spec("2001:DB8:0:0:0:0:0:53"), spec("2001:db8::53")) == ()
    assert [each.name for each in fields.differences(spec("2001:db8::53"), spec("2001:db8::54"))] == ["dns.nameservers"]


def test_swap_settings_that_a_person_added_are_drift_and_can_be_kept():
    wanted = load(one_service("deploy: {resources: {limits: {memory: 64M}}}")).services[0].spec
    live = deepcopy(wanted)
    live["TaskTemplate"]["Resources"] |= {"SwapBytes": 0, "MemorySwappiness": 0}
    names = [each.name for each in fields.differences(wanted, live)]
    assert names == ["resources.swapBytes", "resources.memorySwappiness"]
    assert fields.keep_live(wanted, live, ["resources"]) == live


def test_an_older_engine_loses_start_interval_with_a_warning_and_refuses_a_subpath():
    mount = "{type: volume, source: data, target: /data, volume: {subpath: a}}"
    rendered = load(
        one_service(f"healthcheck: {{retries: 2, start_interval: 1s}}, volumes: [{mount}]", "volumes: {data: }")
    )
    fitted = engine_version.fit(rendered, (1, 43))
    assert container(fitted)["Healthcheck"] == {"Retries": 2}
    assert fitted.warnings == ("app_web: healthcheck.start_interval is ignored, since it needs Docker Engine 25",)
    assert container(engine_version.fit(rendered, (1, 44)))["Healthcheck"] == {"Retries": 2, "StartInterval": 10**9}
    assert [len(engine_version.refusals(rendered, version)) for version in ((1, 44), (1, 45))] == [1, 0]


def test_a_job_counts_with_its_own_fields_and_any_write_reruns_it():
    old, new = (release(stack(batch=service(deploy={"mode": "replicated-job", "replicas": count}))) for count in (1, 2))
    (write,) = plan([new], snapshot(live_service(old.stack.services[0].spec), record(old))).releases[0].writes
    assert (write.changes, write.effect) == (["maxConcurrent", "totalCompletions"], "rerun")


def test_drift_lists_twenty_fields_and_counts_the_rest():
    rendered = release(stack(web=idle(environment={f"V{number}": "secret" for number in range(25)})))
    bare = release(stack(web=idle())).stack.services[0].spec
    made = plan([rendered], snapshot(live_service(bare), record(rendered)), declared(driftDetection="live"))
    (entry,) = release_drift(made.releases[0], made.situation, [], [])["services"]
    assert (len(entry["fields"]), entry["truncated"]) == (20, 5)
    assert entry["fields"][0] == {"field": "env[V0]", "desired": "set", "live": "absent"}


@pytest.mark.parametrize(
    ("name", "known"), [("env[A]", True), ("resources.limits", True), ("image[a]", False), ("replica", False)]
)
def test_field_names_are_checked(name, known):
    assert fields.is_field(name) == known


MANIFESTS = st.dictionaries(
    st.sampled_from("abc"), st.fixed_dictionaries({}, optional={"user": st.text("xy\n"), "tty": st.booleans()})
)


@given(MANIFESTS, MANIFESTS)
def test_a_diff_holds_both_manifests_whole(old, new):
    old, new = (
        yamlfile.dump({"services": {key: each | {"z": 1} for key, each in side.items()}}) for side in (old, new)
    )
    lines = manifest_diff(old, new).splitlines(keepends=True)
    assert "".join(line[1:] for line in lines if line[0] != "+") == old.removesuffix("...\n")
    assert "".join(line[1:] for line in lines if line[0] != "-") == new.removesuffix("...\n")
