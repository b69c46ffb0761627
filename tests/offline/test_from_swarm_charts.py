"""init --from-swarm, on stacks that came from charts."""

from types import SimpleNamespace

import pytest

from reconcile.appset.load import load_app_set
from tests.support.cli import CommandLine
from tests.support.controller import Controller, application
from tests.support.git import Repository
from tests.support.stacks import deploy_with_cli
from tests.support.swarm import Swarm
from tests.support.waiting import eventually

FILES = {
    "chart/Chart.yaml": "{apiVersion: v1, name: site, version: 1.0.0}",
    "chart/values.yaml": "{role: web, replicas: 1, word: default}",
    "chart/templates/stack.yaml": """
        services:
          {{ .Values.role }}:
            image: tiny:1
            environment: {WORD: {{ .Values.word }} }
            deploy: {replicas: {{ .Values.replicas }} }
    """,
    "values/common.yaml": "{replicas: 2, word: common}",
    "values/a.yaml": "word: first",
    "values/b.yaml": "word: second",
    "values/queue.yaml": "role: worker",
    "dev.yaml": "releases: [{name: listed, chart: ./chart, values: [values/a.yaml]}]",
    "prod.yaml": "releases: [{name: listed, chart: ./chart, values: [values/b.yaml]}]",
    "helmfile.yaml": "releases: [{name: layered, chart: other/site, namespace: x}]",
}
BY_HAND = {"layered": ("web", "second", 2), "jobs": ("worker", "default", 1), "listed": ("web", "second", 1)}


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    folder = tmp_path_factory.mktemp("from-swarm-charts")
    repository, earlier = Repository(folder / "repository"), Repository(folder / "earlier")
    repository.commit(FILES)
    published = {path.replace("chart/", "gone/"): text.replace("site", "gone") for path, text in FILES.items()}
    earlier.commit(FILES | published | {"set.yaml": "word: hunter2"})
    recorded = {"recorded": ("chart", "values/a.yaml"), "set": ("chart", "set.yaml"), "published": ("gone", "set.yaml")}
    with Swarm() as swarm:
        swarm.drain()
        for name, (role, word, replicas) in BY_HAND.items():
            service = f"{{image: tiny:1, environment: [WORD={word}], deploy: {{replicas: {replicas}}}}}"
            (folder / "rendered.yml").write_text(f"services: {{{role}: {service}}}")
            deploy_with_cli(swarm, name, folder, ["rendered.yml"])
        with Controller(folder / "installer", swarm.host, "installer") as installer:
            sources = {name: {"chart": {"path": path, "values": [file]}} for name, (path, file) in recorded.items()}
            installer.declare(*(application(name, earlier, source=source) for name, source in sources.items()))
            for name in recorded:
                installer.until(name, sync="synced")
        done = CommandLine({"DOCKER_HOST": swarm.host})("init", repository.path, "--from-swarm")
        applications = {each.name: each for each in load_app_set(done.stdout.encode(), "printed").applications}
        yield SimpleNamespace(**locals())


def test_each_release_gets_the_values_files_that_give_what_is_running(scene):
    sources = {name: each.source for name, each in scene.applications.items()}
    assert {name: each.release_file or each.chart.values for name, each in sources.items()} == {
        "layered": ("values/common.yaml", "values/b.yaml"),
        "jobs": ("values/queue.yaml",),
        "prod": "prod.yaml",
        "recorded": ("values/a.yaml",),
        "set": (),
    }


def test_what_no_file_holds_is_named_and_not_shown(scene):
    assert [line for line in scene.done.stdout.splitlines() if line.startswith("  #")] == [
        "  # Its first sync restarts set_web: env[WORD]",
        "  # It was installed with other values for word; put those in a values file.",
    ]
    assert "the running stack published: found no chart gone" in scene.done.stderr
    assert "hunter" not in scene.done.stdout + scene.done.stderr


def test_a_controller_adopts_them_with_no_write(scene):
    def versions():
        return {each["ID"]: each["Version"]["Index"] for each in scene.swarm.api.services()}

    before = versions()
    controller = Controller(scene.folder / "controller", scene.swarm.host, "adopter")
    controller.write_app_set(scene.done.stdout.replace("automated: false", "automated: true"))
    with controller:
        eventually(lambda: len(controller.get("applications")["applications"]) == len(scene.applications))
        for name in scene.applications.keys() - {"set"}:
            controller.until(name, sync="synced")
    assert versions() == before
