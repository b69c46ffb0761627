"""Real PostgreSQL and Redis servers on loopback, which a test may stop and start again."""

import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psycopg
import redis

from tests.support.waiting import eventually

PASSWORD = "p@ss/word"
"""It needs quoting in a URL."""
POSTGRESQL_PROGRAMS = max(Path("/usr/lib/postgresql").glob("*/bin/initdb")).parent


class _Server:
    user = None
    stop_signal = signal.SIGKILL

    def __init__(self):
        # An address of its own, so that nothing takes its port while it is down.
        self.host = "127." + ".".join(str(1 + secrets.randbelow(250)) for _ in range(3))
        with socket.create_server((self.host, 0)) as probe:
            self.port = probe.getsockname()[1]
        self.process = None

    def __enter__(self):
        # Not under pytest's folder, which only root may enter.
        self.folder = Path(tempfile.mkdtemp(prefix="server-", dir="/tmp"))
        self.prepare()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def prepare(self):
        pass

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(self.command(), user=self.user, cwd=self.folder, stdout=log, stderr=log)

        def answers():
            if self.process.poll() is not None:
                raise RuntimeError(self.log())
            with suppress(psycopg.OperationalError, redis.ConnectionError):
                return self.ping()

        eventually(answers)

    def stop(self):
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait()
            self.process = None

    def log(self):
        return (self.folder / "log").read_text()


class PostgreSQL(_Server):
    user = "postgres"
    stop_signal = signal.SIGQUIT
    """With no checkpoint, as in a crash."""

    @property
    def url(self):
        return f"postgresql://cd@{self.host}:{self.port}/postgres"

    def prepare(self):
        shutil.chown(self.folder, self.user)
        (self.folder / "password").write_text(PASSWORD)
        options = ["--username=cd", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-locale"]
        command = [POSTGRESQL_PROGRAMS / "initdb", *options, "--no-sync", "data"]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, capture_output=True)

    def command(self):
        settings = ["--unix-socket-directories=", "--fsync=off", "--max-connections=300"]
        return [POSTGRESQL_PROGRAMS / "postgres", "-D", "data", "-h", self.host, "-p", str(self.port), *settings]

    def ping(self):
        return self.query("SELECT 1")

    def query(self, sql, *parameters):
        with psycopg.connect(self.url, password=PASSWORD) as connection:
            return connection.execute(sql.replace("?", "%s"), parameters).fetchall()


class Redis(_Server):
    @property
    def url(self):
        return f"redis://{self.host}:{self.port}"

    def command(self):
        return ["redis-server", "--bind", self.host, "--port", str(self.port), "--requirepass", PASSWORD, "--save", ""]

    def ping(self):
        return self.send("PING")

    def send(self, *command):
        with redis.Redis(self.host, self.port, password=PASSWORD, retry=None) as client:
            return client.execute_command(*command)
