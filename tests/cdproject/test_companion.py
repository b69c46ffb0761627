import os
import subprocess
import sys
import zipfile

import pytest

from tests.support.controller import ROOT, application
from tests.support.git import Repository
from tests.support.waiting import eventually

VIEWER_TOKEN = "a token that only looks"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder in which the example companion is installed, from a wheel of its own."""
    folder = tmp_path_factory.mktemp("site")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=ROOT / "examples/companion", check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder)
    return folder


@pytest.fixture
def installed(controller, site):
    controller.environment["PYTHONPATH"] += f"{os.pathsep}{site}"
    return controller


def test_installing_and_configuring_a_companion_is_all_it_takes(installed, tmp_path):
    installed.environment["VIEWER_TOKEN"] = VIEWER_TOKEN
    with installed as controller:
        controller.declare(application("edge", Repository(tmp_path / "empty")))
        controller.http.headers["Authorization"] = f"Bearer {VIEWER_TOKEN}"
        seams = controller.get("capabilities")["seams"]
        assert (seams["authz"], seams["notify"], seams["extension"]) == ("viewer", ["log", "api", "tally"], ["tally"])
        eventually(lambda: controller.get("applications/edge/tally").get("reconcile-failed"))
        assert controller.http.get("/metrics").status_code == 200
        assert controller.http.post("/api/v1/applications/edge/sync").status_code == 403
        del controller.http.headers["Authorization"]
        assert controller.http.get("/api/v1/applications/edge/tally").status_code == 401


def test_until_it_is_configured_the_defaults_stay(installed):
    with installed as controller:
        seams = controller.get("capabilities")["seams"]
    assert (seams["authz"], seams["extension"]) == ("token", [])


def test_a_wrong_configuration_stops_the_start(installed):
    installed.environment["VIEWER_TOKEN"] = "short"
    with pytest.raises(RuntimeError, match="companion viewer: VIEWER_TOKEN must have at least 16"):
        installed.start()
