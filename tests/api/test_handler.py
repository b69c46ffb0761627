import re
import socket

import pytest

from tests.support.web import observed

MIB = 1024 * 1024


def first_line_of_reply(web, request):
    with socket.create_connection((web.base_url.host, web.base_url.port), timeout=30) as connection:
        connection.sendall(request)
        return connection.makefile("rb").readline()


@pytest.mark.parametrize(("path", "limit"), [("/api/v1/applications/edge/sync", MIB), ("/webhooks/git", 25 * MIB)])
def test_an_oversized_body_is_refused_before_any_of_it_is_sent(web, path, limit):
    request = f"POST {path} HTTP/1.1\r\nHost: x\r\nContent-Length: {limit + 1}\r\n\r\n"
    assert b" 413 " in first_line_of_reply(web, request.encode())
    assert web.post(path, content=b" " * limit).status_code == 404


def test_a_chunked_body_is_refused_as_soon_as_it_passes_the_limit(web):
    head = b"POST /api/v1/applications/edge/sync HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n"
    assert b" 413 " in first_line_of_reply(web, head + b"%x\r\n" % (2 * MIB) + b"x" * (MIB + 1))


@pytest.mark.filterwarnings("error")
def test_the_browsable_api_comes_with_its_static_files(web):
    observed("edge")
    page = web.get("/api/v1/applications", headers={"Accept": "text/html"})
    assert "git.example.com/team/edge.git" in page.text
    assets = re.findall(r'"(/assets/[^"]+)"', page.text)
    assert len(assets) > 3
    for asset in assets:
        reply = web.get(asset)
        assert (reply.status_code, bool(reply.content)) == (200, True)
    assert web.get("/assets/%2e%2e/settings.py").status_code == 404


def test_a_fault_of_ours_is_a_json_500_that_tells_nothing(web, caplog):
    observed("edge", status={})
    reply = web.get("/metrics")
    assert (reply.status_code, reply.json()) == (500, {"error": "internal error; see the controller's log"})
    assert "KeyError" in caplog.text
