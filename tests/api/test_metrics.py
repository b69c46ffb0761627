import re
from datetime import timedelta
from pathlib import Path

import pytest
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from reconcile.models import AppSet, Operation, Swarm, Worker
from reconcile.status import unobserved
from tests.support.web import observed

ROOT = Path(__file__).parents[2]


@pytest.fixture
def samples(api):
    now = timezone.now()
    edge = observed("edge", project='a "b"\n', passes=7, pass_failures=2, pass_seconds=1.5, queue_seconds=0.25)
    edge.status["drift"] = {"state": "detected", "services": 1}
    edge.save()
    observed("new", status=unobserved() | {"error": "no"}, observed_at=None, due_at=now - timedelta(seconds=90))
    for kind, state, seconds in [("sync", "succeeded", 5), ("sync", "failed", 12), ("refresh", "succeeded", 1)]:
        times = {"started_at": now - timedelta(seconds=seconds), "finished_at": now}
        Operation.objects.create(application=edge, kind=kind, state=state, **times)
    Operation.objects.create(application=edge, kind="sync", state="applying", started_at=now)
    AppSet.objects.create(name=AppSet.NAME, error="bad", loaded_at=now)
    Swarm.objects.create(name="far", error="unreachable", orphaned=["old"])
    Worker.objects.bulk_create(Worker(name=name, seen_at=now) for name in "ab")
    reply = api.get("/metrics", headers={"Accept": "application/openmetrics-text;version=1.0.0,text/plain;q=0.5"})
    return {
        (sample.name.removeprefix("swarmcli_cd_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(reply.text)
        for sample in family.samples
    }


def test_metrics_tell_what_the_database_holds(samples):
    expected = {
        ("application_info", "edge", "healthy", 'a "b"\n', "", "synced"): 1,
        ("application_info", "new", "unknown", "", "", "unknown"): 1,
        ("application_failing", "edge"): 0,
        ("application_failing", "new"): 1,
        ("application_services_healthy", "edge"): 1,
        ("application_services_drifted", "edge"): 1,
        ("application_passes_total", "edge"): 7,
        ("application_pass_failures_total", "edge"): 2,
        ("application_pass_seconds_total", "edge"): 1.5,
        ("application_queue_seconds_total", "edge"): 0.25,
        ("application_last_sync_succeeded", "edge"): 0,
        ("application_last_sync_duration_seconds", "edge"): 12,
        ("workers",): 2,
        ("app_set_stale",): 1,
        ("orphaned_applications",): 1,
        ("swarm_up", ""): 1,
        ("swarm_up", "far"): 0,
    }
    assert {key: samples.get(key) for key in expected} == expected
    assert samples["queue_delay_seconds",] >= 90
    assert ("application_observed_timestamp_seconds", "new") not in samples


def test_the_example_alerts_use_real_metrics_and_the_manual_lists_them_all(samples):
    names = {name for name, *_ in samples}
    assert set(re.findall(r"swarmcli_cd_(\w+)", (ROOT / "examples/alerts.yml").read_text())) < names
    manual = (ROOT / "docs/monitoring.md").read_text()
    assert [name for name in names if f"`{name}`" not in manual] == []
