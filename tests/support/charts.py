"""Charts written in a test, rendered, packaged and published."""

import hashlib
import io
import ssl
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from reconcile import yamlfile
from reconcile.appset.types import ChartSource, Source
from reconcile.charts.gotemplate.chart import render_templates
from reconcile.charts.job import Job, TemplateFile
from reconcile.charts.values import read_values
from reconcile.desired import Chart
from reconcile.errors import InputError
from reconcile.files import File
from reconcile.render_charts import render_charts
from tests.support.files import MemoryFiles
from tests.support.stacks import digest

METADATA = "name: shop\nversion: 1.0.0\n"
WEB = "services:\n  web:\n    image: tiny:1\n"


def job(template, values="", *, secret=False, schema=None):
    merged = read_values([File("values.yaml", values.encode(), secret)])
    schema = schema and TemplateFile("values.schema.json", "values.schema.json", schema)
    return Job("store", Chart("shop", "1.0.0", "7"), (TemplateFile("t", "t.yaml", template),), merged, schema)


def evaluate(template, values="", *, secret=False):
    """A template's output, made in this process."""
    return render_templates(job(template, values, secret=secret)).outputs["t"].text


def chart(template=WEB, folder="shop", **members):
    """The files of a chart. `members` are more of them, by path."""
    members = {"Chart.yaml": METADATA, "templates/stack.yaml": template} | members
    return {f"{folder}/{member}": data for member, data in members.items()}


def render_all(files, *, sensitive=(), repositories=None, digest=digest, **source):
    source = Source(repo_url="/repository", revision="main", **source)
    return render_charts(source, MemoryFiles(files, sensitive), repositories, digest)


def render(files, *, values=(), path="shop", release="store", **options):
    (rendered,) = render_all(files, chart=ChartSource(release=release, path=path, values=values), **options)
    return rendered


def refusal(files, renderer=render, **options):
    with pytest.raises(InputError) as caught:
        renderer(files, **options)
    return str(caught.value)


def manifest(release):
    return yamlfile.load(release.stack.manifest.encode(), "manifest").value


def package(files, *entries):
    """A .tgz of the files, and of further TarInfo entries with no content."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1) as tar:
        for path, data in MemoryFiles(files).files.items():
            entry = tarfile.TarInfo(path)
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
        for entry in entries:
            tar.addfile(entry)
    return buffer.getvalue()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        queued = self.server.queued.get(self.path)
        answer = queued.pop(0) if queued else self.server.pages.get(self.path, 404)
        if callable(answer):
            answer(self)
        elif isinstance(answer, bytes):
            self.reply(200, answer)
        elif isinstance(answer, str):
            self.reply(302, Location=answer)
        else:
            self.reply(answer)

    def reply(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class ChartServer(ThreadingHTTPServer):
    """HTTPS on loopback. A page is a body, a status, a redirect's target or a function; `queued` ones come first."""

    def __init__(self, authority):
        super().__init__(("127.0.0.1", 0), _Handler)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("127.0.0.1").configure_cert(context)
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"https://127.0.0.1:{self.server_port}/charts"
        self.pages, self.queued, self.requests = {}, {}, []
        self.closing = threading.Event()
        self._entries = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Clients that hang up are expected."""

    def publish(self, archive, version="1.0.0", **keys):
        name = f"shop-{version}.tgz"
        entry = {"version": version, "urls": [name], "digest": hashlib.sha256(archive).hexdigest()} | keys
        self._entries = [entry, *(other for other in self._entries if other["version"] != version)]
        self.pages[f"/charts/{name}"] = archive
        self.pages["/charts/index.yaml"] = yamlfile.dump({"entries": {"shop": self._entries}}).encode()


def trust(authority, folder, monkeypatch):
    authority.cert_pem.write_to_path(folder / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(folder / "authority.pem"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
