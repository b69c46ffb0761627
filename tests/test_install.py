"""The wheel: what it carries, and that it does the main job when installed by itself."""

import re
import shutil
import subprocess
import sys
import zipfile

import httpx
import pytest

from tests.support.controller import ROOT, Controller, application
from tests.support.manifests import container, service, stack
from tests.support.waiting import eventually

NOT_THE_PRODUCT = {".ci", "benchmarks", "compose", "devtools", "docs", "examples", "tests"}
DECOYS = ("reconcile/__init__.py", "celery.py", "django.py", "yaml.py")


def run(*command):
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder)
    return next(folder.glob("*.whl"))


@pytest.fixture
def installed(wheel, tmp_path, swarm, name):
    """A controller from a clean environment, whose current folder holds modules that must not be imported."""
    venv, uv = tmp_path / "venv", (sys.executable, "-m", "uv")
    run(*uv, "venv", "--python", sys.executable, venv)
    run(*uv, "pip", "install", "--python", venv, "--constraints", "requirements.txt", wheel)
    controller = Controller(tmp_path / "controller", swarm.host, name, command=[venv / "bin/swarmcli-cd"])
    for decoy in DECOYS:
        (controller.folder / decoy).parent.mkdir(exist_ok=True)
        (controller.folder / decoy).write_text("import os; os.abort()")
    yield controller
    controller.__exit__()


def test_the_wheel_carries_every_file_of_the_product_and_nothing_else(wheel):
    listed = run("git", "ls-files", "--cached", "--others", "--exclude-standard").splitlines()
    product = {path for path in listed if "/" in path and path.split("/")[0] not in NOT_THE_PRODUCT}
    with zipfile.ZipFile(wheel) as archive:
        carried = {path for path in archive.namelist() if ".dist-info/" not in path}
    assert "reconcile/sources/gitconfig" in carried
    assert carried == {path for path in product if (ROOT / path).exists()}


def test_the_installed_command_follows_git_and_writes_nothing_more(installed, swarm, repository, name):
    manual, chart = f"{name}-manual", f"{name}-chart"
    shutil.copytree(ROOT / "examples/charts/greeter", repository.path / "chart")
    first = repository.commit({"stack.yml": stack(web=service()), "job.yaml": "role: job"})
    installed.declare(
        application(name, repository),
        application(manual, repository, policy={"automated": False}),
        application(chart, repository, source={"chart": {"path": "chart", "values": ["job.yaml"]}}),
    )

    def refresh_all():
        eventually(lambda: len(installed.get("applications")["applications"]) == 3)
        return [installed.refresh(each)["sync"]["state"] for each in (name, manual, chart)]

    def versions():
        return [swarm.versions(each) for each in (name, manual, chart)]

    installed.start()
    refresh_all()
    installed.settled(name, revision=first)
    second = repository.commit({"stack.yml": stack(web=service(image="tiny:2"))})
    refresh_all()
    installed.settled(name, revision=second)
    installed.settled(chart, revision=second)
    assert container(swarm.services(name)["web"])["Image"] == "tiny:2"
    assert swarm.versions(manual) == {}

    synced = installed.cli("app", "sync", manual, "--wait", cwd=installed.folder)
    assert synced.returncode == 0, synced.stderr
    assert len(swarm.running(manual)) == 1
    written = versions()

    assert refresh_all() == ["synced"] * 3
    installed.restart()
    assert refresh_all() == ["synced"] * 3
    assert installed.stop() == 0
    shutil.rmtree(installed.data)
    installed.start()
    assert refresh_all() == ["synced"] * 3
    assert versions() == written


def test_the_installed_command_serves_pages_and_their_files(installed):
    with httpx.Client(base_url=installed.start().url, follow_redirects=True, trust_env=False) as browser:
        page = browser.get("/", headers={"Accept": "text/html"})
        assert page.status_code == 200
        assets = re.findall(r'"(/assets/[^"#]+)', page.text)
        assert {browser.get(path).status_code for path in assets} == {200}
