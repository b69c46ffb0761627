"""A commit and a folder answer alike."""

import os
from pathlib import Path

import pytest

from reconcile import limits
from reconcile.files import File, FileError, MissingFileError
from reconcile.sources.folder import FolderFiles
from reconcile.sources.mirrors import Remote

LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12345\n"


@pytest.fixture
def committed(infra, mirrors):
    def commit(files):
        infra.commit(files)
        return mirrors.files(Remote(infra.url), mirrors.fetch(Remote(infra.url), ["main"])["main"])

    return commit


@pytest.fixture(params=["commit", "folder"])
def holding(request, infra, committed):
    return committed if request.param == "commit" else lambda files: infra.commit(files) and FolderFiles(infra.path)


def test_files_are_read_byte_for_byte(holding):
    content = {"a": b"\0\xff\r\n", "empty": b"", "стек/my file\n.yml": b"x", ".gitattributes": b"a -text"}
    files = holding(content)
    assert [files.read(path) for path in content] == [File(path, data) for path, data in content.items()]


def test_walking_lists_files_at_any_depth_in_order(holding):
    files = holding({"c/z": "", "c/a/b": "", "c/a.b": "", "cc": ""})
    assert files.walk("c") == files.walk("./c/") == ["c/a.b", "c/a/b", "c/z"]
    assert files.walk(".") == ["c/a.b", "c/a/b", "c/z", "cc"]
    assert files.walk("cc") == files.walk("absent") == []


def test_what_is_not_there_is_missing_and_a_folder_is_not_a_file(holding):
    files = holding({"a/b": "", "dangling": Path("nothing")})
    for path in ("absent", "a/b/c", "dangling", ".git/config", "a\0", "x" * 300):
        with pytest.raises(MissingFileError):
            files.read(path)
    with pytest.raises(FileError, match="a is a folder"):
        files.read("a")


def test_symlinks_are_followed_inside_the_repository(holding):
    files = holding(
        {"shared/deep/a": "a", "shared/b": "b", "app/dir": Path("../shared/deep"), "app/file": Path("dir/../b")}
    )
    assert files.read("app/file") == File("app/file", b"b")
    assert files.read("app/dir/a").data == b"a"
    assert files.walk("app") == ["app/dir/a", "app/file"]


def test_a_symlink_that_leaves_or_loops_is_refused(holding, infra, served):
    (served / "outside").write_text("private")
    leaving = {"x/up": "../../outside", "x/absolute": served / "outside", "x/back": "../../infra/a", "x/dir": "../.."}
    looping = {"x/self": "self", "x/ping": "pong", "x/pong": "ping"}
    files = holding({"a": "", "y/again": Path()} | {name: Path(to) for name, to in (leaving | looping).items()})
    for path in (*leaving, "x/dir/outside", *looping):
        with pytest.raises(
            FileError, match=f"{path} leads through a symlink that {'loops' if path in looping else 'leaves'}"
        ):
            files.read(path)
    assert files.walk("x") == sorted(leaving | looping)
    with pytest.raises(FileError, match="y/again is a symlink that loops"):
        files.walk("y")
    for path in ("../outside", str(served / "outside")):
        with pytest.raises(FileError, match="is outside the repository"):
            files.read(path)


def test_symlinks_cannot_multiply_a_folder_without_end(committed):
    links = {f"{level}/{name}": Path(f"../{level + 1}") for level in range(30) for name in "ab"}
    with pytest.raises(FileError, match="limit of 100,000 files"):
        committed(links | {"30/a": ""}).walk("0")


def test_an_lfs_pointer_is_refused_by_name(holding):
    files = holding({"big.bin": LFS_POINTER, "README": f"A pointer is:\n{LFS_POINTER}"})
    with pytest.raises(FileError, match=r"big\.bin is a Git LFS pointer"):
        files.read("big.bin")
    assert files.read("README").data.startswith(b"A pointer")


def test_a_file_past_the_limit_is_refused_and_reading_goes_on(holding):
    files = holding({"fits": bytes(limits.FILE_BYTES), "big": bytes(limits.FILE_BYTES + 1)})
    with pytest.raises(FileError, match="big is larger than the limit of 10 MiB"):
        files.read("big")
    assert len(files.read("fits").data) == limits.FILE_BYTES


def test_a_version_changes_with_what_would_be_read(committed):
    paths = ("same", "edited", "link", "folder", "quiet", "new", "absent", "leaves")
    before = committed(
        {"same": "", "edited": "1", "link": Path("edited"), "folder/link": Path("../edited"), "quiet/a": ""}
        | {"leaves": Path("/")}
    )
    after = committed({"edited": "2", "new": "", "leaves": "a file now"})
    changed = [path for path in paths if before.version(path) != after.version(path)]
    assert changed == ["edited", "link", "folder", "new", "leaves"]
    assert [path for path in paths if before.version(path) is None] == ["new", "absent"]


def test_a_folder_hides_pipes_and_may_itself_be_a_symlink(tmp_path):
    (tmp_path / "v1").mkdir()
    (tmp_path / "v1/a").write_text("1")
    os.mkfifo(tmp_path / "v1/pipe")
    (tmp_path / "current").symlink_to("v1")
    files = FolderFiles(tmp_path / "current")
    assert files.walk(".") == ["a"]
    with pytest.raises(MissingFileError):
        files.read("pipe")
