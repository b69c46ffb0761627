"""The scaled-out layout as real processes, driven as the embedded controller is."""

import json
import signal
import subprocess
import sys

import httpx

from devtools.servers import PASSWORD
from tests.support.controller import COMMAND, TOKEN, Controller
from tests.support.waiting import eventually

TURN_SECONDS = 5
HURRIED = (
    sys.executable,
    "-c",
    f"""
from datetime import timedelta
from cdproject import process
from cdproject.cli.main import main

def check(*arguments, check=process._check):
    from reconcile import schedule
    schedule.TURN = schedule.CLAIM = timedelta(seconds={TURN_SECONDS})
    schedule.RETRY = timedelta(seconds=0.5)
    check(*arguments)

process._check = check
main()
""",
)
"""The command, with turns and claims that expire soon enough for a test to wait for."""


class Process:
    def __init__(self, folder, command, environment):
        folder.mkdir()
        self.data, self.log_file = folder / "data", folder / "log"
        self.command = list(map(str, command))
        self.environment = environment | {"SWARMCLI_CD_DATA": str(self.data), "SWARMCLI_CD_LOG_FORMAT": "json"}
        self.start()

    def start(self):
        with self.log_file.open("a") as log:
            self._seen = log.tell()
            self.process = subprocess.Popen(
                self.command, env=self.environment, stdout=log, stderr=log, cwd=self.log_file.parent
            )

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        self.process.send_signal(signal.SIGCONT)
        return self.process.wait(30)

    def said(self, message):
        """Wait for this line of its log, since its last start."""

        def found():
            lines = self.log_file.read_bytes()[self._seen :].split(b"\n")[:-1]
            if self.process.poll() is not None:
                raise RuntimeError(self.log_file.read_text())
            return next((line for line in map(json.loads, lines) if line["msg"] == message), None)

        return eventually(found)


class ScaledOut(Controller):
    """Starts only the web process. Only workers are told where the engine and the app set are."""

    def __init__(self, folder, docker_host, controller_id, database, broker, roles_command=COMMAND):
        super().__init__(folder, docker_host, controller_id)
        self.query, self.roles_command = database.query, roles_command
        self.processes = []
        self.shared = {
            **{name: self.environment[name] for name in ("PATH", "PYTHONPATH")},
            "SWARMCLI_CD_DATABASE_URL": database.url,
            "SWARMCLI_CD_DATABASE_PASSWORD": PASSWORD,
            "SWARMCLI_CD_BROKER_URL": broker.url,
            "SWARMCLI_CD_BROKER_PASSWORD": PASSWORD,
        }
        self.for_workers = {
            "DOCKER_HOST": docker_host,
            "SWARMCLI_CD_APPSET_DIR": str(self.app_set.parent),
            "SWARMCLI_CD_APPSET_INTERVAL": "1s",
            "SWARMCLI_CD_CONTROLLER_ID": controller_id,
        }

    def __enter__(self):
        self.web = self.run("web", "--listen", "127.0.0.1:0", SWARMCLI_CD_ADMIN_TOKEN=TOKEN)
        return self

    def __exit__(self, *_):
        for each in self.processes:
            each.stop(signal.SIGKILL)

    def run(self, role, *flags, command=None, **variables):
        environment = self.shared | (self.for_workers if role == "worker" else {}) | variables
        folder = self.folder / f"{role}{len(self.processes)}"
        self.processes.append(Process(folder, [*(command or self.roles_command), role, *flags], environment))
        return self.processes[-1]

    def connect(self):
        self.url = f"http://{self.web.said('listening')['addr']}"
        headers = {"Authorization": f"Bearer {TOKEN}"}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=30, trust_env=False)
        self.process = self.web.process

    def logs(self):
        return "".join(each.log_file.read_text() for each in self.processes)
