"""Real PostgreSQL and Redis servers on loopback, which a test or a benchmark may stop and start again."""

import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import psycopg
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

PASSWORD = "p@ss/word"
"""It needs quoting in a URL."""
POSTGRESQL_PROGRAMS = max(Path("/usr/lib/postgresql").glob("*/bin/initdb")).parent


class _Server(ABC):
    user: str | None = None
    stop_signal = signal.SIGKILL

    def __init__(self) -> None:
        # An address of its own, so that nothing takes its port while it is down.
        self.host = "127." + ".".join(str(1 + secrets.randbelow(250)) for _ in range(3))
        with socket.create_server((self.host, 0)) as probe:
            self.port = probe.getsockname()[1]
        self.process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        # Not under pytest's folder, which only root may enter.
        self.folder = Path(tempfile.mkdtemp(prefix="server-", dir="/tmp"))
        self.prepare()
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self.folder)

    def prepare(self) -> None:  # noqa: B027
        """Make whatever the first start needs."""

    @abstractmethod
    def command(self) -> list[str]: ...

    @abstractmethod
    def ping(self) -> object: ...

    def start(self) -> None:
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(self.command(), user=self.user, cwd=self.folder, stdout=log, stderr=log)
        deadline = time.monotonic() + 60
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(psycopg.OperationalError, redis.ConnectionError):
                self.ping()
                return
            time.sleep(0.05)
        raise RuntimeError(self.log())

    def stop(self) -> None:
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait()
            self.process = None

    def log(self) -> str:
        return (self.folder / "log").read_text()


class PostgreSQL(_Server):
    user = "postgres"
    stop_signal = signal.SIGQUIT
    """With no checkpoint, as in a crash."""

    @property
    def url(self) -> str:
        return f"postgresql://cd@{self.host}:{self.port}/postgres"

    def prepare(self) -> None:
        shutil.chown(self.folder, self.user)
        (self.folder / "password").write_text(PASSWORD)
        options = ["--username=cd", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-locale"]
        command = [f"{POSTGRESQL_PROGRAMS}/initdb", *options, "--no-sync", "data"]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, capture_output=True)

    def command(self) -> list[str]:
        settings = ["--unix-socket-directories=", "--fsync=off", "--max-connections=300"]
        return [f"{POSTGRESQL_PROGRAMS}/postgres", "-D", "data", "-h", self.host, "-p", str(self.port), *settings]

    def ping(self) -> object:
        return self.query("SELECT 1")

    def query(self, sql: str, *parameters: object) -> list[Any]:
        with psycopg.connect(self.url, password=PASSWORD) as connection:
            return connection.execute(sql.replace("?", "%s"), parameters).fetchall()


class Redis(_Server):
    @property
    def url(self) -> str:
        return f"redis://{self.host}:{self.port}"

    def command(self) -> list[str]:
        return ["redis-server", "--bind", self.host, "--port", str(self.port), "--requirepass", PASSWORD, "--save", ""]

    def ping(self) -> object:
        return self.send("PING")

    def send(self, *command: object) -> Any:
        with redis.Redis(self.host, self.port, password=PASSWORD, retry=Retry(NoBackoff(), 0)) as client:
            return client.execute_command(*command)
