"""The web, worker, beat and flower commands, on real PostgreSQL and Redis."""

import socket
import subprocess
import sys
from types import SimpleNamespace

import httpx
import pytest

from devtools.servers import PASSWORD
from tests.support.controller import COMMAND, ROOT, Controller, application
from tests.support.manifests import container, service, stack
from tests.support.scaled_out import ScaledOut
from tests.support.waiting import eventually

CELERY = (sys.executable, "-m", "celery", "-A", "cdproject")
WITHOUT_DOCKER = (
    sys.executable,
    "-c",
    "import sys; sys.modules.update(docker=None, git=None); from cdproject.cli.main import main; main()",
)


@pytest.fixture
def layout(tmp_path, swarm, name, database, broker):
    return ScaledOut(tmp_path / "layout", swarm.host, name, database, broker)


@pytest.mark.parametrize(
    ("role", "variables", "words"),
    [
        ("worker", {}, "worker needs SWARMCLI_CD_DATABASE_URL (postgresql://…) and SWARMCLI_CD_BROKER_URL"),
        ("flower", {"SWARMCLI_CD_BROKER_URL": "redis://127.0.0.1:0"}, "set SWARMCLI_CD_FLOWER_LOGIN"),
    ],
)
def test_a_role_names_what_it_lacks_and_does_not_start(tmp_path, role, variables, words):
    controller = Controller(tmp_path, f"unix://{tmp_path}/engine.sock", "default", environment=variables)
    controller.url = ""
    done = controller.cli(role, "--data", controller.data)
    assert done.returncode == 1
    assert words in done.stderr
    assert "Traceback" not in done.stderr


def test_the_roles_start_together_before_their_servers_and_outlast_them(
    layout, database, broker, swarm, repository, name
):
    first = repository.commit({"stack.yml": stack(web=service(command=["sh", "-c", "echo hello; sleep 999"]))})
    layout.declare(application(name, repository))
    with socket.create_server((broker.host, 0)) as free:
        health = "{}:{}".format(*free.getsockname())
    database.stop()
    broker.stop()
    layout.roles_command = WITHOUT_DOCKER
    with layout:
        worker, beat = layout.run("worker", "--health-listen", health, command=COMMAND), layout.run("beat")
        flower = layout.run("flower", "--flower-listen", "127.0.0.1:0", SWARMCLI_CD_FLOWER_LOGIN="ops:sesame")
        for each in (layout.web, worker, beat):
            each.said("waiting for the database")
        database.start()
        broker.start()
        worker.said("ready")
        layout.connect()
        eventually(lambda: layout.get("applications")["applications"])
        layout.settled(name, revision=first)
        assert database.query("SELECT app FROM django_migrations GROUP BY app, name HAVING count(*) > 1") == []
        assert layout.cli("healthcheck", "--server", f"http://{health}").returncode == 0
        flower_shows_tasks_to_its_login_alone(f"http://{flower.said('listening')['addr']}", layout, name)

        broker.stop()
        second = repository.commit({"stack.yml": stack(web=service(image="tiny:2"))})
        asked = layout.ask(name, "sync")
        database.stop()
        beat.said("the schedule cannot be read")
        database.start()
        broker.start()
        assert layout.outcome(name, asked)["revision"] == second
        assert container(swarm.services(name)["web"])["Image"] == "tiny:2"

        a_stop_hands_back_a_running_task(layout, name)
        assert PASSWORD not in layout.logs()


def a_stop_hands_back_a_running_task(layout, name):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        remote = SimpleNamespace(url=f"http://127.0.0.1:{silent.getsockname()[1]}/hangs.git")
        layout.declare(application(f"{name}-hangs", remote))
        with silent.accept()[0]:
            assert [each.stop() for each in layout.processes] == [0] * 4
    due_soon = "SELECT holder, due_at < now() + interval '10s' FROM reconcile_repository WHERE url = ?"
    assert layout.query(due_soon, remote.url) == [("", True)]


def flower_shows_tasks_to_its_login_alone(url, layout, name):
    with httpx.Client(base_url=url, auth=("ops", "sesame"), trust_env=False) as client:
        eventually(lambda: client.get("/api/tasks?taskname=reconcile.watch").json())
        assert "hello" in layout.cli("app", "logs", name, "web").stdout
        reads = eventually(lambda: client.get("/api/tasks?taskname=reconcile.read_logs&state=SUCCESS").json())
        assert "hello" not in str(reads)
        eventually(lambda: len(client.get("/api/workers?refresh=true").json()) == 3)
        assert "p%40ss" not in client.get("/api/workers").text
        assert client.post("/api/task/send-task/reconcile.watch", json={"args": [""]}).status_code == 403
        assert client.get("/api/tasks", auth=("ops", "wrong")).status_code == 401
        assert [client.get(path, auth=None).status_code for path in ("/tasks", "/metrics")] == [401, 401]
        assert "flower_events_total" in client.get("/metrics").text


def test_celerys_and_djangos_own_commands_do_the_same_job(layout, repository, name):
    commit = repository.commit({"stack.yml": stack(web=service())})
    layout.declare(application(name, repository))
    with layout:
        worker = layout.run("worker", command=CELERY)
        layout.run("beat", command=CELERY)
        layout.connect()
        eventually(lambda: layout.get("applications")["applications"])
        layout.settled(name, revision=commit)
        assert layout.get("status")["workers"] == {"alive": 1}
        assert worker.stop() == 0
        for command in (["migrate", "--check"], ["makemigrations", "--check", "--dry-run"]):
            subprocess.run([sys.executable, ROOT / "manage.py", *command], env=worker.environment, check=True)
