"""The fleet: stacks of three services, a config and a network, in git."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

import yaml

GIT = ("git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", "-c", "gc.auto=0")
STACK = """\
services:
  web:
    image: tiny:1
    environment: {{RELEASE: "{release}", MODE: production}}
    configs: [{{source: site, target: /etc/site.conf}}]
    networks: [inner]
    deploy:
      replicas: 2
      labels: {{team: shop}}
      update_config: {{order: start-first}}
  worker:
    image: tiny:1
    command: [sleep, "3600"]
    networks: [inner]
    deploy:
      resources: {{limits: {{memory: 64M}}}}
  cache:
    image: tiny:2
    networks: [inner]
networks:
  inner:
configs:
  site: {{file: {config}}}
"""


def git(folder: Path, *arguments: str) -> str:
    return subprocess.run([*GIT, *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


def commit(folder: Path, files: dict[str, str]) -> str:
    if not folder.exists():
        folder.mkdir(parents=True)
        git(folder, "init", "--initial-branch=main", "--template=")
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    git(folder, "add", *(files if len(files) < 100 else ["--all"]))
    git(folder, "commit", "--message", "Change the fleet")
    return git(folder, "rev-parse", "HEAD")


@dataclass(frozen=True)
class Shape:
    stacks: int = 200
    repositories: int = 1
    charts: bool = False
    revisions: int = 1
    other_files: int = 0
    workers: int = 0
    """Worker processes on PostgreSQL and Redis; 0 is the embedded controller."""


class Fleet:
    def __init__(self, folder: Path, shape: Shape) -> None:
        self.shape = shape
        self.names = [f"stack{number:04}" for number in range(shape.stacks)]
        self.repositories = [folder / f"repository{number}" for number in range(shape.repositories)]
        self.home = {name: self.repositories[index % shape.repositories] for index, name in enumerate(self.names)}
        self._changes = 0
        filler = {f"docs/{number // 100}/{number}.md": f"Page {number}\n" for number in range(shape.other_files)}
        for repository in self.repositories:
            files = {path: text for name in self._in(repository) for path, text in self._files(name).items()}
            commit(repository, files | filler)

    def app_set(self) -> str:
        def source(name: str) -> dict[str, object]:
            what = {"chart": {"path": name}} if self.shape.charts else {"compose": {"files": [f"{name}/stack.yml"]}}
            return {"repoURL": str(self.home[name]), "revision": "main", **what}

        defaults = {"driftDetection": "live", "syncPolicy": {"automated": True, "timeout": "24h"}}
        return yaml.safe_dump(
            {"defaults": defaults, "applications": [{"name": n, "source": source(n)} for n in self.names]}
        )

    def change(self, names: list[str]) -> dict[Path, str]:
        """Commit a new value for one service of each stack, or with no names an unrelated file. Returns the commits."""
        self._changes += 1
        commits = {}
        for repository in {self.home[name] for name in names} or self.repositories:
            files = {path: text for name in self._in(repository, names) for path, text in self._files(name).items()}
            commits[repository] = commit(repository, files if names else {"README.md": str(self._changes)})
        return commits

    def _in(self, repository: Path, names: list[str] | None = None) -> list[str]:
        return [name for name in (self.names if names is None else names) if self.home[name] == repository]

    def _files(self, name: str) -> dict[str, str]:
        files = {
            "files/site.conf": f"name {name}\n",
            "stack.yml": STACK.format(release=self._changes, config="files/site.conf"),
        }
        if self.shape.charts:
            files["Chart.yaml"] = f"name: {name}\nversion: 1.0.0\n"
            files["values.yaml"] = f"release: {self._changes}\n"
            files["templates/stack.yaml"] = STACK.format(release="{{ .Values.release }}", config="files/site.conf")
        return {f"{name}/{path}": text for path, text in files.items()}
