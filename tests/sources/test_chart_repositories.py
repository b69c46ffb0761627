"""Published charts, from a real HTTPS server."""

import gzip
import hashlib
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
import trustme

from reconcile.sources.chart_repositories import ARCHIVE_BYTES, INDEX_BYTES, ChartRepositories, ChartRepositoryError
from tests.support.charts import ChartServer, trust
from tests.support.waiting import eventually

INDEX, ARCHIVE = "/charts/index.yaml", "/charts/shop-1.0.0.tgz"


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture
def server(authority, tmp_path, monkeypatch):
    trust(authority, tmp_path, monkeypatch)
    with ChartServer(authority) as server:
        server.publish(b"one")
        yield server


@pytest.fixture
def start(tmp_path):
    """A worker, on the cache that all of a test's workers share."""
    return lambda **options: ChartRepositories(tmp_path / "cache", **{"pauses": (0, 0)} | options)


def fetch(repositories, server, version="1.0.0"):
    return repositories.fetch(server.url, "shop", version).archive.data


def refusal(repositories, server, version="1.0.0"):
    with pytest.raises(ChartRepositoryError) as caught:
        fetch(repositories, server, version)
    return str(caught.value)


def drip(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
    while not handler.server.closing.wait(0.05):
        handler.wfile.write(b"x")


def test_many_threads_share_one_download(server, start):
    repositories = start()
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: fetch(repositories, server), range(16))) == {b"one"}
    assert server.requests == [INDEX, ARCHIVE]


def test_versions_match_as_semantic_versions(server, start):
    server.publish(b"two", "v2.1.0+build")
    assert fetch(start(), server, "2.1") == b"two"
    assert refusal(start(), server, "3.0.0").endswith("no version 3.0.0 of shop; it has v2.1.0+build, 1.0.0")


def test_a_version_published_a_moment_ago_is_found(server, start):
    repositories = start()
    fetch(repositories, server)
    server.publish(b"two", "2.0.0")
    assert fetch(repositories, server, "2.0.0") == b"two"


def test_the_first_address_is_used_and_may_redirect(server, start):
    server.publish(b"one", urls=[f"{server.url}/moved", "absent.tgz"])
    server.pages["/charts/moved"] = ARCHIVE
    assert fetch(start(), server) == b"one"


def test_a_digest_may_be_prefixed(server, start):
    server.publish(b"one", digest="sha256:" + hashlib.sha256(b"one").hexdigest().upper())
    assert start().fetch(server.url + "/", "shop", "1.0.0").warnings == ()


@pytest.mark.parametrize(("digest", "message"), [("0" * 64, "digest mismatch"), ("md5:00", "not a SHA-256 digest")])
def test_an_archive_that_its_digest_does_not_vouch_for_is_refused(server, start, digest, message):
    server.publish(b"one", digest=digest)
    assert message in refusal(start(), server)


def test_without_a_digest_there_is_a_warning_and_the_cache_serves_only_in_an_outage(server, start):
    server.publish(b"one", digest=None)
    assert "no digest for shop-1.0.0.tgz" in start().fetch(server.url, "shop", "1.0.0").warnings[0]
    server.pages[ARCHIVE] = b"two"
    assert fetch(start(), server) == b"two"
    server.pages.clear()
    assert fetch(start(), server) == b"two"


@pytest.mark.parametrize("outage", [503, b"<html>sign in</html>", b"entries: [}"])
def test_the_cache_outlasts_an_outage_and_a_restart(server, start, outage):
    fetch(start(), server)
    server.pages = {INDEX: outage}
    assert fetch(start(), server) == b"one"
    assert "index.yaml" in refusal(start(), server, "2.0.0")


def test_a_republished_or_damaged_archive_is_downloaded_again(server, start, tmp_path):
    fetch(start(), server)
    server.publish(b"rebuilt")
    assert fetch(start(), server) == b"rebuilt"
    for path in (tmp_path / "cache").iterdir():
        path.write_bytes(b"damaged")
    assert fetch(start(), server) == b"rebuilt"


def test_only_what_has_lain_unused_is_reclaimed(server, start, tmp_path):
    server.publish(b"two", "2.0.0")
    fetch(start(), server), fetch(start(), server, "2.0.0")
    for path in (tmp_path / "cache").iterdir():
        os.utime(path, (0, 0))
    fetch(start(), server)
    start().reclaim()
    assert {path.read_bytes() for path in (tmp_path / "cache").iterdir()} == {b"one", server.pages[INDEX]}


def cut_short(handler):
    handler.reply(200, b"o", **{"Content-Length": 3})


@pytest.mark.parametrize("fault", [408, 429, 502, cut_short])
def test_a_passing_fault_is_retried_twice(server, start, fault):
    server.queued[ARCHIVE] = [fault] * 5
    assert "cannot download" in refusal(start(), server)
    assert server.requests.count(ARCHIVE) == 3
    assert fetch(start(), server) == b"one"


def test_a_lasting_fault_is_not_retried(server, start):
    del server.pages[INDEX]
    assert "the server answered 404" in refusal(start(), server)
    assert server.requests == [INDEX]


def test_plain_http_is_refused_in_an_index_and_in_a_redirect(server, start):
    plain = server.url.replace("https://", "http://user:hunter2@") + "/a?token=hunter2"
    server.pages[ARCHIVE] = plain
    redirected = refusal(start(), server)
    server.publish(b"one", urls=[plain])
    assert refusal(start(), server) == redirected
    assert "only downloaded over HTTPS" in redirected
    assert "hunter2" not in redirected


def test_endless_redirects_are_refused(server, start):
    server.pages[INDEX] = INDEX
    assert "more than 10 redirects" in refusal(start(), server)


def test_an_untrusted_certificate_is_refused(server, start, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "set SSL_CERT_FILE" in refusal(start(), server)


@pytest.mark.parametrize(("path", "limit"), [(INDEX, INDEX_BYTES), (ARCHIVE, ARCHIVE_BYTES)])
def test_an_answer_past_the_limit_is_refused_even_if_it_is_compressed(server, start, path, limit):
    server.pages[path] = bytes(limit + 1)
    assert "larger than the limit" in refusal(start(), server)
    server.pages[path] = lambda handler: handler.reply(
        200, gzip.compress(bytes(limit + 1)), **{"Content-Encoding": "gzip"}
    )
    assert "larger than the limit" in refusal(start(), server)


def test_a_server_that_drips_meets_the_deadline(server, start):
    server.pages[INDEX] = drip
    assert refusal(start(deadline=0.5), server).endswith("timed out")


def test_a_repository_that_hangs_holds_up_no_other(server, start, authority):
    repositories = start()
    with ThreadPoolExecutor() as pool, ChartServer(authority) as slow:
        slow.queued[INDEX] = [drip]
        stuck = pool.submit(fetch, repositories, slow)
        eventually(lambda: slow.requests)
        assert fetch(repositories, server) == b"one"
        assert not stuck.done()


@pytest.fixture
def logins(tmp_path, monkeypatch):
    monkeypatch.setenv("SWARMCLI_CD_CHART_NETRC_FILE", str(tmp_path / "netrc"))
    return tmp_path / "netrc"


def behind_a_login(body, heard):
    def answer(handler):
        heard.append(handler.headers["Authorization"])
        handler.reply(*((200, body) if heard[-1] == "Basic Y2k6aHVudGVyMg==" else (401,)))

    return answer


def test_a_private_repository_gets_its_login_which_is_read_at_each_use(server, start, logins):
    server.pages = {path: behind_a_login(body, []) for path, body in server.pages.items()}
    repositories = start(fresh_seconds=0)
    logins.write_text("machine 127.0.0.1 login ci password old")
    assert "401; check the repository's address, and the login for 127.0.0.1" in refusal(repositories, server)
    logins.write_text("machine 127.0.0.1\r\n  login ci \r\n  password hunter2\r\n")
    assert fetch(repositories, server) == b"one"


def test_a_login_follows_no_redirect_to_another_host(server, start, logins, authority, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
    logins.write_text("machine 127.0.0.1 login ci password hunter2\ndefault login ci password hunter2")
    authority.issue_cert("127.0.0.1", "localhost").configure_cert(server.socket.context)
    server.pages["/moved"] = behind_a_login(b"one", heard := [])
    server.pages[ARCHIVE] = f"https://localhost:{server.server_port}/moved"
    assert "the server answered 401" in refusal(start(), server)
    assert heard == [None]


def test_a_faulty_file_of_logins_is_named_and_never_quoted(server, start, logins):
    assert "SWARMCLI_CD_CHART_NETRC_FILE: cannot read" in refusal(start(), server)
    for text in ("ci:hunter2", "\ufeffmachine 127.0.0.1 login ci password hunter2"):
        logins.write_text(text)
        assert (said := refusal(start(), server)).startswith(f"{logins} must be UTF-8 with no byte order mark")
        assert "hunter2" not in said
