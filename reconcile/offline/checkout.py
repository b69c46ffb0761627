"""A person's checkout: its files as a commit would hold them, its history and where it came from."""

import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from reconcile.appset.urls import repository_key
from reconcile.files import File, FileError, Files, MissingFileError
from reconcile.sources.chart_repositories import ChartRepositories
from reconcile.sources.commits import CommitFiles, GitEntry, Store
from reconcile.sources.folder import FolderFiles
from reconcile.sources.git import Git, GitError, one_line
from reconcile.sources.objects import Objects
from reconcile.sources.revisions import is_commit_id
from reconcile.sources.tree import decode_name

_GIT_SECONDS = 60
_UNTRACKED = ("--others", "--exclude-standard")
_FETCH_MORE = "fetch it; in CI, check out the whole history, as with fetch-depth: 0"


@contextmanager
def open_checkout(folder: Path, *, is_root: bool) -> Iterator["Checkout"]:
    """Paths start at the folder if `is_root`, or if it is in no git repository."""
    if not folder.is_dir():
        raise FileError(f"{folder} is not a folder; name the checkout's")
    git = Git(_GIT_SECONDS)
    objects = Objects(git)
    with TemporaryDirectory() as scratch:
        try:
            yield Checkout(folder.resolve(), is_root, git, Store(Path(scratch, "store"), objects))
        finally:
            git.close()
            objects.release()


class Checkout:
    """Reads the working tree. What git ignores is absent, as it is for the controller."""

    def __init__(self, folder: Path, is_root: bool, git: Git, store: Store) -> None:
        self.root = folder
        self._git, self._empty_store = git, store
        self.charts = ChartRepositories(store.folder.with_name("charts"))
        found = self._run("rev-parse", "--show-toplevel")
        if found.returncode and b"not a git repository" not in found.stderr:
            raise self._unreadable(found)
        self.top = None if found.returncode else Path(decode_name(found.stdout).removesuffix("\n"))
        self.root = folder if is_root else self.top or folder
        self._folder = FolderFiles(self.root)
        ignored = self._paths("ls-files", *_UNTRACKED, "--ignored", "--directory")
        self._ignored = {PurePosixPath(path) for path in ignored} - {PurePosixPath()}

    def read(self, path: str) -> File:
        file = self._folder.read(path)
        real = (self.root / path).resolve().relative_to(self.root).as_posix()
        if self._is_ignored(path) or self._is_ignored(real):
            raise MissingFileError(f"{path} is ignored by git, so the controller cannot read it; commit it encrypted")
        # Git may have converted it on its way to the disk: by core.autocrlf, or by a filter such as git-crypt.
        if (b"\r\n" in file.data or real in self._filtered) and real in self._committed:
            return replace(file, data=self._head.read(real).data)
        return file

    def walk(self, path: str) -> list[str]:
        return [each for each in self._folder.walk(path) if not self._is_ignored(each)]

    def listing(self) -> list[str]:
        """Every file, without entering the folders that git ignores."""
        return sorted(self._paths("ls-files", "--cached", *_UNTRACKED)) if self.top else self.walk(".")

    @cached_property
    def uncommitted(self) -> frozenset[str]:
        """The files that are new or edited since the last commit."""
        staged = self._paths("diff", "--cached", "--name-only", "--relative")
        return staged | self._paths("ls-files", "--modified", *_UNTRACKED)

    @cached_property
    def remotes(self) -> dict[str, str]:
        """Each remote's URL, without any credential."""
        settings = self._ask("config", "--null", "--get-regexp", r"^remote\..*\.url$").split("\0")
        pairs = (setting.split("\n", 1) for setting in settings if "\n" in setting)
        return {key.removeprefix("remote.").removesuffix(".url"): without_credential(url) for key, url in pairs}

    @property
    def url(self) -> str:
        """Where the controller can fetch it: its remote, or else this very folder."""
        url = self.remotes.get("origin") or next(iter(self.remotes.values()), "")
        return url if ":" in url else str((self.root / url).resolve())

    @property
    def branch(self) -> str:
        """The branch that is checked out or, with none, the remote's default."""
        default = self._ask("symbolic-ref", "--short", "refs/remotes/origin/HEAD").removeprefix("origin/")
        return self._ask("branch", "--show-current") or default or "main"

    def is_clone_of(self, url: str) -> bool:
        return repository_key(url) in map(repository_key, (str(self.root), *self.remotes.values()))

    def branch_named(self, ref: str) -> str:
        """The branch that a ref such as origin/main stands for, if it stands for one."""
        full = self._ask("rev-parse", "--symbolic-full-name", "--verify", "--end-of-options", ref)
        found = re.fullmatch(r"refs/(?:heads|remotes/[^/]+)/(.+)", full)
        return found[1] if found and ref != "HEAD" else ""

    def fork_point(self, ref: str) -> str:
        """The commit at which the checkout parted from the ref."""
        if not self.top:
            raise GitError(f"{self.root} is not in a git checkout, so there is no {one_line(ref)} to compare it with")
        if not (commit := self._commit(ref) or self._commit(f"origin/{ref}")):
            raise GitError(f"the checkout has no branch, tag or commit {one_line(ref)}; {_FETCH_MORE}")
        if not (fork := self._ask("merge-base", commit, "HEAD")):
            raise GitError(f"the checkout has no history in common with {one_line(ref)}; {_FETCH_MORE}")
        return fork

    def pinned(self, revision: str) -> str:
        """The commit of a revision that no push moves: a tag or a commit id."""
        if tagged := self._commit(f"refs/tags/{revision.removeprefix('refs/tags/')}"):
            return tagged
        commit = self._commit(revision) if re.fullmatch("[0-9a-fA-F]{7,40}", revision) else ""
        if not commit and (is_commit_id(revision) or revision.startswith("refs/tags/")):
            raise GitError(f"the checkout lacks the revision {revision}; {_FETCH_MORE}")
        return commit if commit.startswith(revision.lower()) else ""

    def at(self, commit: str, *, from_top: bool = False) -> Files:
        entry: GitEntry | None = self._store.root(commit)
        for name in () if from_top else self.root.relative_to(self.top or self.root).parts:
            entry = entry and entry.child(name)
        if entry is None:
            raise MissingFileError(f"{self.root} does not exist in commit {commit[:7]}")
        return CommitFiles(entry)

    @cached_property
    def _store(self) -> Store:
        """A mirror that borrows the objects of the checkout and its submodules, so nothing is copied or fetched."""
        store = self._empty_store
        self._git.run(store.folder, "init", "--quiet", "--bare", "--template=")
        common = self.root / self._ask("rev-parse", "--git-common-dir")
        folders = [common / "objects", *(path.parent for path in common.glob("modules/**/objects/pack"))]
        (store.folder / "objects/info/alternates").write_bytes(b"".join(bytes(path) + b"\n" for path in folders))
        return store

    @cached_property
    def _head(self) -> Files:
        return self.at(self._commit("HEAD"))

    @cached_property
    def _committed(self) -> frozenset[str]:
        return self._paths("ls-files", "--cached") - self.uncommitted

    @cached_property
    def _filtered(self) -> frozenset[str]:
        return self._paths("ls-files", "--cached", ".", ":(exclude,attr:!filter)")

    def _is_ignored(self, path: str) -> bool:
        return not self._ignored.isdisjoint((PurePosixPath(path), *PurePosixPath(path).parents))

    def _commit(self, name: str) -> str:
        return self._ask("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")

    def _paths(self, command: str, *selection: str) -> frozenset[str]:
        if not self.top:
            return frozenset()
        done = self._run(command, "-z", *selection)
        if done.returncode:
            raise self._unreadable(done)
        return frozenset(decode_name(done.stdout).split("\0")) - {""}

    def _unreadable(self, done: subprocess.CompletedProcess[bytes]) -> GitError:
        return GitError(f"git cannot read {self.root}: {one_line(decode_name(done.stderr))}")

    def _ask(self, *arguments: str) -> str:
        """Empty if git has no answer."""
        done = self._run(*arguments)
        return "" if done.returncode else decode_name(done.stdout).removesuffix("\n")

    def _run(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        # Unlike a mirror, a checkout is read with its owner's configuration, which says what is ignored.
        command = ["env", "LC_ALL=C", "git", *arguments]
        return subprocess.run(command, cwd=self.root, capture_output=True, stdin=subprocess.DEVNULL, check=False)


def without_credential(url: str) -> str:
    """An SSH user is kept, since it is no secret and the server needs it."""
    scheme, separator, rest = url.partition("://")
    if not separator:
        return re.sub(r"^([^:@/]+):[^@/]*@(?=[^/]*:)", r"\1@", url)
    # A password that was not escaped can hold a slash, so only a plain host shows that an @ is part of the path.
    user, at, place = ("", "", rest) if re.match(r"[^:@/]*(?::[0-9]+)?/", rest) else rest.rpartition("@")
    kept = f"{user.partition(':')[0]}@" if at and scheme.lower() == "ssh" else ""
    return f"{scheme}://{kept}{re.split('[?#]', place)[0]}"
