"""The commands of docs/getting-started.md and docs/migrating.md, run as they are printed."""

import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tests.support.cli import ROOT, words
from tests.support.git import ENVIRONMENT, Repository
from tests.support.stacks import deploy_with_cli
from tests.support.swarm import Swarm
from tests.support.waiting import eventually


def commands(page):
    return re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def follow(steps, swarm, home, folder):
    """What one shell prints that runs them all."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    variables = ENVIRONMENT | {
        "PATH": f"{Path(sys.executable).parent}:{ENVIRONMENT['PATH']}",
        "HOME": str(home),
        "DOCKER_HOST": swarm.host,
        "SWARMCLI_CD_SERVER": f"http://{address}",
    }
    command = ["bash", "-exc", "".join(steps).replace("127.0.0.1:8080", address)]
    with (home / "output").open("w") as output:
        shell = subprocess.Popen(
            command, cwd=folder, env=variables, stdout=output, stderr=output, start_new_session=True
        )
    try:
        status = shell.wait(120)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    printed = (home / "output").read_text()
    assert status == 0, printed
    return printed


def test_getting_started_leads_to_a_synced_commit(tmp_path):
    install, *steps = commands("getting-started.md")
    assert install == "pipx install .\n"  # tests/test_install.py tries an installed copy.
    with Swarm() as swarm:
        swarm.api.tag("tiny:1", "busybox", "1.37")
        printed = follow(steps, swarm, tmp_path, tmp_path)
        commit = subprocess.check_output(["git", "rev-parse", "--short=7", "HEAD"], cwd=tmp_path / "infra", text=True)
        assert "hello_web update no restart replicas" in words(printed)
        assert re.search(rf"^hello +synced +none +healthy .*{commit.strip()}", printed, re.MULTILINE), printed
        assert not swarm.services("hello")


def test_running_stacks_move_in_and_keep_their_tasks(tmp_path):
    *steps, _into_the_swarm = commands("migrating.md")
    web = "services: {web: {image: 'tiny:${TAG}', stop_signal: SIGKILL, environment: [PASSWORD], secrets: [key]}}\n"
    repository = Repository(tmp_path / "infra")
    repository.commit(dict.fromkeys(("shop.yml", "blog.yml"), web + "secrets: {key: {file: key}}") | {"key": "k"})
    with Swarm() as swarm:
        for name in ("shop", "blog"):
            deploy_with_cli(swarm, name, repository.path, [f"{name}.yml"], {"TAG": "2", "PASSWORD": "hunter2"})
            repository.commit({f"{name}.yml": web + f"secrets: {{key: {{external: true, name: {name}_key}}}}"})
        eventually(lambda: swarm.running("shop") and swarm.running("blog"))

        def state():
            versions = {each["ID"]: each["Version"]["Index"] for each in swarm.api.services()}
            return versions, {task["ID"] for task in swarm.api.tasks()}

        before = state()
        adopted = "until swarmcli-cd app list | grep -E '^blog +synced +none +healthy'; do sleep 0.5; done\n"
        printed = follow([*steps, adopted], swarm, tmp_path, repository.path)
        assert "Synced shop" in printed
        assert "hunter2" not in printed
        assert state() == before
