"""Repositories, mirrors of them, and servers between the two."""

from contextlib import ExitStack

import pytest

from reconcile.sources.mirrors import Mirrors
from reconcile.sources.mounted import MountedSecrets
from tests.support.git import Repository
from tests.support.git_servers import Authority, HttpServer, SshServer


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def served(tmp_path):
    """The folder that holds a test's repositories."""
    return tmp_path / "served"


@pytest.fixture
def infra(served):
    return Repository(served / "infra")


@pytest.fixture
def secrets_folder(tmp_path):
    (tmp_path / "secrets").mkdir()
    return tmp_path / "secrets"


@pytest.fixture
def open_mirrors(tmp_path, secrets_folder, cleanup):
    def open_(known_hosts=None, token=None, **options):
        mirrors = Mirrors(tmp_path / "mirrors", MountedSecrets(secrets_folder), known_hosts, lambda: token, **options)
        cleanup.callback(mirrors.close)
        return mirrors

    return open_


@pytest.fixture
def mirrors(open_mirrors):
    return open_mirrors()


@pytest.fixture(scope="session")
def git_authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture
def serve_https(served, git_authority, cleanup, monkeypatch):
    for name in ("GIT_SSL_CAINFO", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SSL_CERT_FILE", str(git_authority.file))
    return lambda login=None: cleanup.enter_context(HttpServer(served, git_authority, login))


@pytest.fixture
def sshd(served, tmp_path, secrets_folder):
    """An SSH server whose key is mounted as the secret `key`."""
    with SshServer(served, tmp_path / "ssh") as server:
        (secrets_folder / "key").write_bytes(server.key.read_bytes())
        yield server
