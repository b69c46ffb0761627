"""The commands of docs/getting-started.md, run as they are printed."""

import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tests.support.cli import ROOT, words
from tests.support.git import ENVIRONMENT
from tests.support.swarm import Swarm


def test_the_commands_lead_to_a_synced_commit(tmp_path):
    install, *steps = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/getting-started.md").read_text(), re.DOTALL)
    assert install == "pipx install .\n"  # tests/test_install.py tries an installed copy.
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    with Swarm() as swarm:
        swarm.api.tag("tiny:1", "busybox", "1.37")
        variables = ENVIRONMENT | {
            "PATH": f"{Path(sys.executable).parent}:{ENVIRONMENT['PATH']}",
            "HOME": str(tmp_path),
            "DOCKER_HOST": swarm.host,
            "SWARMCLI_CD_SERVER": f"http://{address}",
        }
        command = ["bash", "-exc", "".join(steps).replace("127.0.0.1:8080", address)]
        with (tmp_path / "output").open("w") as output:
            shell = subprocess.Popen(command, env=variables, stdout=output, stderr=output, start_new_session=True)
        try:
            status = shell.wait(120)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
        printed = (tmp_path / "output").read_text()
        assert status == 0, printed
        commit = subprocess.check_output(["git", "rev-parse", "--short=7", "HEAD"], cwd=tmp_path / "infra", text=True)
        assert "hello_web update no restart replicas" in words(printed)
        assert re.search(rf"^hello +synced +none +healthy .*{commit.strip()}", printed, re.MULTILINE), printed
        assert not swarm.services("hello")
