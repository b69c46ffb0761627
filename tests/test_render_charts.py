"""An application's chart or release file, rendered and run."""

from pathlib import Path

import pytest
import trustme

from reconcile.appset.types import ChartSource
from reconcile.sources.chart_repositories import ChartRepositories, ChartRepositoryError
from tests.support.charts import ChartServer, chart, package, refusal, render, render_all, trust
from tests.support.stacks import deploy
from tests.support.swarm import Swarm
from tests.support.waiting import eventually

EXAMPLE = Path(__file__).parents[1] / "examples" / "charts"


@pytest.fixture
def server(tmp_path, monkeypatch):
    authority = trustme.CA()
    trust(authority, tmp_path, monkeypatch)
    with ChartServer(authority) as server:
        yield server


@pytest.fixture
def published(server, tmp_path):
    source = ChartSource(
        release="store", ref="main/shop", version="1.0.0", repositories=[{"name": "main", "url": server.url}]
    )
    return {"chart": source, "repositories": ChartRepositories(tmp_path / "cache", pauses=())}


def test_releases_keep_the_order_of_their_file():
    files = chart() | {"r.yaml": "releases: [{name: b, chart: ./shop, wave: 2}, {name: a, chart: ./shop}]"}
    assert [(each.name, each.wave) for each in render_all(files, release_file="r.yaml")] == [("b", 2), ("a", 0)]


def test_the_faults_of_all_releases_come_at_once():
    releases = "releases: [{name: a, chart: ./shop, values: [x.yaml, y.yaml]}, {name: b, chart: ./shop}]"
    files = chart('{{ fail "no" }}') | {"r.yaml": releases}
    assert refusal(files, render_all, release_file="r.yaml").splitlines() == [
        "x.yaml does not exist (release a)",
        "y.yaml does not exist (release a)",
        'shop/templates/stack.yaml:1: at <fail "no">: no (release b)',
    ]


def test_a_missing_release_file_is_a_fault_of_the_input():
    assert refusal({}, render_all, release_file="r.yaml") == "r.yaml does not exist"


def test_a_published_chart_renders_as_its_folder_does(server, published):
    server.publish(package(chart()))
    assert render_all({}, **published) == (render(chart()),)


def test_a_missing_digest_is_a_warning_on_the_stack(server, published):
    server.publish(package(chart()), digest="")
    assert "was not verified" in render_all({}, **published)[0].stack.warnings[0]


def test_what_only_the_repository_can_cure_is_worth_a_retry(server, published):
    with pytest.raises(ChartRepositoryError, match="404"):
        render_all({}, **published)
    server.publish(b"half an upload")
    with pytest.raises(ChartRepositoryError, match="not a whole gzipped tar archive"):
        render_all({}, **published)


def test_the_example_runs_its_job_and_then_serves_its_page():
    files = {str(path.relative_to(EXAMPLE)): path.read_bytes() for path in EXAMPLE.rglob("*") if path.is_file()}
    job, web = render_all(files, release_file="releases.yaml")
    assert job.wave < web.wave
    with Swarm() as swarm:
        deploy(swarm, job.stack)
        eventually(lambda: [task for task in swarm.api.tasks() if task["Status"]["State"] == "complete"])
        deploy(swarm, web.stack)
        eventually(lambda: swarm.running(web.name))
        (running,) = swarm.api.containers()
        page = swarm.docker("exec", running["Id"], "wget", "-qO-", "http://127.0.0.1:8080/").stdout
    assert page == "Hello from a chart\n"
