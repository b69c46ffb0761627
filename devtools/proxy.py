"""A socket in front of a real Engine that records requests, and can drop the connection at chosen ones."""

import re
import shutil
import socket
import socketserver
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

REQUEST = re.compile(rb"(GET|POST|DELETE) (?:/v[\d.]+)?(/\S*) HTTP/1\.1\r\n")


class Proxy:
    def __init__(self, host: str) -> None:
        self.upstream = host.removeprefix("unix://")
        self.requests: list[str] = []
        self.cuts = 0
        self._cut: str | None = None
        self.before: Callable[[str], object] = lambda request: None
        """Called with each request line before the Engine gets it."""

    def __enter__(self) -> Self:
        self._folder = tempfile.mkdtemp(prefix="proxy-", dir="/tmp")
        self.host = f"unix://{self._folder}/docker.sock"
        self._server = socketserver.ThreadingUnixStreamServer(self.host.removeprefix("unix://"), self._serve)
        self._server.daemon_threads = True
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()
        shutil.rmtree(self._folder)

    def cut(self, prefix: str | None) -> None:
        self._cut, self.cuts = prefix, 0

    def _serve(self, client: socket.socket, *_: object) -> Any:
        with suppress(OSError), socket.socket(socket.AF_UNIX) as engine:
            engine.connect(self.upstream)
            threading.Thread(target=_copy, args=(engine, client), daemon=True).start()
            while data := client.recv(65536):
                if found := REQUEST.match(data):
                    request = f"{found[1].decode()} {found[2].decode()}"
                    if self._cut and request.startswith(self._cut):
                        self.cuts += 1
                        break
                    self.requests.append(request)
                    self.before(request)
                engine.sendall(data)
            engine.shutdown(socket.SHUT_RDWR)


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_RDWR)
