"""Servers on loopback that keep the notifications they are sent. Use them in a `with` block."""

import email
import email.policy
import json
import socket
from contextlib import contextmanager
from types import SimpleNamespace

from aiosmtpd.controller import Controller

from tests.support.git_servers import HttpServer


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Webhook(HttpServer):
    def __init__(self):
        super().__init__("/nonexistent")
        self.status, self.taken = 200, []
        self.answer = self._take

    def apprise_url(self, path="hook"):
        return f"json://127.0.0.1:{self.port}/{path}"

    def titles(self, path="hook"):
        return [message["title"] for at, message in self.taken if at == f"/{path}"]

    def _take(self, request):
        if (status := self.status) == 200:
            self.taken.append((request.path, json.loads(request.body)))
        return status, f"answering {request.path} for {request.login}"


@contextmanager
def mailbox():
    async def keep(_server, _session, envelope):
        box.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    port = free_port()
    box = SimpleNamespace(mails=[], url=f"mailto://127.0.0.1:{port}?from=cd@example.com&to=ops@example.com")
    server = Controller(SimpleNamespace(handle_DATA=keep), "127.0.0.1", port, server_hostname="localhost")
    server.start()
    try:
        yield box
    finally:
        server.stop()
