"""The demo as `make demo` runs it: what it shows, and that it leaves nothing."""

import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from devtools.demo.swarms import PUBLIC_IMAGE
from tests.support.controller import ROOT
from tests.support.manifests import service, stack
from tests.support.swarm import Swarm
from tests.support.waiting import eventually

AS_A_USER = ("unshare", "--map-user=1000", "--map-group=1000")


class Terminal:
    def __init__(self, folder):
        self.temporary, self.screen = folder / "tmp", folder / "screen"
        self.temporary.mkdir()
        self.environment = {"PATH": os.environ["PATH"], "TMPDIR": str(self.temporary)}

    def run_demo(self, *launcher, typed="", **variables):
        with self.screen.open("w") as screen:
            self.demo = subprocess.Popen(
                [*launcher, sys.executable, "-m", "devtools.demo"],
                cwd=ROOT,
                env=self.environment | variables,
                stdin=subprocess.PIPE,
                stdout=screen,
                stderr=screen,
                start_new_session=True,
            )
        with self.demo.stdin as keyboard:
            keyboard.write(typed.encode())

    def suggestions(self):
        """The blocks of commands that the demo prints once it is ready."""
        eventually(lambda: "Press Ctrl-C" in self.screen.read_text() or self.demo.poll() is not None, timeout=300)
        assert self.demo.poll() is None, self.screen.read_text()
        return re.findall(r"(?m)(?:^    .*\n)+", self.screen.read_text())

    def paste(self, commands):
        done = subprocess.run(
            ["sh", "-ec", commands], env=self.environment, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def stop_demo(self, number):
        os.killpg(self.demo.pid, number)
        assert self.demo.wait(120) == 0, self.screen.read_text()

    def processes(self):
        """The command lines of all that was started from here."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if f"TMPDIR={self.temporary}\0".encode() in (process / "environ").read_bytes():
                    found.append((process / "cmdline").read_text())
        return " ".join(found)

    def swarm_folder(self):
        return Path(eventually(lambda: re.search(r"/tmp/swarm-\w+", self.processes()))[0])

    def assert_nothing_is_left(self, swarm_folder=None):
        eventually(lambda: self.processes() == "", timeout=10)
        assert list(self.temporary.iterdir()) == []
        if swarm_folder:
            assert not swarm_folder.exists()
            assert str(swarm_folder) not in Path("/proc/mounts").read_text()


@pytest.fixture
def terminal(tmp_path):
    terminal = Terminal(tmp_path)
    yield terminal
    terminal.demo.terminate()
    terminal.demo.wait(120)


@pytest.fixture
def users_swarm():
    with Swarm() as swarm:
        swarm.api.tag("tiny:1", *PUBLIC_IMAGE.split(":"))
        yield swarm


def everything_on(swarm):
    objects = [*swarm.api.services(), *swarm.api.configs(), *swarm.api.secrets()]
    networks = swarm.api.networks(filters={"scope": "swarm"})
    return {each["Spec"]["Name"]: each["Spec"] for each in objects} | {each["Name"]: each["Id"] for each in networks}


def test_it_shows_four_applications_and_both_suggestions_work(terminal):
    terminal.run_demo(SWARMCLI_CD_CONFIG="/the/users/own/applications.yaml")
    set_up, commit, sync = terminal.suggestions()
    swarm_folder = terminal.swarm_folder()
    assert re.search(r"Address  http://127\.0\.0\.1:\d+\n", terminal.screen.read_text())
    assert re.findall(r"(?m)^(\w+) +(\S*sync\S*) +(\S+) +(\w+)", terminal.paste(set_up)) == [
        ("greeter", "synced", "-", "healthy"),
        ("hello", "synced", "none", "healthy"),
        ("mailer", "synced", "-", "degraded"),
        ("shop", "out-of-sync", "-", "healthy"),
    ]

    terminal.paste(set_up + commit)
    eventually(lambda: "Serving: Hello at" in terminal.paste(set_up + "swarmcli-cd app logs hello web"))
    assert "+      CURRENCY: EUR" in terminal.paste(set_up + sync)
    eventually(lambda: "Selling in EUR" in terminal.paste(set_up + "swarmcli-cd app logs shop storefront"))

    terminal.stop_demo(signal.SIGINT)
    terminal.assert_nothing_is_left(swarm_folder)


@pytest.mark.parametrize(("number", "started"), [(signal.SIGTERM, "dockerd"), (signal.SIGHUP, "containerd-shim")])
def test_a_signal_while_it_starts_leaves_nothing(terminal, number, started):
    terminal.run_demo()
    eventually(lambda: started in terminal.processes())
    swarm_folder = terminal.swarm_folder()
    terminal.stop_demo(number)
    terminal.assert_nothing_is_left(swarm_folder)


def test_closing_the_terminal_leaves_nothing_even_if_no_signal_arrives(terminal):
    window, screen = os.openpty()
    command = [sys.executable, "-m", "devtools.demo"]
    terminal.demo = subprocess.Popen(command, cwd=ROOT, env=terminal.environment, stdout=screen)
    os.close(screen)
    swarm_folder = terminal.swarm_folder()
    os.close(window)
    assert terminal.demo.wait(120) == 0
    terminal.assert_nothing_is_left(swarm_folder)


def test_on_the_users_swarm_it_removes_exactly_what_it_made(terminal, users_swarm):
    for name in ("hello", "demo-shop"):
        users_swarm.docker("stack", "deploy", "--resolve-image=never", "-c", "-", name, input=stack(web=service()))
    users_swarm.api.create_config("swarmcli.cd.key", b"that of the user's own controller")
    before = everything_on(users_swarm)

    with socket.socket() as usual_port:
        with suppress(OSError):
            usual_port.bind(("127.0.0.1", 8080))
            usual_port.listen()
        terminal.run_demo(*AS_A_USER, typed="y\n", DOCKER_HOST=users_swarm.host)
        set_up, *_ = terminal.suggestions()
    terminal.paste(set_up + "swarmcli-cd app suspend mailer")
    specs = [each["Spec"] for each in users_swarm.api.services() if each["Spec"]["Name"] not in before]
    assert [spec["TaskTemplate"]["ContainerSpec"]["Image"] for spec in specs] == [PUBLIC_IMAGE] * 6
    assert all(re.match(r"demo-[0-9a-f]{8}-", spec["Name"]) for spec in specs)

    terminal.stop_demo(signal.SIGINT)
    assert everything_on(users_swarm) == before
    terminal.assert_nothing_is_left()


@pytest.mark.parametrize("typed", ["n\n", "\n", ""])
def test_without_a_yes_the_users_swarm_is_left_alone(terminal, drained_swarm, typed):
    before = everything_on(drained_swarm)
    terminal.run_demo(*AS_A_USER, typed=typed, DOCKER_HOST=drained_swarm.host)
    assert terminal.demo.wait(60) == 1
    assert re.search(rf"(?s)needs root.*{drained_swarm.host}.*Nothing was started", terminal.screen.read_text())
    assert everything_on(drained_swarm) == before


def test_an_engine_in_no_swarm_stays_so(terminal, users_swarm):
    users_swarm.api.leave_swarm(force=True)
    terminal.run_demo(*AS_A_USER, typed="y\n", DOCKER_HOST=users_swarm.host)
    assert terminal.demo.wait(60) == 1
    assert "is not a swarm manager" in terminal.screen.read_text()
    assert users_swarm.api.info()["Swarm"]["LocalNodeState"] == "inactive"


def test_an_engine_that_is_not_running_is_named(terminal, tmp_path):
    terminal.run_demo(*AS_A_USER, typed="y\n", DOCKER_HOST=f"unix://{tmp_path}/absent")
    assert terminal.demo.wait(60) == 1
    assert f"Cannot reach unix://{tmp_path}/absent. Start Docker" in terminal.screen.read_text()
