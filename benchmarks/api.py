"""Times every read route of a real server at 10 and at 1,000 applications: python -m benchmarks.api"""

import http.client
import os
import statistics
import tempfile
import threading
import time
from datetime import timedelta

import django
from django.core.management import call_command
from django.utils import timezone

from cdproject.flags import read_flags
from cdproject.server import Server

SIZES = (10, 1000)
REPEATS = 30
TOKEN = "benchmark"


def grow_to(size: int) -> None:
    """Applications as a pass leaves them, each with three services and a finished sync."""
    from reconcile.models import Application, Detail, Operation, Repository, Swarm

    now, commit = timezone.now(), "9f3c1ab" * 5 + "00000"
    swarm = Swarm.objects.get_or_create(name="")[0]
    repository = Repository.objects.get_or_create(name="infra", url="https://example.com/infra.git")[0]
    health = {"state": "healthy", "services": {"healthy": 3, "total": 3}}
    last_sync = {"revision": commit, "startedAt": now.isoformat(), "finishedAt": now.isoformat(), "succeeded": True}
    summary = {"install": 0, "upgrade": 0, "unchanged": 1}
    sync = {"state": "synced", "revision": commit, "summary": summary, "lastSync": last_sync}
    for name in (f"app{number}" for number in range(Application.objects.count(), size)):
        source = {"repoURL": repository.url, "revision": "main", "compose": {"files": [f"{name}/stack.yml"]}}
        policy = {"automated": True, "interval": "3m0s", "timeout": "5m0s", "historyMax": 10}
        spec = {"name": name, "source": source, "destination": {"swarm": ""}, "syncPolicy": policy}
        application = Application.objects.create(
            name=name,
            spec=spec,
            public_spec=spec,
            swarm=swarm,
            repository=repository,
            interval=timedelta(minutes=3),
            status={"sync": sync, "health": health, "drift": {"state": "none", "services": 0}},
            observed_at=now,
        )
        services = [{"name": f"{name}_{key}", "running": 1, "desired": 1} for key in ("web", "api", "db")]
        Detail.objects.create(
            application=application, releases=[{"name": name, "health": health, "services": services}]
        )
        Operation.objects.create(application=application, kind="sync", state="succeeded", finished_at=now)


def median_milliseconds(address: str, path: str) -> float:
    connection = http.client.HTTPConnection(address)
    times = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        connection.request("GET", path, headers={"Authorization": f"Bearer {TOKEN}"})
        reply = connection.getresponse()
        reply.read()
        times.append(time.perf_counter() - started)
        assert reply.status == 200, path
    connection.close()
    return statistics.median(times) * 1000


def measure() -> dict[str, list[float]]:
    from api.handler import Handler
    from api.routes import GUARDED, PUBLIC

    reads = [pattern.removeprefix("GET ") for pattern in (*GUARDED, *PUBLIC) if pattern.startswith("GET ")]
    paths = [path for path in reads if not path.endswith(("/events", "/logs"))]
    results: dict[str, list[float]] = {path: [] for path in paths}
    server = Server(Handler(), read_flags(os.environ))
    threading.Thread(target=server.serve_until_stopped).start()
    try:
        for size in SIZES:
            grow_to(size)
            for path in paths:
                results[path].append(median_milliseconds(server.address, path.format(app="app0", id=1)))
    finally:
        server.stop()
    return results


def main() -> None:
    with tempfile.TemporaryDirectory() as data:
        for name in [name for name in os.environ if name.startswith("SWARMCLI_CD_")]:
            del os.environ[name]
        os.environ.update(SWARMCLI_CD_DATA=data, SWARMCLI_CD_LISTEN="127.0.0.1:0", SWARMCLI_CD_ADMIN_TOKEN=TOKEN)
        os.environ["DJANGO_SETTINGS_MODULE"] = "cdproject.settings"
        django.setup()
        call_command("migrate", verbosity=0)
        results = measure()
    print(f"{'median ms, by applications':46}{SIZES[0]:8}{SIZES[1]:8}   ratio")
    for path, (small, large) in results.items():
        print(f"{path:46}{small:8.1f}{large:8.1f}{large / small:8.1f}")


if __name__ == "__main__":
    main()
