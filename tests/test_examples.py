"""Every example is valid, and renders as the controller would render it."""

import subprocess

import pytest

from reconcile.appset.load import load_app_set
from reconcile.render import Inputs, render
from reconcile.sources.chart_repositories import ChartRepositories
from reconcile.sources.folder import FolderFiles
from reconcile.sources.mounted import MountedSecrets
from reconcile.sources.provider import PlaintextProvider
from tests.support.charts import digest
from tests.support.controller import COMMAND, ROOT

EXAMPLES = ROOT / "examples"
APP_SET = EXAMPLES / "applications.yaml"
APPLICATIONS = load_app_set(APP_SET.read_bytes(), APP_SET.name).applications
SERVICES = {
    "hello": ["hello_web"],
    "shop": ["shop_stock", "shop_storefront"],
    "greeter": ["greeter-setup_job", "greeter_web"],
    "mailer": ["mailer_sender"],
}


def test_the_app_set_validates():
    done = subprocess.run([*COMMAND, "validate", "--file", APP_SET], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, f"OK: {APP_SET} (4 applications)\n")


def test_every_stack_file_and_release_file_belongs_to_an_application():
    sources = [each.source for each in APPLICATIONS]
    named = {path for source in sources for path in (source.compose.files if source.compose else [source.release_file])}
    assert {str(path.relative_to(EXAMPLES)) for path in EXAMPLES.glob("*/*.y*ml")} == named


@pytest.mark.parametrize("application", APPLICATIONS, ids=lambda application: application.name)
def test_an_application_renders_with_no_warning(application, tmp_path):
    files, mounted = FolderFiles(EXAMPLES), MountedSecrets(tmp_path).read
    inputs = Inputs(application.name, files, mounted, PlaintextProvider(), ChartRepositories(tmp_path), digest)
    stacks = [release.stack for release in render(application.source, inputs)]
    assert sorted(service.name for stack in stacks for service in stack.services) == SERVICES[application.name]
    assert [warning for stack in stacks for warning in stack.warnings] == []
