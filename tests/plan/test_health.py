from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconcile.observed import Update
from reconcile.plan.health import service_health, worst
from reconcile.plan.placement import admits
from tests.support.manifests import service, stack
from tests.support.plans import NOW, ago, live_service, node, release, task

NODES = {
    each.id: each for each in (node("n1"), node("n2"), node("down", "down"), node("drained", availability="drain"))
}
TIMEOUT = timedelta(minutes=5)
ONCE, JOB = {"restart_policy": {"condition": "none"}}, {"mode": "replicated-job"}
CRASH = "task: non-zero exit (1)"


def spec(deploy):
    return release(stack(web=service(deploy=deploy))).stack.services[0].spec


def health(deploy, tasks, update="", now=NOW, **options):
    live = live_service(spec(deploy), *tasks, update=Update(update, "as Swarm puts it", ago(100) if update else None))
    return service_health(live, NODES, now, TIMEOUT, **options)


def crashes(*ages, **keys):
    return [task("failed", age=age, error=CRASH, **keys) for age in ages]


@pytest.mark.parametrize(
    ("deploy", "tasks", "update", "state", "message"),
    [
        ({}, [task()], "", "healthy", ""),
        ({"replicas": 0}, [], "", "healthy", ""),
        ({}, [task(age=2)], "", "progressing", "stay up"),
        ({"update_config": {"monitor": "1m"}}, [task(age=30)], "completed", "progressing", "stay up"),
        ({}, [task(current=False)], "", "progressing", "updating"),
        ({}, [task()], "updating", "progressing", "updating"),
        ({}, [task()], "rollback_started", "progressing", "rolling back"),
        (
            {"replicas": 2},
            [task(), task("pending", slot=2, age=9, error="no suitable node")],
            "",
            "progressing",
            "1/2 tasks running: no suitable node",
        ),
        ({}, [task("pending", age=301, error="no suitable node")], "", "degraded", "after 5m0s: no suitable node"),
        ({}, [task(age=900, current=False), task("pending", age=9)], "updating", "progressing", "0/1"),
        ({}, [task(node="down", age=9)], "", "progressing", "0/1"),
        ({}, [*crashes(40), task(age=30)], "", "healthy", ""),
        ({}, [*crashes(50, 40), task(age=30)], "", "degraded", CRASH),
        ({}, [*crashes(500, 400), task(age=300)], "", "healthy", ""),
        ({}, [*crashes(50, 40, current=False), task(age=30)], "", "healthy", ""),
        ({}, [task("complete", age=50), task("complete", age=40), task(age=30)], "", "degraded", "exited with code 0"),
        ({}, [*crashes(40, current=False), task(age=30)], "rollback_completed", "degraded", f"rolled back: {CRASH}"),
        ({}, [task()], "paused", "degraded", "as Swarm puts it"),
        ({}, [task()], "rollback_paused", "degraded", "paused the rollback"),
        (ONCE, [task("complete")], "", "healthy", ""),
        (ONCE, [task("complete", node="drained")], "paused", "healthy", ""),
        (ONCE, crashes(900), "", "degraded", "no retry left"),
        (JOB, [task(desired="complete", age=30)], "", "progressing", "0/1 tasks completed"),
        (JOB, [*crashes(50, 40), task("complete", age=30)], "", "healthy", ""),
        (JOB, [task("complete", age=20, current=False)], "", "degraded", "0/1 tasks completed"),
        ({"mode": "global"}, [task(slot="n1"), task(slot="n2", node="n2")], "", "healthy", ""),
        ({"mode": "global"}, [task(slot="n1", age=9)], "", "progressing", "1/2"),
        ({"mode": "global", "placement": {"constraints": ["node.hostname!=n2"]}}, [task(slot="n1")], "", "healthy", ""),
        ({"mode": "global-job"}, [task("complete", slot="down", node="down")], "", "healthy", ""),
    ],
)
def test_the_first_rule_that_matches_decides(deploy, tasks, update, state, message):
    verdict = health(deploy, tasks, update)
    assert verdict.state == state
    assert message in verdict.message


def test_a_rollback_that_ended_on_what_git_asks_for_is_history():
    assert health({}, [task()], "rollback_completed", rollback_is_history=True).state == "healthy"


def test_old_tasks_are_no_proof_just_after_a_write():
    live = live_service(spec({}), task(), previous=spec({}), updated_at=ago(0.1))
    assert service_health(live, NODES, NOW, TIMEOUT).state == "progressing"


def test_an_absent_service_is_missing_and_a_release_takes_its_worst():
    assert service_health(None, NODES, NOW, TIMEOUT).state == "missing"
    assert worst(["healthy", "progressing", "missing", "unknown"]) == "missing"


STATES = st.sampled_from(["running", "pending", "failed", "complete"])
TASKS = st.lists(
    st.builds(task, STATES, age=st.integers(0, 400), slot=st.integers(1, 2), current=st.booleans()), max_size=6
)


@given(st.sampled_from([{"replicas": 2}, ONCE, JOB]), TASKS, st.integers(1, 600))
def test_a_verdict_says_when_time_alone_would_change_it(deploy, tasks, seconds):
    now, later = health(deploy, tasks), NOW + timedelta(seconds=seconds)
    assert now.state != "healthy" or now.running + now.completed >= now.target
    if now.changes_at is None or later < now.changes_at:
        assert health(deploy, tasks, now=later).state == now.state


@pytest.mark.parametrize(
    ("constraint", "holds"),
    [
        ("node.role == WORKER", True),
        ("node.labels.Zone==a", True),
        ("node.labels.zone==a", False),
        ("node.labels.zone!=a", True),
        ("node.ip == 192.0.2.0/24", True),
        ("node.ip != 192.0.2.1", False),
        ("node.colour != red", False),
    ],
)
def test_constraints_match_as_in_swarm(constraint, holds):
    placed = {"TaskTemplate": {"Placement": {"Constraints": [constraint]}}}
    assert admits(placed, node(**{"node.labels.Zone": "A"})) == holds
