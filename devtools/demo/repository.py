"""The demo's git repository, made from examples/."""

import os
import shutil
import subprocess
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"
FOLDERS = ("charts", "hello", "mailer", "shop")
EXAMPLE_URL = "https://git.example.com/team/infra.git"
EXAMPLE_IMAGE = "tiny:1"
SETTINGS = {
    "user.name": "Demo",
    "user.email": "demo@example.com",
    # Whatever the user's own settings ask of a commit, the suggested ones must go through.
    "commit.gpgSign": "false",
    "core.hooksPath": os.devnull,
}


def create(path: Path, image: str, stack_prefix: str) -> None:
    for folder in FOLDERS:
        shutil.copytree(EXAMPLES / folder, path / folder)
    shutil.copy(EXAMPLES / "applications.yaml", path)
    for file in path.rglob("*.y*ml"):
        _replace(file, {EXAMPLE_IMAGE: image})
    _replace(path / "applications.yaml", {EXAMPLE_URL: str(path), " release: ": f" release: {stack_prefix}"})
    _replace(path / "charts/releases.yaml", {"- name: ": f"- name: {stack_prefix}"})
    _git(path, "init", "--initial-branch=main", "--template=")
    for key, value in SETTINGS.items():
        _git(path, "config", key, value)
    _commit(path, "Add the applications")


def change_shop(path: Path) -> None:
    _replace(path / "shop/stack.yml", {"CURRENCY: USD": "CURRENCY: EUR", "replicas: 1": "replicas: 2"})
    _commit(path, "Sell in euros, on two replicas")


def _replace(file: Path, replacements: dict[str, str]) -> None:
    text = file.read_text()
    for old, new in replacements.items():
        text = text.replace(old, new)
    file.write_text(text)


def _commit(path: Path, message: str) -> None:
    _git(path, "add", "--all", "--force")
    _git(path, "commit", "--message", message)


def _git(path: Path, *arguments: str) -> None:
    # GIT_DIR and its kin would point these commands at another repository.
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    subprocess.run(["git", *arguments], cwd=path, env=environment, check=True, stdout=subprocess.DEVNULL)
