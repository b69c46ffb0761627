"""A git repository on disk for a test to commit to."""

import os
import subprocess
from pathlib import Path
from textwrap import dedent

ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_AUTHOR_NAME": "Test",
    "GIT_AUTHOR_EMAIL": "test@example.com",
    "GIT_COMMITTER_NAME": "Test",
    "GIT_COMMITTER_EMAIL": "test@example.com",
}


class Repository:
    def __init__(self, path):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)
        self.url = str(self.path)
        self.git("init", "--initial-branch=main", "--template=")

    def git(self, *args, stdin=None):
        command = ["git", "-c", "gc.auto=0", "-c", "maintenance.auto=false", *args]
        done = subprocess.run(command, cwd=self.path, env=ENVIRONMENT, input=stdin, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, files, message="Change files", branch="main"):
        """Commit text (dedented), bytes, a symlink (a Path) or a deletion (None) at each path; return the commit id."""
        if self.git("branch", "--show-current") != branch:
            self.git("switch", *([] if self.git("branch", "--list", branch) else ["--create"]), branch)
        for name, content in files.items():
            path = self.path / name
            path.unlink(missing_ok=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                path.symlink_to(content)
            elif content is not None:
                path.write_bytes(dedent(content).encode() if isinstance(content, str) else content)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def pin(self, path, url, commit):
        """Commit a submodule at the path; return the commit id."""
        (self.path / path).mkdir(parents=True, exist_ok=True)
        self.git("config", "--file", ".gitmodules", f"submodule.{path}.path", path)
        self.git("config", "--file", ".gitmodules", f"submodule.{path}.url", url)
        self.git("update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
        return self.commit({}, f"Pin {path}")
