"""Prometheus metrics. All come from the database, so every web process tells the same of all the workers."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from types import SimpleNamespace
from typing import Any

from django.db.models import Max
from django.http import HttpResponse
from django.utils import timezone
from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector
from rest_framework.request import Request

from accounts.guard import visible
from api.controller import controller_status
from api.resource import Resource
from reconcile.models import Application, Operation
from seams.authz import Subject

PREFIX = "swarmcli_cd_"
COLUMNS = ("name", "project", "swarm_id", "status", "observed_at", "due_at")
COUNTERS = {
    "passes": "Passes that have run.",
    "pass_failures": "Passes that ended in an error.",
    "pass_seconds": "Time spent in passes.",
    "queue_seconds": "Time that due passes spent waiting for a worker.",
}


@dataclass(frozen=True)
class Gauge:
    name: str
    help: str
    value: Callable[[Any], float | None]
    """None leaves the series out."""


APPLICATION_GAUGES = (
    Gauge("failing", "Whether the last pass ended in an error.", lambda row: bool(row.status.get("error"))),
    Gauge("suspended", "Whether it is suspended.", lambda row: row.status.get("suspended", False)),
    Gauge("services", "Services that it declares.", lambda row: row.status["health"]["services"]["total"]),
    Gauge("services_healthy", "Those that are healthy.", lambda row: row.status["health"]["services"]["healthy"]),
    Gauge("services_drifted", "Those changed by hand.", lambda row: row.status.get("drift", {}).get("services")),
    Gauge("observed_timestamp_seconds", "When it was last observed.", lambda row: _epoch(row.observed_at)),
)
LAST_SYNC_GAUGES = (
    Gauge("succeeded", "Whether the last sync succeeded.", lambda row: row.state == Operation.State.SUCCEEDED),
    Gauge("timestamp_seconds", "When the last sync ended.", lambda row: _epoch(row.finished_at)),
    Gauge(
        "duration_seconds",
        "How long the last sync took, its rollout included.",
        lambda row: (row.finished_at - (row.started_at or row.finished_at)).total_seconds(),
    ),
)
CONTROLLER_GAUGES = (
    Gauge("workers", "Worker processes with a recent heartbeat.", lambda status: status["workers"]["alive"]),
    Gauge("app_set_failing", "Whether the app set last failed to load.", lambda status: "error" in status["appSet"]),
    Gauge("app_set_stale", "Whether an older app set runs in its place.", lambda status: status["appSet"]["stale"]),
    Gauge(
        "orphaned_applications",
        "Applications that have left the app set and still run.",
        lambda status: len(status["appSet"].get("orphaned", ())),
    ),
)


class Metrics(Resource):
    """Metrics in Prometheus' text format."""

    media_type = "text/plain"

    def get(self, request: Request) -> HttpResponse:
        text = generate_latest(Observations(self.subject))
        return HttpResponse(text, content_type="text/plain; version=0.0.4; charset=utf-8")


class Observations(Collector):
    def __init__(self, subject: Subject) -> None:
        self._subject = subject

    def collect(self) -> Iterable[Metric]:
        everything = [
            SimpleNamespace(**row) for row in Application.objects.order_by("name").values(*COLUMNS, *COUNTERS)
        ]
        readable = visible(self._subject, {row.name: row.project for row in everything})
        rows = {row.name: row for row in everything if row.name in readable}
        yield from _controller_metrics(self._subject, rows)
        yield from _application_metrics(rows)
        yield from _gauges("application_last_sync_", LAST_SYNC_GAUGES, _last_syncs(readable))


def _controller_metrics(subject: Subject, rows: Mapping[str, Any]) -> Iterator[Metric]:
    status = controller_status(subject)
    for gauge in CONTROLLER_GAUGES:
        yield GaugeMetricFamily(PREFIX + gauge.name, gauge.help, gauge.value(status))
    now = timezone.now()
    delay = now - min([now, *(row.due_at for row in rows.values())])
    yield GaugeMetricFamily(PREFIX + "queue_delay_seconds", "The longest wait of a due pass.", delay.total_seconds())
    reachable = GaugeMetricFamily(PREFIX + "swarm_up", "Whether the swarm could last be read.", labels=["swarm"])
    for swarm in status.get("swarms", ()):
        reachable.add_metric([swarm["name"]], "error" not in swarm)
    yield reachable


def _application_metrics(rows: Mapping[str, Any]) -> Iterator[Metric]:
    labels = ["application", "project", "swarm", "sync", "health"]
    info = GaugeMetricFamily(PREFIX + "application_info", "Its sync and health states, as labels.", labels=labels)
    for name, row in rows.items():
        info.add_metric(
            [name, row.project, row.swarm_id, row.status["sync"]["state"], row.status["health"]["state"]], 1
        )
    yield info
    yield from _gauges("application_", APPLICATION_GAUGES, rows)
    for column, description in COUNTERS.items():
        counter = CounterMetricFamily(f"{PREFIX}application_{column}", description, labels=["application"])
        for name, row in rows.items():
            counter.add_metric([name], getattr(row, column))
        yield counter


def _gauges(prefix: str, gauges: Iterable[Gauge], rows: Mapping[str, Any]) -> Iterator[Metric]:
    for gauge in gauges:
        family = GaugeMetricFamily(PREFIX + prefix + gauge.name, gauge.help, labels=["application"])
        for name, row in rows.items():
            if (value := gauge.value(row)) is not None:
                family.add_metric([name], value)
        yield family


def _last_syncs(applications: set[str]) -> dict[str, Any]:
    deploys = (Operation.Kind.SYNC, Operation.Kind.ROLLBACK)
    finished = Operation.objects.filter(kind__in=deploys, finished_at__isnull=False)
    newest = finished.values("application").annotate(newest=Max("id")).values("newest")
    columns = ("application", "state", "started_at", "finished_at")
    rows = Operation.objects.filter(id__in=newest).order_by("application").values_list(*columns, named=True)
    return {row.application: row for row in rows if row.application in applications}


def _epoch(moment: datetime | None) -> float | None:
    return moment.timestamp() if moment else None
