"""An engine behind SSH, as a local socket. The Docker SDK's own way has no deadline, so a hang would last for ever."""

import logging
import os
import socket
import subprocess
import tempfile
import threading
from functools import cache
from urllib.parse import urlsplit

from companion.swarms.configuration import Keys
from seams.swarms import Endpoint

OPTIONS = (
    "BatchMode=yes",
    "ConnectTimeout=10",
    "IdentitiesOnly=yes",
    "LogLevel=ERROR",
    "ServerAliveInterval=10",
    "StrictHostKeyChecking=yes",
    "UpdateHostKeys=no",
)

log = logging.getLogger(__name__)


class Tunnel:
    """Each connection to the socket gets an ssh of its own, which ends with it."""

    def __init__(self, host: str, keys: Keys) -> None:
        self._host, self._last_error = host, ""
        options = [*OPTIONS, f'IdentityFile="{keys.key}"', f'UserKnownHostsFile="{keys.known_hosts}"']
        self._command = ["ssh", "-T", *(f"-o{option}" for option in options), "--", host, "docker system dial-stdio"]
        self._folder = tempfile.TemporaryDirectory(prefix="ssh-")
        # Errors name the socket, so it is named after the host.
        path = f"{self._folder.name}/{urlsplit(host).hostname!s:.40}"
        self.endpoint = Endpoint(f"unix://{path}")
        self._listener = socket.create_server(path, family=socket.AF_UNIX)
        threading.Thread(target=self._accept, name="ssh", daemon=True).start()

    def _accept(self) -> None:
        while True:
            threading.Thread(target=self._carry, args=self._listener.accept()[:1], name="ssh", daemon=True).start()

    def _carry(self, client: socket.socket) -> None:
        with client:
            done = subprocess.run(
                self._command,
                stdin=client.fileno(),
                stdout=client.fileno(),
                stderr=subprocess.PIPE,
                env={"PATH": os.environ.get("PATH", os.defpath)},
                text=True,
                errors="replace",
            )
            error = done.stderr.strip()[-500:] if done.returncode else ""
            if error and error != self._last_error:
                log.error("ssh failed", extra={"host": self._host, "error": error})
            self._last_error = error


@cache
def tunnel(host: str, keys: Keys) -> Tunnel:
    return Tunnel(host, keys)
