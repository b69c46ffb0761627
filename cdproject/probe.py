"""/healthz for the roles that serve no API, so that one health check fits every container of the image."""

from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cdproject.server import listen
from cdproject.threads import Threads


class _Healthy(BaseHTTPRequestHandler):
    timeout = 5

    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.end_headers()
        self.wfile.write(b"ok\n")

    def log_message(self, *_: object) -> None:
        """A probe is not news."""


def serve(address: tuple[str, int], threads: Threads) -> None:
    server = ThreadingHTTPServer(address, _Healthy, bind_and_activate=False)
    server.socket.close()
    server.socket = listen(*address, flag="--health-listen")
    threads.run("probe", server.serve_forever)
