"""The HTTP server."""

import logging
import os
import signal
import socket
import ssl

import uvicorn

from cdproject.flags import Configuration

log = logging.getLogger(__name__)


class ServerError(Exception):
    """The server cannot start. The text says why."""


class Server(uvicorn.Server):
    """Takes its port when it is made, so that a taken one is an error before anything else has started."""

    def __init__(self, flags: Configuration) -> None:
        config = uvicorn.Config(
            "cdproject.asgi:application",
            ssl_certfile=flags.tls_cert,
            ssl_keyfile=flags.tls_key,
            # Without a password, OpenSSL would ask the terminal for that of an encrypted key.
            ssl_keyfile_password="none",
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_graceful_shutdown=2,
        )
        if flags.tls_cert:
            _check_certificate(flags)
        config.load()
        super().__init__(config)
        self._socket = _listen(*flags.listen)
        # Uvicorn puts these handlers back when it is done, and raises the signal again.
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: self.stop())

    def serve_until_stopped(self) -> None:
        host, port = self._socket.getsockname()[:2]
        address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        log.info("listening", extra={"addr": address, "tls": self.config.is_ssl})
        self.run([self._socket])

    def stop(self) -> None:
        """May be called from any thread."""
        self.should_exit = True


def _check_certificate(flags: Configuration) -> None:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(str(flags.tls_cert), flags.tls_key, password="")
    except OSError as error:
        pair = f"--tls-cert {flags.tls_cert} and --tls-key {flags.tls_key}"
        raise ServerError(f"{pair} must be a PEM certificate and its unencrypted key: {error.strerror}") from None


def _listen(host: str, port: int) -> socket.socket:
    both = not host and socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if both or ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, dualstack_ipv6=both, backlog=2048)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise ServerError(f"cannot listen on {host}:{port}: {reason}; choose another address with --listen") from None
    # Connections inherit this. Without it, a reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
