"""Times whole client commands against a real server, beside an empty Python: python -m benchmarks.cli"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import threading
import time

import django
from django.core.management import call_command

from benchmarks.api import TOKEN, grow_to
from cdproject.flags import read_flags
from cdproject.server import Server

REPEATS = 21
COMMANDS_BY_APPLICATIONS = {
    10: ("healthcheck", "status", "app list", "app diff app0", "--help"),
    1_000: ("app list", "app list -o json"),
    10_000: ("app list",),
}


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def milliseconds(arguments: list[str], environment: dict[str, str]) -> tuple[float, float]:
    """The median wall time, and the median CPU time of the client alone."""
    walls, cpus = [], []
    for _ in range(REPEATS):
        wall, cpu = time.perf_counter(), children_cpu()
        subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, check=True)
        walls.append(time.perf_counter() - wall)
        cpus.append(children_cpu() - cpu)
    return statistics.median(walls) * 1000, statistics.median(cpus) * 1000


def report(environment: dict[str, str]) -> None:
    _, floor = milliseconds(["-c", "pass"], environment)
    print(f"{'command':20}{'applications':>13}{'wall ms':>9}{'CPU ms':>8}   CPU / empty Python's {floor:.0f} ms")
    for size, commands in COMMANDS_BY_APPLICATIONS.items():
        grow_to(size)
        for command in commands:
            wall, cpu = milliseconds(["-m", "cdproject.cli", *command.split()], environment)
            print(f"{command:20}{size:13}{wall:9.0f}{cpu:8.0f}{cpu / floor:8.1f}")


def main() -> None:
    with tempfile.TemporaryDirectory() as data:
        token = {"SWARMCLI_CD_ADMIN_TOKEN": TOKEN}
        for name in [name for name in os.environ if name.startswith("SWARMCLI_CD_")]:
            del os.environ[name]
        os.environ.update(token, SWARMCLI_CD_DATA=data, SWARMCLI_CD_LISTEN="127.0.0.1:0")
        os.environ["DJANGO_SETTINGS_MODULE"] = "cdproject.settings"
        django.setup()
        call_command("migrate", verbosity=0)
        from api.handler import Handler

        server = Server(Handler(), read_flags(os.environ))
        threading.Thread(target=server.serve_until_stopped).start()
        try:
            # An installed package has its bytecode, whether or not this checkout does.
            report(token | {"SWARMCLI_CD_SERVER": f"http://{server.address}", "PYTHONPYCACHEPREFIX": f"{data}/pyc"})
        finally:
            server.stop()


if __name__ == "__main__":
    main()
