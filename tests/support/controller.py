"""A real controller process, driven as its users drive it."""

import hashlib
import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import httpx
import yaml

from tests.support.waiting import eventually

TOKEN = "a-token-for-tests"
COMMAND = (sys.executable, "-m", "cdproject.cli")
ROOT = Path(__file__).parents[2]


class Controller:
    """Reads its app set from a folder, several times a second. Use it as a context manager."""

    def __init__(self, folder, docker_host, controller_id, flags=(), environment=None, command=COMMAND):
        self.folder = Path(folder)
        self.id = controller_id
        self.data, self.secrets = self.folder / "data", self.folder / "secrets"
        self.app_set = self.folder / "set" / "applications.yaml"
        self.log_file = self.folder / "log"
        self.flags = list(flags)
        self.location = ["--appset-dir", str(self.app_set.parent)]
        self.command = list(command)
        self.environment = {
            "PATH": os.environ["PATH"],
            "DOCKER_HOST": docker_host,
            "SWARMCLI_CD_ADMIN_TOKEN": TOKEN,
            **({"PYTHONPATH": str(ROOT)} if command is COMMAND else {}),
            **(environment or {}),
        }
        self.applications = {}
        self.process = None
        self.secrets.mkdir(parents=True)
        self.app_set.parent.mkdir()
        self.write_app_set("applications: []")

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        if self.process:
            self.stop()
        assert not [line for line in self.log() if "Traceback" in json.dumps(line)], self.log_file.read_text()

    def start(self):
        seen = len(self.log())
        flags = ["--listen", "127.0.0.1:0", "--data", self.data, "--secrets-dir", self.secrets, "--log-format", "json"]
        flags += ["--controller-id", self.id, "--appset-interval", "300ms", *self.location, *self.flags]
        with self.log_file.open("a") as log:
            self.process = subprocess.Popen(
                [*self.command, "controller", *map(str, flags)], env=self.environment, stderr=log, cwd=self.folder
            )

        def address():
            if self.process.poll() is not None:
                raise RuntimeError(self.log_file.read_text())
            return next((line["addr"] for line in self.log()[seen:] if line.get("msg") == "listening"), None)

        self.http = httpx.Client(headers={"Authorization": f"Bearer {TOKEN}"}, timeout=30, trust_env=False)
        listening = eventually(address)
        self.http.base_url = self.url = f"http://{listening}"
        return self

    def stop(self, number=signal.SIGTERM):
        self.http.close()
        self.process.send_signal(number)
        status, self.process = self.process.wait(30), None
        return status

    def restart(self, number=signal.SIGTERM):
        self.stop(number)
        self.start()

    def log(self):
        lines = self.log_file.read_text().split("\n")[:-1] if self.log_file.exists() else []
        return [json.loads(line) if line.startswith("{") else {"text": line} for line in lines]

    def write_app_set(self, text):
        self.app_set.with_suffix(".new").write_text(text)
        self.app_set.with_suffix(".new").replace(self.app_set)

    def declare(self, *applications, without=()):
        """Add or replace applications, drop others, and wait until the controller has taken the set."""
        self.applications |= {each["name"]: each for each in applications}
        for name in without:
            del self.applications[name]
        self.write_app_set(yaml.safe_dump({"applications": list(self.applications.values())}))
        if self.process:
            digest = hashlib.sha256(self.app_set.read_bytes()).hexdigest()
            eventually(lambda: self.query("SELECT digest, error FROM reconcile_appset") == [(digest, "")])

    def query(self, sql, *parameters):
        with closing(sqlite3.connect(self.data / "controller.sqlite3", timeout=30)) as database:
            return database.execute(sql, parameters).fetchall()

    def get(self, path):
        reply = self.http.get(f"/api/v1/{path}")
        assert reply.status_code == 200, reply.text
        return reply.json()

    def status(self, name):
        return self.get(f"applications/{name}")["status"]

    def diff(self, name):
        return self.get(f"applications/{name}/diff")

    def revisions(self, name, index=0):
        return self.get(f"applications/{name}/history")["releases"][index]["revisions"]

    def events(self, name):
        """The types of the application's events so far."""
        return [kind for (kind,) in self.query("SELECT type FROM notify_event WHERE application = ? ORDER BY id", name)]

    def ask(self, name, action, **body):
        """Make a request, and return the id of its operation."""
        reply = self.http.post(f"/api/v1/applications/{name}/{action}", json=body)
        assert reply.status_code == 202, reply.text
        return reply.json()["id"]

    def outcome(self, name, operation, states=("succeeded", "failed")):
        def ended():
            found = self.get(f"applications/{name}/operations/{operation}")
            assert found["state"] in states, found
            return found

        return eventually(ended)

    def do(self, name, action, **body):
        """Make a request, and return its operation once it has ended."""
        return self.outcome(name, self.ask(name, action, **body))

    def refresh(self, name):
        """Fetch, make one pass, and return the status."""
        self.do(name, "refresh")
        return self.status(name)

    def until(self, name, condition=lambda status: True, *, sync=None, health=None, revision=None, timeout=60):
        """Wait for a status."""

        def reached():
            status = self.status(name)
            assert sync in (None, status["sync"]["state"]), json.dumps(status, indent=1)
            assert health in (None, status["health"]["state"]), json.dumps(status, indent=1)
            assert revision in (None, status["sync"].get("revision")), json.dumps(status, indent=1)
            assert condition(status), json.dumps(status, indent=1)
            return status

        return eventually(reached, timeout)

    def settled(self, name, **expected):
        """Wait until it is synced and healthy, with no sync running."""
        return self.until(name, lambda status: "runningSync" not in status, sync="synced", health="healthy", **expected)

    def cli(self, *arguments, **options):
        environment = self.environment | {"SWARMCLI_CD_SERVER": self.url}
        command = [*self.command, *map(str, arguments)]
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120, **options)


def application(name, repository, *, files=("stack.yml",), compose=None, source=None, policy=None, **keys):
    """An automated application of plain stack files, as the app set spells it."""
    source = source or {"compose": {"files": list(files), **(compose or {})}}
    return {
        "name": name,
        "source": {"repoURL": repository.url, "revision": "main", **source},
        "syncPolicy": {"automated": True, **(policy or {})},
        **keys,
    }
