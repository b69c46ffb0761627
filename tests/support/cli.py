"""The command line, run as a person or a script runs it."""

import os
import pty
import re
import signal
import subprocess
import sys
import termios
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from io import StringIO
from pathlib import Path

from cdproject.cli.screen import Screen

ROOT = Path(__file__).parents[2]


def shown(view, *arguments, width=None, colour=False):
    """What a view prints to a pipe, or to a terminal of some width."""
    view(Screen(stream := StringIO(), width, colour), *arguments)
    return stream.getvalue()


def words(text):
    """The lines of some output, with each run of spaces as one."""
    return [" ".join(line.split()) for line in text.splitlines()]


def url_of(port):
    return f"http://127.0.0.1:{port.getsockname()[1]}"


@dataclass
class CommandLine:
    variables: dict = field(default_factory=dict)

    def start(self, *arguments, env=None, **options):
        environment = {"PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT), **self.variables, **(env or {})}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        command = [sys.executable, "-m", "cdproject.cli", *map(str, arguments)]
        # A suite that runs in a shell's background ignores Ctrl-C, and its children would too.
        interruptible = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        return subprocess.Popen(command, env=environment, preexec_fn=interruptible, **options)

    def __call__(self, *arguments, code=0, **options):
        with self.start(*arguments, **options) as process:
            stdout, stderr = process.communicate(timeout=180)
        assert "Traceback" not in stderr
        assert process.returncode == code, (stdout, stderr)
        return subprocess.CompletedProcess(arguments, code, stdout, stderr)

    def on_terminal(self, *arguments, env=None):
        """All that reaches an 80-column terminal from a command that succeeds."""
        terminal, device = pty.openpty()
        termios.tcsetwinsize(device, (24, 80))
        with self.start(*arguments, env={"TERM": "xterm", **(env or {})}, stdout=device, stderr=device) as process:
            os.close(device)
            received = b""
            # Linux reports the end of a terminal's output as an error.
            with os.fdopen(terminal, "rb", buffering=0) as stream, suppress(OSError):
                while chunk := stream.read(4096):
                    received += chunk
        assert process.returncode == 0, received
        return received.decode()

    def imports(self, *arguments):
        """The top-level packages that a command loads."""
        report = self(*arguments, env={"PYTHONVERBOSE": "1"}).stderr
        return set(re.findall(r"^import '(\w+)", report, re.MULTILINE))

    def complete(self, line):
        """What bash offers after the line."""
        typed = {"COMP_WORDS": f"swarmcli-cd {line}", "COMP_CWORD": str(len(line.split(" ")))}
        return self(env={"_SWARMCLI_CD_COMPLETE": "complete_bash", **typed}).stdout.split()
