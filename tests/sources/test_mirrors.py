import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest

from reconcile.sources import mirrors as mirrors_module
from reconcile.sources.mirrors import Commit, GitError, Remote
from reconcile.sources.objects import MOST_IDLE_READERS, MOST_VERSIONS
from tests.support.git import Repository
from tests.support.git_servers import HangingServer
from tests.support.waiting import eventually


@pytest.fixture
def remote(infra):
    return Remote(infra.url)


@pytest.fixture
def mirror(tmp_path, remote):
    return tmp_path / "mirrors" / remote.key


def processes_in(folder):
    found = []
    for environment in Path("/proc/self/task").glob("*/children"):
        for pid in environment.read_text().split():
            if f"GIT_DIR={folder}".encode() in Path(f"/proc/{pid}/environ").read_bytes():
                found.append(int(pid))
    return found


def test_one_fetch_resolves_every_kind_of_revision(mirrors, infra, remote):
    first = infra.commit({"a": "1"})
    infra.git("tag", "light")
    infra.git("tag", "--annotate", "1.10", "--message", "Release")
    feature = infra.commit({"a": "2"}, branch="feature/née")
    infra.git("update-ref", "refs/pull/7/head", feature)
    main = infra.commit({"a": "3"})
    wanted = {"main": main, "HEAD": main, "origin/main": main, "refs/heads/main": main, "feature/née": feature}
    wanted |= dict.fromkeys(["light", "1.10", "refs/tags/1.10", first, first.upper(), first[:7]], first)
    wanted["refs/pull/7/head"] = feature
    assert mirrors.fetch(remote, wanted) == wanted


@pytest.mark.parametrize("revision", ["gone", "f" * 40, "refs/pull/9/head", "--all", "main~1", "a\nb", "config", ""])
def test_a_bad_revision_fails_alone(mirrors, infra, remote, revision):
    infra.commit({})
    main = infra.commit({})
    commits = mirrors.fetch(remote, [revision, "main"])
    assert commits["main"] == main
    assert isinstance(commits[revision], GitError)


def test_an_empty_repository_lacks_its_branch(mirrors, infra, remote):
    commits = mirrors.fetch(remote, ["main", "HEAD"])
    assert str(commits["main"]) == f"{infra.url} has no branch, tag or commit main; push it, or correct the revision"
    assert isinstance(commits["HEAD"], GitError)


def test_a_commit_on_no_branch_is_fetched_by_its_id(mirrors, infra, remote):
    infra.commit({})
    review = infra.commit({"a": "1"}, branch="review")
    infra.git("update-ref", "refs/changes/1", review)
    infra.commit({})
    infra.git("branch", "-D", "review")
    assert mirrors.fetch(remote, [review]) == {review: review}


def test_no_ref_can_pose_as_another_revision(mirrors, infra, remote):
    main = infra.commit({})
    other = infra.commit({}, branch="other")
    for name in (f"refs/heads/{main}", "refs/heads/refs/tags/main", "refs/tags/refs/heads/main"):
        infra.git("update-ref", name, other)
    assert set(mirrors.fetch(remote, ["main", main, "refs/heads/main"]).values()) == {main}
    infra.git("update-ref", "refs/tags/main", other)
    assert "write refs/heads/main or refs/tags/main" in str(mirrors.fetch(remote, ["main"])["main"])


def test_force_pushes_moved_tags_and_deleted_branches_are_followed(mirrors, infra, remote):
    infra.commit({})
    infra.commit({"a": "old"})
    infra.git("tag", "stable")
    infra.git("branch", "topic")
    mirrors.fetch(remote, ["main", "stable", "topic"])
    infra.git("reset", "--hard", "HEAD~")
    new = infra.commit({"a": "new"})
    infra.git("tag", "--force", "stable")
    infra.git("branch", "--move", "topic", "topic/renamed")
    commits = mirrors.fetch(remote, ["main", "stable", "topic"])
    assert (commits["main"], commits["stable"], type(commits["topic"])) == (new, new, GitError)


def test_a_commit_that_was_force_pushed_away_outlives_repacking(open_mirrors, infra, remote, mirror, monkeypatch):
    monkeypatch.setattr(mirrors_module, "MOST_PACKS", 3)
    mirrors = open_mirrors()
    infra.commit({})
    deployed = infra.commit({"a": "deployed"})
    mirrors.fetch(remote, ["main"])
    infra.git("reset", "--hard", "HEAD~")
    for number in range(12):
        infra.commit({"a": str(number)})
        mirrors.fetch(remote, ["main"])
    shutil.rmtree(infra.path)
    assert len(list(mirror.glob("objects/pack/*.pack"))) <= 5
    assert open_mirrors().files(remote, deployed).read("a").data == b"deployed"


def test_history_is_read_without_the_remote(mirrors, infra, remote):
    first = infra.commit({"same": "", "edited": "1", "gone/deep/a": "", "swap": ""})
    infra.git("tag", "v1")
    second = infra.commit({"edited": "2", "gone/deep/a": None, "swap": None, "swap/a": ""}, "Édit\x1b[2J\n\nWhy")
    at = datetime.fromtimestamp(int(infra.git("log", "-1", "--format=%ct")), UTC)
    assert not mirrors.has(remote, first)
    mirrors.fetch(remote, ["main"])
    shutil.rmtree(infra.path)
    assert mirrors.has(remote, first)
    assert not any(mirrors.has(remote, name) for name in ("f" * 40, "main", "--help"))
    assert mirrors.changed_paths(remote, first, second) == {"edited", "gone/deep/a", "swap", "swap/a"}
    assert mirrors.changed_paths(remote, second, second) == set()
    assert mirrors.resolve(remote, "v1") == mirrors.resolve(remote, first[:8]) == first
    assert mirrors.is_ancestor(remote, first, second)
    assert not mirrors.is_ancestor(remote, second, first)
    assert mirrors.describe(remote, second) == Commit(second, "Test", "Édit [2J", at)
    with pytest.raises(GitError, match="has not been fetched"):
        mirrors.files(remote, "f" * 40)


def test_file_urls_and_shallow_clones_work(mirrors, infra, served):
    infra.commit({})
    main = infra.commit({"a": "1"})
    infra.git("clone", "--depth=1", infra.path.as_uri(), served / "with space")
    assert mirrors.fetch(Remote((served / "with space").as_uri()), ["main"]) == {"main": main}


def test_a_repository_of_another_user_works(mirrors, infra, remote):
    main = infra.commit({})
    if os.geteuid() == 0:
        subprocess.run(["chown", "-R", "54321", infra.path], check=True)
    assert mirrors.fetch(remote, ["main"]) == {"main": main}


def test_a_missing_repository_is_one_clear_error(mirrors, served):
    with pytest.raises(GitError, match=r"^cannot fetch .*/nothing: no git repository is there[^\n]*check the URL$"):
        mirrors.fetch(Remote(str(served / "nothing")), ["main"])


def test_the_hosts_git_settings_take_no_part(mirrors, infra, remote, served, tmp_path, monkeypatch):
    main = infra.commit({})
    other = Repository(served / "other")
    other.commit({"other": ""})
    (tmp_path / ".gitconfig").write_text(f'[url "{other.url}"]\ninsteadOf = {infra.url}\n')
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / ".gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_PARAMETERS", f"'url.{other.url}.insteadOf={infra.url}'")
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(tmp_path / "nowhere"))
    assert mirrors.fetch(remote, ["main"]) == {"main": main}


def overwrite(mirror, pattern, content):
    paths = list(mirror.glob(pattern))
    assert paths
    for path in paths:
        path.unlink()
        if content is not None:
            path.write_bytes(content)


@pytest.mark.parametrize("pushed_since", [False, True])
@pytest.mark.parametrize(
    ("pattern", "content"),
    [
        ("HEAD", None),
        ("HEAD", b""),
        ("config", b"[broken"),
        ("objects/pack/*", None),
        ("objects/pack/*.pack", b"junk"),
        ("objects/pack/*.idx", b""),
        ("refs/origin/heads/main", b""),
        ("refs/origin/heads/main", b"f" * 40),
    ],
)
def test_a_damaged_mirror_is_cloned_again(open_mirrors, infra, remote, mirror, pattern, content, pushed_since):
    main = infra.commit({"a": "1"})
    open_mirrors().fetch(remote, ["main"])
    overwrite(mirror, pattern, content)
    if pushed_since:
        main = infra.commit({"b": "2"})
    restarted = open_mirrors()
    assert restarted.fetch(remote, ["main"]) == {"main": main}
    assert restarted.files(remote, main).read("a").data == b"1"


def test_damage_that_a_read_finds_is_an_error_until_the_next_fetch(mirrors, infra, remote, mirror):
    content = os.urandom(100_000)
    main = infra.commit({"a": content})
    mirrors.fetch(remote, ["main"])
    pack = next(mirror.glob("objects/pack/*.pack"))
    pack.chmod(0o600)
    with pack.open("r+b") as file:
        file.seek(50_000)
        file.write(b"damage")
    with pytest.raises(GitError, match="damaged"):
        mirrors.files(remote, main).read("a")
    assert not mirrors.has(remote, main)
    mirrors.fetch(remote, ["main"])
    assert mirrors.files(remote, main).read("a").data == content


def test_a_malformed_old_commit_is_not_taken_for_damage(mirrors, infra, serve_https):
    headers = f"tree {infra.git('write-tree')}\nauthor Test <test@example.com> 1 +99999\ncommitter Test 1 +0000\n\n"
    malformed = infra.git("hash-object", "-w", "-t", "commit", "--literally", "--stdin", stdin=headers)
    infra.git("update-ref", "refs/heads/main", malformed)
    server = serve_https()
    mirrors.fetch(remote := Remote(server.url("infra")), ["main"])
    server.answer = lambda _: (418, "")
    with pytest.raises(GitError, match="418"):
        mirrors.fetch(remote, ["main"])
    assert mirrors.describe(remote, malformed).subject == ""


def test_what_a_killed_fetch_left_costs_no_history(mirrors, infra, remote, mirror):
    infra.commit({})
    deployed = infra.commit({"a": "old"})
    mirrors.fetch(remote, ["main"])
    infra.git("reset", "--hard", "HEAD~")
    main = infra.commit({"a": "new"})
    (mirror / "refs/origin/heads/main.lock").touch()
    assert mirrors.fetch(remote, ["main"]) == {"main": main}
    assert mirrors.has(remote, deployed)


def test_a_deleted_folder_and_a_killed_reader_do_no_harm(mirrors, infra, remote, mirror):
    main = infra.commit({"a": "1", "b": "2"})
    mirrors.fetch(remote, ["main"])
    files = mirrors.files(remote, main)
    [reader] = processes_in(mirror)
    os.kill(reader, 9)
    assert files.read("a").data == b"1"
    shutil.rmtree(mirror.parent)
    assert not mirrors.has(remote, main)
    assert mirrors.fetch(remote, ["main"]) == {"main": main}
    assert files.read("b").data == b"2"


def test_reclaiming_keeps_only_what_is_used(mirrors, infra, remote, mirror):
    main = infra.commit({})
    unused = Remote(infra.url, "other")
    for each in (remote, unused):
        mirrors.fetch(each, ["main"])
    (mirror.parent / "notes.lock").touch()
    mirrors.reclaim([remote])
    assert {path.name for path in mirror.parent.iterdir()} == {remote.key, f"{remote.key}.lock", "notes.lock"}
    assert (mirrors.has(remote, main), mirrors.has(unused, main)) == (True, False)


def test_few_processes_idle_however_many_mirrors_there_are(mirrors, infra, mirror):
    main = infra.commit({"a": "1"})
    for number in range(MOST_IDLE_READERS + 4):
        remote = Remote(infra.url, f"key-{number}")
        mirrors.fetch(remote, ["main"])
        assert mirrors.files(remote, main).read("a").data == b"1"
    assert len(processes_in(mirror.parent)) == MOST_IDLE_READERS
    mirrors.close()
    assert processes_in(mirror.parent) == []


def test_threads_and_processes_share_a_folder(mirrors, infra, remote, mirror):
    main = infra.commit({f"{number}/a": str(number) for number in range(40)})
    script = """if True:
        import pathlib, sys
        from reconcile.sources.mirrors import Mirrors, Remote
        mirrors = Mirrors(pathlib.Path(sys.argv[1]), None, None, lambda: None)
        print(*{mirrors.fetch(Remote(sys.argv[2]), ["main"])["main"] for _ in range(10)}, end="")
    """
    command = [sys.executable, "-c", script, mirror.parent, infra.url]

    def read(number):
        return mirrors.files(remote, mirrors.fetch(remote, ["main"])["main"]).read(f"{number}/a").data

    with ThreadPoolExecutor(8) as pool:
        others = [pool.submit(subprocess.check_output, command, cwd=Path(__file__).parents[2]) for _ in range(2)]
        assert list(pool.map(read, range(40))) == [b"%d" % number for number in range(40)]
    assert [other.result().decode() for other in others] == [main, main]


def test_a_remote_that_hangs_is_ended_with_all_its_processes(open_mirrors):
    with HangingServer() as server:
        with pytest.raises(GitError, match=r"no answer for 0\.5 s; check the server"):
            open_mirrors(timeout=0.5).fetch(Remote(server.url()), ["main"])
        eventually(lambda: not server.waiting)


def test_a_hanging_fetch_delays_no_other_and_closing_ends_it(mirrors, infra, remote):
    main = infra.commit({})
    with HangingServer() as server, ThreadPoolExecutor() as pool:
        hanging = [pool.submit(mirrors.fetch, Remote(server.url()), ["main"]) for _ in range(2)]
        eventually(lambda: server.waiting)
        mirrors.reclaim([])
        assert mirrors.fetch(remote, ["main"]) == {"main": main}
        mirrors.close()
        assert all("shutting down" in str(fetch.exception(timeout=30)) for fetch in hanging)
        eventually(lambda: not server.waiting)


def test_the_cache_does_not_grow_with_commits_and_old_ones_still_read(open_mirrors, infra, remote):
    mirrors, sizes = open_mirrors(), []
    commits = [infra.commit({"shop/stack.yml": f"version {number}"}) for number in range(2 * MOST_VERSIONS)]
    mirrors.fetch(remote, ["main"])
    for number, commit in [*enumerate(commits), (0, commits[0])]:
        assert mirrors.files(remote, commit).read("shop/stack.yml").data == b"version %d" % number
        sizes.append(len(mirrors._objects._cache))
    assert max(sizes) == sizes[MOST_VERSIONS - 1]
