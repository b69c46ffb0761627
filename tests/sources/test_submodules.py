import shutil
from pathlib import Path

import pytest

from reconcile.files import FileError, MissingFileError
from reconcile.sources.mirrors import Remote
from tests.support.git import Repository
from tests.support.git_servers import HangingServer, SshServer


@pytest.fixture
def library(served):
    return Repository(served / "library")


@pytest.fixture
def pinned(library):
    pinned = library.commit({"a": "pinned"})
    library.commit({"a": "later"})
    return pinned


def fetch(mirrors, remote):
    return mirrors.files(remote, mirrors.fetch(remote, ["main"])["main"])


def refusal(files, path="lib/a"):
    with pytest.raises(FileError, match="the submodule lib cannot be read") as raised:
        files.read(path)
    assert not isinstance(raised.value, MissingFileError)
    return str(raised.value)


def test_submodules_at_any_depth_are_read_at_their_pinned_commits_offline(open_mirrors, infra, library, served):
    inner = Repository(served / "inner")
    library.commit({"up": Path("../../top")})
    pinned = library.pin("inner", "../inner", inner.commit({"a": "pinned"}))
    inner.commit({"a": "later"})
    infra.commit({"top": "top", "link": Path("vendor/lib/inner/a")})
    main, remote = infra.pin("vendor/lib", library.url, pinned), Remote(infra.url)
    open_mirrors().fetch(remote, ["main"])
    shutil.rmtree(served)
    files = open_mirrors().files(remote, main)
    assert files.walk("vendor") == ["vendor/lib/.gitmodules", "vendor/lib/inner/a", "vendor/lib/up"]
    assert [files.read(path).data for path in ("link", "vendor/lib/up")] == [b"pinned", b"top"]


def test_moving_a_pin_changes_only_the_files_that_differ(mirrors, infra, library, pinned):
    remote, old = Remote(infra.url), infra.pin("lib", library.url, library.commit({"same": ""}))
    before = fetch(mirrors, remote)
    new = infra.pin("lib", library.url, library.commit({"a": "moved"}))
    after = fetch(mirrors, remote)
    assert mirrors.changed_paths(remote, old, new) == {"lib/a"}
    assert [before.version(path) == after.version(path) for path in ("lib/same", "lib/a")] == [True, False]


def test_a_lock_that_a_killed_fetch_left_does_not_block_a_submodule(mirrors, infra, library, pinned, tmp_path):
    infra.pin("lib", library.url, pinned)
    fetch(mirrors, Remote(infra.url))
    [branch] = tmp_path.glob("mirrors/*/refs/submodules/*/heads/main")
    branch.with_suffix(".lock").touch()
    infra.pin("lib", library.url, library.commit({"a": "moved"}))
    assert fetch(mirrors, Remote(infra.url)).read("lib/a").data == b"moved"
    assert list(branch.parent.iterdir()) == [branch]


def test_a_commit_is_not_had_until_its_submodules_are(mirrors, infra, library, pinned):
    remote, old = Remote(infra.url), infra.pin("lib", library.url, pinned)
    infra.pin("lib", Repository(library.path.with_name("other")).url, "1" * 40)
    mirrors.fetch(remote, ["main"])
    assert not mirrors.has(remote, old)
    mirrors.fetch(remote, [old])
    assert mirrors.has(remote, old)


def test_a_broken_submodule_fails_only_its_readers_until_it_is_mended(mirrors, infra, library, pinned, served):
    infra.commit({"top": "top"})
    remote, main = Remote(infra.url), infra.pin("lib", "../moved", pinned)
    files = fetch(mirrors, remote)
    assert mirrors.has(remote, main)
    assert files.read("top").data == b"top"
    assert "no git repository is there" in refusal(files)
    broken = files.version("lib/a")
    library.path.rename(served / "moved")
    assert fetch(mirrors, remote).read("lib/a").data == b"pinned"
    assert broken not in (None, files.version("lib/a"))


def test_a_pin_that_was_never_pushed_or_has_no_url_says_so(mirrors, infra, library, pinned):
    infra.pin("lib", library.url, "1" * 40)
    assert "does not have the pinned commit" in refusal(fetch(mirrors, Remote(infra.url)))
    infra.pin("lib", library.url, "2" * 40)
    infra.commit({".gitmodules": "[broken"})
    assert "check that it has a URL in .gitmodules" in refusal(fetch(mirrors, Remote(infra.url)))


def test_a_submodule_that_hangs_is_not_waited_for_at_every_fetch(open_mirrors, infra, pinned):
    mirrors = open_mirrors(timeout=2)
    with HangingServer() as server:
        infra.pin("lib", server.url(), pinned)
        for _ in range(2):
            assert "no answer" in refusal(fetch(mirrors, Remote(infra.url)))
        assert server.connections == 1


@pytest.mark.parametrize("url", ["../library", "git@127.0.0.1:library"])
def test_a_submodule_on_the_same_host_gets_the_token(open_mirrors, infra, pinned, serve_https, url):
    infra.pin("lib", url, pinned)
    files = fetch(open_mirrors(token=("u", "t")), Remote(serve_https("u:t").url("infra")))
    assert files.read("lib/a").data == b"pinned"


@pytest.mark.parametrize("secret", ["token", None])
def test_another_host_learns_no_token_and_no_commit(open_mirrors, infra, pinned, serve_https, secrets_folder, secret):
    (secrets_folder / "token").write_text("u:t")
    mirrors, server, other = open_mirrors(token=("u", "t")), serve_https("u:t"), serve_https("u:t")
    remote, main = Remote(server.url("infra"), secret), infra.pin("lib", other.url("library"), pinned)
    assert "access was refused" in refusal(fetch(mirrors, remote))
    other.login = None
    assert fetch(mirrors, remote).read("lib/a").data == b"pinned"
    assert not any(request.login or main.encode() in request.body for request in other.requests)


def test_an_ssh_key_is_offered_only_to_its_own_host(open_mirrors, infra, library, pinned, sshd, served, tmp_path):
    with SshServer(served, tmp_path / "other") as other:
        infra.pin("near", "../library", pinned)
        infra.pin("lib", other.url("library"), "1" * 40)
        files = fetch(open_mirrors(sshd.known_hosts), Remote(sshd.url("infra"), "key"))
        assert files.read("near/a").data == b"pinned"
        assert "no SSH key is meant for" in refusal(files)
        assert other.connections == 0


def test_a_remote_repository_cannot_read_a_local_path(mirrors, infra, library, pinned, serve_https):
    remote = Remote(serve_https().url("infra"))
    for url in (library.url, library.path.as_uri()):
        infra.pin("lib", url, pinned)
        assert "may not read from the controller's own machine" in refusal(fetch(mirrors, remote))
    infra.pin("lib", "../" * 20 + library.url, pinned)
    assert "no git repository is there" in refusal(fetch(mirrors, remote))


def test_nor_can_a_remote_submodule_of_a_local_repository(mirrors, infra, library, pinned, served, serve_https):
    middle = Repository(served / "middle").pin("inner", library.url, pinned)
    infra.pin("lib", serve_https().url("middle"), middle)
    with pytest.raises(FileError, match="the submodule lib/inner cannot be read: a remote repository may not"):
        fetch(mirrors, Remote(infra.url)).read("lib/inner/a")


def test_a_submodule_cannot_be_another_applications_mirror(mirrors, infra, library, pinned, tmp_path):
    mirrors.fetch(private := Remote(library.url, "key"), ["main"])
    infra.pin("lib", str(tmp_path / "mirrors" / private.key), pinned)
    assert "one of the controller's mirrors" in refusal(fetch(mirrors, Remote(infra.url)))


@pytest.mark.parametrize("url", ["ext::true", "--version", "https://user:hunter2@git.invalid/library"])
def test_a_submodules_url_is_held_to_the_same_rules(mirrors, infra, pinned, url):
    infra.pin("lib", url, pinned)
    message = refusal(fetch(mirrors, Remote(infra.url)))
    assert "its URL in .gitmodules must" in message
    assert "hunter2" not in message
