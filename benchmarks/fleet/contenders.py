"""The two ways to keep the fleet deployed, and the least that the Engine needs to install it."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import httpx

from benchmarks.fleet.workload import Fleet, commit, git
from reconcile.swarm.engine import Engine
from seams.swarms import Endpoint

SECRET = "a-secret-for-the-benchmark"
COMMAND = str(Path(sys.executable).with_name("swarmcli-cd"))
AT_ONCE = 4
PATIENCE = 600


def seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def until(condition: Callable[[], object], pause: float = 0.02) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(pause)


def create_directly(host: str, stacks: int) -> None:
    """The fleet's objects from ready-made requests, with nothing read and no record."""
    engine = Engine(Endpoint(host))

    def create(number: int) -> None:
        network = engine.call("POST", "/networks/create", {"Name": f"inner{number}", "Driver": "overlay"})["Id"]
        engine.call("POST", "/configs/create", {"Name": f"site{number}", "Data": "c2l0ZQ=="})
        for key, replicas in (("web", 2), ("worker", 1), ("cache", 1)):
            template = {"ContainerSpec": {"Image": "tiny:1"}, "Networks": [{"Target": network}]}
            spec = {"Name": f"{key}{number}", "TaskTemplate": template, "Mode": {"Replicated": {"Replicas": replicas}}}
            engine.call("POST", "/services/create", spec)

    with ThreadPoolExecutor(AT_ONCE) as pool:
        list(pool.map(create, range(stacks)))


class Baseline:
    """`git pull`, then `docker stack deploy` of each stack, four at a time."""

    def __init__(self, folder: Path, fleet: Fleet, host: str) -> None:
        self.fleet = fleet
        self.environment = {"PATH": os.environ["PATH"], "DOCKER_HOST": host, "DOCKER_CONFIG": str(folder / "docker")}
        self.clones = {origin: folder / f"clone-{origin.name}" for origin in fleet.repositories}
        for origin, clone in self.clones.items():
            git(folder, "clone", str(origin), str(clone))

    def deploy(self, names: list[str]) -> None:
        with ThreadPoolExecutor(AT_ONCE) as pool:
            list(pool.map(lambda clone: git(clone, "pull"), {self.clones[self.fleet.home[name]] for name in names}))
            list(pool.map(self._deploy, names))

    def _deploy(self, name: str) -> None:
        file = self.clones[self.fleet.home[name]] / name / "stack.yml"
        command = ["docker", "stack", "deploy", "--detach", "--resolve-image", "never", "-c", str(file), name]
        subprocess.run(command, env=self.environment, check=True, capture_output=True)


class Controller:
    """The installed command, following an app set in git."""

    def __init__(self, folder: Path, fleet: Fleet, environment: dict[str, str]) -> None:
        self.folder, self.fleet, self.app_set = folder, fleet, folder / "app-set"
        self.log = folder / "log"
        commit(self.app_set, {"applications.yaml": "applications: []\n"})
        flags = {"LISTEN": "127.0.0.1:0", "ADMIN_TOKEN": SECRET, "WEBHOOK_SECRET": SECRET, "APPSET_REPO": self.app_set}
        flags |= {"APPSET_REVISION": "main", "APPSET_PATH": "applications.yaml"}
        self.environment = {"PATH": os.environ["PATH"], **environment}
        self.environment |= {f"SWARMCLI_CD_{name}": str(value) for name, value in flags.items()}
        self.http = httpx.Client(headers={"Authorization": f"Bearer {SECRET}"}, trust_env=False, timeout=PATIENCE)
        self.processes: list[subprocess.Popen[bytes]] = []

    def start(self, host: str) -> None:
        workers, log = self.fleet.shape.workers, self.log
        with log.open("wb") as output:
            for index, role in enumerate(["web", "beat", *["worker"] * workers] if workers else ["controller"]):
                environment = self.environment | {
                    "DOCKER_HOST": host,
                    "SWARMCLI_CD_DATA": str(self.folder / f"data{index}"),
                }
                self.processes.append(subprocess.Popen([COMMAND, role], env=environment, stderr=output))
        until(lambda: "msg=listening" in log.read_text() or any(each.poll() is not None for each in self.processes))
        if not (address := re.search(r"msg=listening addr=(\S+)", log.read_text())):
            raise RuntimeError(log.read_text())
        self.http.base_url = httpx.URL(f"http://{address[1]}")
        until(lambda: "loadedAt" in self.get("status")["appSet"])

    def stop(self) -> None:
        for process in self.processes:
            process.terminate()
        while self.processes:
            self.processes.pop().wait()

    def get(self, path: str) -> Any:
        return self.http.get(f"/api/v1/{path}").raise_for_status().json()

    def push(self, repositories: Iterable[Path]) -> None:
        headers = {"X-Gitlab-Token": SECRET, "X-Gitlab-Event": "Push Hook"}
        for repository in repositories:
            body = {"project": {"git_http_url": str(repository)}}
            self.http.post("/webhooks/git", json=body, headers=headers).raise_for_status()

    def await_sync(self, commits: dict[Path, str]) -> None:
        """Watches one application at a time, as listing them all would slow the controller down."""

        def synced(view: dict[str, Any]) -> bool:
            sync, home = view["status"]["sync"], self.fleet.home[view["spec"]["name"]]
            return bool(sync["state"] == "synced" and sync["revision"] == commits.get(home, sync["revision"]))

        until(lambda: self.get("status")["applications"])
        pending = self.fleet.names
        while pending:
            path = f"applications/{pending[-1]}"
            until(lambda path=path: synced(self.get(path)), 0.05)  # type: ignore[misc]
            pending = [view["spec"]["name"] for view in self.get("applications")["applications"] if not synced(view)]

    def cpu_seconds(self) -> float:
        """Of its processes, and of the programs that they ran."""
        stats = (Path(f"/proc/{each.pid}/stat").read_text().rpartition(")")[2].split() for each in self.processes)
        return sum(int(ticks) for fields in stats for ticks in fields[11:15]) / os.sysconf("SC_CLK_TCK")

    def megabytes(self) -> float:
        pages = sum(int(Path(f"/proc/{each.pid}/statm").read_text().split()[1]) for each in self.processes)
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6
