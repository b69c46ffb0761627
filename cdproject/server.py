"""The HTTP server."""

import asyncio
import logging
import os
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import uvicorn

from cdproject.flags import Configuration

if TYPE_CHECKING:
    from api.handler import Handler

THREADS = 12
"""Requests share these, and each keeps one database connection."""
GRACE_SECONDS = 1

log = logging.getLogger(__name__)


class ServerError(Exception):
    """The server cannot start. The text says why."""


class Server(uvicorn.Server):
    """Takes its port when it is made, so that a taken one is an error before anything else has started."""

    def __init__(self, application: "Handler", flags: Configuration) -> None:
        config = uvicorn.Config(
            application,
            ssl_certfile=flags.tls_cert,
            ssl_keyfile=flags.tls_key,
            http="h11",
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_graceful_shutdown=2 * GRACE_SECONDS,
        )
        if flags.tls_cert:
            _check_certificate(flags)
        config.load()
        super().__init__(config)
        self._socket = listen(*flags.listen, flag="--listen")
        self._application = application

    @property
    def address(self) -> str:
        host, port = self._socket.getsockname()[:2]
        return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"

    def serve_until_stopped(self) -> None:
        log.info("listening", extra={"addr": self.address, "tls": self.config.is_ssl})
        self.run([self._socket])

    def stop(self) -> None:
        """May be called from any thread."""
        self.should_exit = True

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(THREADS, "web"))
        await super().startup(sockets)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._application.end_streams()
        asyncio.get_running_loop().call_later(GRACE_SECONDS, self._hang_up)
        await super().shutdown(sockets)

    def _hang_up(self) -> None:
        """On clients that have stopped reading, which uvicorn would wait for and then log as errors."""
        for connection in list(self.server_state.connections):
            connection.transport.abort()


def _check_certificate(flags: Configuration) -> None:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(str(flags.tls_cert), flags.tls_key, password="")
    except OSError as error:
        pair = f"--tls-cert {flags.tls_cert} and --tls-key {flags.tls_key}"
        raise ServerError(f"{pair} must be a PEM certificate and its unencrypted key: {error.strerror}") from None


def listen(host: str, port: int, *, flag: str) -> socket.socket:
    both = not host and socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if both or ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, dualstack_ipv6=both, backlog=2048)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise ServerError(f"cannot listen on {host}:{port}: {reason}; choose another address with {flag}") from None
    # Connections inherit this. Without it, a reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
