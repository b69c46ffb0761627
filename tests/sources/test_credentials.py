import base64
import os
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from reconcile.sources.mirrors import GitError, Remote
from tests.support.git_servers import HttpServer, make_key

TOKEN = "s3cr3t-t0ken"
LOGIN = f"x-access-token:{TOKEN}"
SPELLINGS = (TOKEN, base64.b64encode(LOGIN.encode()).decode())


@pytest.fixture
def main(infra, secrets_folder):
    (secrets_folder / "token").write_text(f"{TOKEN}\n")
    return infra.commit({"a": "1"})


def failure(mirrors, remote):
    with pytest.raises(GitError) as raised:
        mirrors.fetch(remote, ["main"])
    assert "\n" not in str(raised.value)
    assert not any(spelling in str(raised.value) for spelling in SPELLINGS)
    return str(raised.value)


def command_lines(pid):
    """The arguments of every process that descends from one."""
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            for child in children.read_text().split():
                yield Path(f"/proc/{child}/cmdline").read_text()
                yield from command_lines(child)


@pytest.mark.parametrize(
    ("saved", "login"),
    [(TOKEN, LOGIN), (f"\ufeff {TOKEN}\r\n", LOGIN), (f"deploy:{TOKEN}:more\n", f"deploy:{TOKEN}:more")],
)
def test_a_secret_holds_a_token_with_or_without_a_user(mirrors, main, serve_https, secrets_folder, saved, login):
    (secrets_folder / "token").write_text(saved)
    assert mirrors.fetch(Remote(serve_https(login).url("infra"), "token"), ["main"]) == {"main": main}


def test_the_default_token_serves_only_remotes_that_name_no_secret(open_mirrors, main, serve_https):
    mirrors, server = open_mirrors(token=("robot", "default")), serve_https("robot:default")
    assert mirrors.fetch(Remote(server.url("infra")), ["main"]) == {"main": main}
    assert "access was refused" in failure(mirrors, Remote(server.url("infra"), "token"))


def test_a_rotated_secret_is_used_at_once(mirrors, main, serve_https, secrets_folder):
    remote = Remote(serve_https("x-access-token:new").url("infra"), "token")
    assert "access was refused" in failure(mirrors, remote)
    (secrets_folder / "token").write_text("new")
    assert mirrors.fetch(remote, ["main"]) == {"main": main}


def test_a_token_reaches_no_argument_file_or_log(mirrors, main, serve_https, tmp_path, caplog):
    caplog.set_level("DEBUG")
    server, arguments = serve_https(LOGIN), []
    server.answer = lambda _: arguments.extend(command_lines(os.getpid()))
    mirrors.fetch(Remote(server.url("infra"), "token"), ["main"])
    assert any("remote-https" in line for line in arguments)
    files = [path.read_text("latin-1") for path in (tmp_path / "mirrors").rglob("*") if path.is_file()]
    assert not any(spelling in text for text in (*arguments, *files, caplog.text) for spelling in SPELLINGS)


def test_a_server_that_repeats_the_token_does_not_get_it_into_an_error(mirrors, main, serve_https):
    server = serve_https()
    server.answer = lambda request: (500, f"no \x1b[2Jluck for {request.login} {SPELLINGS[1]}")
    message = failure(mirrors, Remote(server.url("infra"), "token"))
    assert "luck for x-access-token:*** ***" in message
    assert message.isprintable()


def test_a_mirror_is_closed_to_whoever_lacks_its_credential(mirrors, main, serve_https):
    url = serve_https(LOGIN).url("infra")
    mirrors.fetch(Remote(url, "token"), ["main"])
    assert "access was refused" in failure(mirrors, Remote(url))
    assert not mirrors.has(Remote(url), main)
    with pytest.raises(GitError):
        mirrors.files(Remote(url), main)


def test_the_hosts_own_logins_are_not_used(mirrors, main, serve_https, tmp_path, monkeypatch):
    server = serve_https(LOGIN)
    (tmp_path / ".netrc").write_text(f"machine 127.0.0.1 login x-access-token password {TOKEN}\n")
    (tmp_path / "ask").write_text(f"#!/bin/sh\necho {TOKEN}\n")
    (tmp_path / "ask").chmod(0o700)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_ASKPASS", str(tmp_path / "ask"))
    assert "access was refused" in failure(mirrors, Remote(server.url("infra")))
    assert {request.login for request in server.requests} == {None}


def test_a_redirect_on_the_same_host_keeps_the_token(mirrors, main, serve_https):
    server = serve_https(LOGIN)
    server.redirects = {"old": "/older", "older": server.url("infra")}
    assert mirrors.fetch(Remote(server.url("old"), "token"), ["main"]) == {"main": main}


@pytest.mark.parametrize("secret", ["token", None])
def test_a_redirect_to_another_host_is_followed_without_the_token(open_mirrors, main, serve_https, secret):
    mirrors, server, other = open_mirrors(token=("", TOKEN)), serve_https(LOGIN), serve_https()
    server.redirects["old"] = other.url("infra")
    assert mirrors.fetch(Remote(server.url("old"), secret), ["main"]) == {"main": main}
    other.login = LOGIN
    assert "access was refused" in failure(mirrors, Remote(server.url("old"), secret))
    assert {request.login for request in other.requests} == {None}


def test_a_redirect_to_plain_http_a_local_path_or_itself_is_refused(mirrors, infra, main, serve_https, served):
    server = serve_https()
    with HttpServer(served) as plain:
        server.redirects = {"plain": plain.url("infra"), "local": infra.path.as_uri(), "loop": "/loop"}
        for name in server.redirects:
            assert "redirects" in failure(mirrors, Remote(server.url(name)))
        assert plain.requests == []
        assert mirrors.fetch(Remote(plain.url("infra")), ["main"]) == {"main": main}


def test_an_untrusted_certificate_is_refused_whatever_the_host_says(mirrors, main, serve_https, monkeypatch):
    server = serve_https()
    monkeypatch.delenv("SSL_CERT_FILE")
    monkeypatch.setenv("GIT_SSL_NO_VERIFY", "1")
    assert "set SSL_CERT_FILE" in failure(mirrors, Remote(server.url("infra"), "token"))
    assert server.requests == []


def test_the_proxy_variables_apply(mirrors, served, monkeypatch):
    with HttpServer(served) as proxy:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("https_proxy", proxy.url(""))
        # The server stands in for a proxy that refuses to tunnel, so nothing leaves this machine.
        assert "501" in failure(mirrors, Remote("https://git.invalid/infra"))


def test_an_outage_is_told_from_a_wrong_url_and_keeps_the_mirror(mirrors, main, serve_https):
    server = serve_https()
    remote = Remote(server.url("infra"))
    mirrors.fetch(remote, ["main"])
    assert "no git repository is there" in failure(mirrors, Remote(server.url("typo")))
    for status, said in ((503, "the server is unavailable"), (418, "418")):
        server.answer = lambda _, status=status: (status, "corrupt")
        assert said in failure(mirrors, remote)
        assert mirrors.has(remote, main)


def test_a_secret_of_the_wrong_kind_is_named_and_never_sent(mirrors, main, serve_https, sshd, secrets_folder):
    server = serve_https()
    (secrets_folder / "lines").write_text("one\ntwo\n")
    assert "the secret key is an SSH private key" in failure(mirrors, Remote(server.url("infra"), "key"))
    assert "the secret lines must be one line" in failure(mirrors, Remote(server.url("infra"), "lines"))
    assert "docker secret create absent" in failure(mirrors, Remote(server.url("infra"), "absent"))
    assert "the secret token is not an SSH private key" in failure(mirrors, Remote(sshd.url("infra"), "token"))
    assert "no SSH key is meant for 127.0.0.1" in failure(mirrors, Remote(sshd.url("infra")))
    assert (server.requests, sshd.connections) == ([], 0)


def test_a_remote_refuses_a_credential_in_its_url():
    with pytest.raises(GitError, match="must not hold a user name or password") as raised:
        Remote(f"https://{LOGIN}@git.invalid/infra")
    assert TOKEN not in str(raised.value)


def test_an_ssh_key_works_as_people_save_it(open_mirrors, main, sshd, secrets_folder, tmp_path, monkeypatch):
    scratch = tmp_path / "100% scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    known_hosts = sshd.known_hosts.rename(tmp_path / "known 100% hosts")
    (secrets_folder / "key").write_bytes(b"\xef\xbb\xbf" + sshd.key.read_bytes().replace(b"\n", b"\r\n").strip())
    (secrets_folder / "key").chmod(0o444)
    assert open_mirrors(known_hosts).fetch(Remote(sshd.url("infra"), "key"), ["main"]) == {"main": main}
    assert list(scratch.iterdir()) == []


def test_an_unknown_or_changed_host_key_is_refused_with_the_remedy(open_mirrors, main, sshd, tmp_path):
    remote, scan = Remote(sshd.url("infra"), "key"), f"`ssh-keyscan -p {sshd.port} 127.0.0.1`"
    for known_hosts in (None, tmp_path / "absent"):
        assert f"is unknown; check the output of {scan}" in failure(open_mirrors(known_hosts), remote)
    sshd.known_hosts.write_text(f"[127.0.0.1]:{sshd.port} {Path(f'{sshd.key}.pub').read_text()}")
    assert "differs from the one in --known-hosts" in failure(open_mirrors(sshd.known_hosts), remote)


@pytest.mark.parametrize("passphrase", ["", "never asked for"])
def test_a_key_that_the_server_refuses_is_one_clear_error(open_mirrors, main, sshd, secrets_folder, passphrase):
    make_key(secrets_folder / "other", passphrase)
    assert "the SSH key was refused" in failure(open_mirrors(sshd.known_hosts), Remote(sshd.url("infra"), "other"))
