"""Real git servers on loopback, each serving the repositories in one folder. Use them in a `with` block."""

import base64
import getpass
import os
import shutil
import socketserver
import ssl
import subprocess
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import trustme

from tests.support.git import ENVIRONMENT


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.port = self.server_address[1]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Authority:
    """A certificate authority. Git trusts it when SSL_CERT_FILE is its `file`."""

    def __init__(self, folder):
        authority = trustme.CA()
        self.file = Path(folder) / "authority.pem"
        authority.cert_pem.write_to_path(self.file)
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("127.0.0.1", "localhost").configure_cert(self.context)


@dataclass(frozen=True)
class Request:
    path: str
    login: str | None
    body: bytes


class HttpServer(_Server):
    """`git http-backend`, behind TLS if an authority is given. `login` is the USER:TOKEN that it demands."""

    def __init__(self, root, authority=None, login=None):
        super().__init__(_HttpHandler)
        self.root, self.authority, self.login = Path(root), authority, login
        self.requests = []
        self.redirects = {}
        """A repository's name to the URL that it moved to."""
        self.answer = None
        """A function of the request that may give a status and a text to answer with instead."""

    def url(self, name):
        return f"{'https' if self.authority else 'http'}://127.0.0.1:{self.port}/{name}"

    def finish_request(self, request, address):
        with suppress(OSError), self._secured(request) as peer:
            super().finish_request(peer, address)

    def _secured(self, peer):
        return self.authority.context.wrap_socket(peer, server_side=True) if self.authority else peer


class _HttpHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        basic = self.headers.get("Authorization")
        login = base64.b64decode(basic.split()[1]).decode() if basic else None
        request = Request(self.path, login, self.rfile.read(int(self.headers.get("Content-Length", 0))))
        self.server.requests.append(request)
        name, _, rest = self.path[1:].partition("/")
        if self.server.answer and (answer := self.server.answer(request)):
            self._reply(answer[0], {"Content-Type": "text/plain"}, answer[1].encode())
        elif self.server.login and login != self.server.login:
            self._reply(401, {"WWW-Authenticate": 'Basic realm="git"'})
        elif name in self.server.redirects:
            self._reply(301, {"Location": f"{self.server.redirects[name]}/{rest}"})
        else:
            self._run_backend(request.body)

    do_POST = do_GET

    def _run_backend(self, body):
        path, _, query = self.path.partition("?")
        variables = {
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        done = subprocess.run(["git", "http-backend"], env=ENVIRONMENT | variables, input=body, capture_output=True)
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self._reply(int(headers.pop("Status", "200")[:3]), headers, content)

    def _reply(self, status, headers, content=b""):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


def make_key(path, passphrase=""):
    """Write a new SSH key pair, and give the private key's path."""
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-f", path], check=True)
    return Path(path)


class SshServer(_Server):
    """OpenSSH's sshd. It lets in `key`, and `known_hosts` is a file that vouches for it."""

    def __init__(self, root, folder):
        super().__init__(_SshHandler)
        self.root, self.connections = Path(root), 0
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        self.key, host_key = make_key(folder / "client"), make_key(folder / "host")
        self.known_hosts = folder / "known_hosts"
        self.known_hosts.write_text(f"[127.0.0.1]:{self.port} {Path(f'{host_key}.pub').read_text()}")
        options = [f"HostKey={host_key}", f"AuthorizedKeysFile={self.key}.pub", "StrictModes=no"]
        options += ["AuthenticationMethods=publickey", "AcceptEnv=GIT_PROTOCOL", "DisableForwarding=yes"]
        options += ["KexAlgorithms=curve25519-sha256", 'ForceCommand=git shell -c "$SSH_ORIGINAL_COMMAND"']
        sshd = shutil.which("sshd", path=os.environ["PATH"] + ":/usr/sbin")
        assert sshd, "these tests need sshd: apt-get install openssh-server"
        self.command = [sshd, "-i", "-e", "-f", os.devnull, *(f"-o{option}" for option in options)]
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)

    def url(self, name):
        return f"ssh://{getpass.getuser()}@127.0.0.1:{self.port}{self.root / name}"


class _SshHandler(socketserver.BaseRequestHandler):
    def handle(self):
        self.server.connections += 1
        subprocess.run(self.server.command, stdin=self.request, stdout=self.request, stderr=subprocess.DEVNULL)


class HangingServer(_Server):
    """Accepts connections and never answers. `waiting` holds the ones that are still open."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(_HangingHandler)
        self.waiting, self.connections = set(), 0

    def url(self, name="repository"):
        return f"https://127.0.0.1:{self.port}/{name}"


class _HangingHandler(socketserver.BaseRequestHandler):
    def handle(self):
        self.server.connections += 1
        self.server.waiting.add(self)
        with suppress(OSError):
            while self.request.recv(4096):
                pass
        self.server.waiting.discard(self)
