"""The client against servers on loopback that are not the controller."""

import json
import signal
import ssl
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme

from cdproject.cli.client import Client
from cdproject.cli.connection import TOKEN, TOKEN_FILE, parse_server, proxy_for, read_token
from cdproject.cli.errors import CommandError, UnavailableError
from cdproject.cli.follow import Follower
from tests.support.cli import CommandLine, url_of

SECRET = "s3cret-token"
STATUS = b'{"appSet": {}, "applications": 0}'
cli = CommandLine({TOKEN: SECRET})


@pytest.fixture
def serve():
    """Starts servers that give one reply to everything, and keep each request's Authorization header in `seen`."""

    def start(status=200, body=STATUS, headers=(), certificate=None):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                server.seen.append(self.headers["Authorization"])
                self.send_response(status)
                for header in headers:
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(body)

            do_CONNECT = do_GET

        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        if certificate:
            certificate.configure_cert(context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.seen = []
        server.url = f"http{'s' if certificate else ''}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        stack.callback(server.shutdown)
        return server

    with ExitStack() as stack:
        yield start


def failure(url, ca_cert=None):
    with pytest.raises(CommandError) as caught:
        Client(url, ca_cert, SECRET).status()
    assert SECRET not in str(caught.value)
    return str(caught.value)


def test_with_no_server_it_says_where_it_looked(port):
    error = cli("app", "list", "--server", url_of(port), code=1).stderr
    assert error.startswith(f"Error: Cannot reach {url_of(port)}: Connection refused. Is the controller running?")


def test_a_healthcheck_gives_up_on_a_silent_server(port):
    port.listen()
    assert "sent nothing for 0.1s" in cli("healthcheck", "-server", url_of(port), "-timeout=100ms", code=1).stderr


def test_ctrl_c_is_quiet(port):
    port.listen()
    with cli.start("status", "--server", url_of(port)) as process, port.accept()[0] as accepted:
        accepted.recv(1)
        process.send_signal(signal.SIGINT)
        assert process.communicate() == ("", "")
    assert process.returncode == 130


@pytest.mark.parametrize(
    ("status", "body", "said"),
    [
        (200, b"<html>Welcome</html>", "is not from swarmcli-cd. Check --server"),
        (200, b"[1]", "is not from swarmcli-cd"),
        (200, b"\xff\xfe\xfd", "is not from swarmcli-cd"),
        (404, b"404 page not found", "is not from swarmcli-cd"),
        (502, b"Bad Gateway", "The controller behind it may be down."),
        (400, b'{"error": "Bearer s3cret-token?"}', "refused: Bearer [token]?"),
    ],
)
def test_a_reply_that_is_not_ours_is_called_that(serve, status, body, said):
    assert said in failure(serve(status, body).url)


def test_any_web_page_does_not_pass_for_a_live_controller(serve):
    with pytest.raises(UnavailableError, match="not from swarmcli-cd"):
        Client(serve(body=b"<html>").url, None, "").check_alive()


def test_a_reply_of_an_unknown_shape_gives_no_traceback(serve):
    server = serve(body=b'{"applications": [{"spec": 1}]}')
    assert "may be another version" in cli("app", "list", "--server", server.url, code=1).stderr


@pytest.mark.parametrize("other", [{"requestedAt": "later"}, {"actor": "bob"}, {"kind": "restart"}])
def test_another_operation_under_the_same_id_does_not_pass_for_the_awaited_one(serve, other):
    ours = {"kind": "sync", "state": "rolling-out", "actor": "admin", "requestedAt": "earlier", "startedAt": "earlier"}
    server = serve(body=json.dumps(ours | other | {"state": "succeeded", "progress": []}).encode())
    with pytest.raises(CommandError, match="its outcome is unknown"):
        Follower(Client(server.url, None, SECRET), "shop", "sync", 1, ours).follow("1m", print)


def test_a_redirect_is_reported_and_not_followed(serve):
    elsewhere = serve()
    assert f"redirects to {elsewhere.url}" in failure(serve(307, headers=[("Location", elsewhere.url)]).url)
    assert elsewhere.seen == []


def test_plain_http_never_goes_through_a_proxy(serve):
    server, proxy = serve(), serve()
    cli("status", "--server", server.url, env=dict.fromkeys(("http_proxy", "HTTP_PROXY", "ALL_PROXY"), proxy.url))
    assert (server.seen, proxy.seen) == ([f"Bearer {SECRET}"], [])


def test_a_proxy_that_is_asked_for_a_tunnel_is_not_shown_the_token(serve):
    proxy = serve(403)
    error = cli("status", "--server", "https://cd.invalid", env={"HTTPS_PROXY": proxy.url}, code=1).stderr
    assert "through the proxy in HTTPS_PROXY" in error
    assert proxy.seen == [None]


@pytest.mark.parametrize(
    ("server", "proxied"),
    [
        ("https://cd.example.com", True),
        ("http://cd.example.com", False),
        ("https://cd.example.org:8443", False),
        ("https://[::1]:8443", False),
    ],
)
def test_only_https_to_another_machine_is_tunnelled(monkeypatch, server, proxied):
    for variable in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(variable, "http://proxy.example.com")
    monkeypatch.setenv("no_proxy", "example.org")
    assert bool(proxy_for(parse_server(server))) is proxied


def test_a_certificate_must_be_trusted_except_by_a_healthcheck_on_loopback(serve, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(ca_cert := tmp_path / "ca.pem")
    (certificate := authority.issue_cert("127.0.0.1")).cert_chain_pems[0].write_to_path(own := tmp_path / "own.pem")
    server = serve(certificate=certificate)
    misnamed = serve(body=b"ok\n", certificate=authority.issue_cert("cd.example.com"))

    assert "Set --ca-cert" in failure(server.url)
    assert "a name that the certificate lists" in failure(misnamed.url, ca_cert)
    assert server.seen == misnamed.seen == []
    assert Client(server.url, own, SECRET).status()["applications"] == 0
    cli("status", "--server", server.url, env={"SWARMCLI_CD_CA_CERT": str(ca_cert)})
    assert cli("healthcheck", "--server", misnamed.url).stdout == "ok\n"
    assert misnamed.seen == [None]


def test_the_wrong_scheme_is_pointed_out(serve):
    assert "use http://" in failure(serve().url.replace("http", "https"))
    assert "use https://" in failure(serve(certificate=trustme.CA().issue_cert("x")).url.replace("https", "http"))


def test_a_bad_ca_file_is_named(port, tmp_path):
    url = url_of(port).replace("http", "https")
    assert f"Cannot read the CA certificate {tmp_path}/ca.pem" in failure(url, tmp_path / "ca.pem")
    (tmp_path / "ca.pem").write_text("junk")
    assert "holds no PEM certificate" in failure(url, tmp_path / "ca.pem")


def test_a_token_file_wins_however_it_was_saved(monkeypatch, tmp_path):
    (tmp_path / "token").write_text(f"\ufeff{SECRET}\r\n")
    monkeypatch.setenv(TOKEN, "other")
    monkeypatch.setenv(TOKEN_FILE, str(tmp_path / "token"))
    assert read_token() == SECRET


@pytest.mark.parametrize(("variable", "value"), [(TOKEN_FILE, SECRET), (TOKEN, f"{SECRET}\nmore")])
def test_a_misplaced_token_is_not_printed(monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(CommandError, match=variable) as caught:
        read_token()
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize(
    "url", [f"https://admin:{SECRET}@h", "h:8080", "ftp://h", f"http://h:{SECRET}", "http://h/a b"]
)
def test_a_bad_address_is_refused_without_being_quoted(url):
    with pytest.raises(ValueError, match=r"^must") as caught:
        parse_server(url)
    assert SECRET not in str(caught.value)


def test_a_healthcheck_beside_a_controller_with_tls_uses_https():
    assert "http://127.0.0.1:8080" in cli("healthcheck", "--help").stdout
    assert "https://127.0.0.1:8080" in cli("healthcheck", "--help", env={"SWARMCLI_CD_TLS_CERT": "cert.pem"}).stdout
