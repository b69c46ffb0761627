"""init, from a checkout alone."""

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from reconcile import yamlfile
from reconcile.appset.load import load_app_set
from reconcile.offline.checkout import open_checkout, without_credential
from reconcile.offline.layout import app_set_text, scalar
from reconcile.offline.proposal import propose
from reconcile.offline.standins import dotenv
from tests.support.cli import ROOT
from tests.support.stacks import environment, load

WEB = "services: {web: {image: tiny:1, environment: {A: a, B: b, C: c}}}"
MORE = "services: {web: {deploy: {replicas: 2}}}"


@pytest.fixture
def init(repository):
    def init(files, folder="."):
        repository.commit(files)
        with open_checkout(repository.path / folder, is_root=False) as checkout:
            return app_set_text(propose(checkout, repository.path / folder))

    return init


def applications(text):
    return {each.name: each for each in load_app_set(text.encode(), "printed").applications}


def test_it_reads_as_a_person_would_write_it(repository, cli):
    repository.git("remote", "add", "origin", "https://ci:hunter2@git.example.com/team/infra.git")
    network = "networks: {default: {name: proxy, external: true}}"
    files = {
        "blog/compose.yml": f"services: {{web: {{image: tiny:1, command: $DOMAIN $DB_PASSWORD}}}}\n{network}",
        "proxy.yml": "services: {web: {image: 'tiny:$TAG', hostname: $DOMAIN, volumes: [/a:/a, /a/b:/b]}}\n" + network,
    }
    repository.commit(files)
    assert (
        cli("init").stdout
        == """\
defaults:
  source:
    repoURL: https://git.example.com/team/infra.git
    revision: main
    compose:
      env:
        # DOMAIN: TODO
  adopt: true
  driftDetection: live
  syncPolicy:
    # Nothing is deployed until `swarmcli-cd app sync APP`. Turn this on once the diffs look right.
    automated: false
  allow:
    networks: [proxy]

applications:
  - name: blog
    source:
      compose:
        files: [blog/compose.yml]
        # A secret in dotenv form, with DB_PASSWORD.
        envSecrets: [blog-env]

  - name: proxy
    source:
      compose:
        files: [proxy.yml]
        env:
          # TAG: TODO
    allow:
      hostPaths: [/a]
"""
    )


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"compose.yml": WEB, "compose.override.yml": MORE}, {"repository": "compose.yml compose.override.yml"}),
        (
            {"a/stack.yml": WEB, "a/stack.prod.yml": MORE, "a/test2/stack.yml": MORE},
            {"a-prod": "a/stack.yml a/stack.prod.yml", "a-test2": "a/stack.yml a/test2/stack.yml"},
        ),
        (
            {"a.yml": "services: {web: {build: .}}", "a.prod.yml": "services: {web: {image: tiny:1}}"},
            {"a-prod": "a.yml a.prod.yml"},
        ),
        ({"a.base.yml": WEB, "a.prod.yml": MORE}, {"a-prod": "a.base.yml a.prod.yml"}),
        ({"a.yml": WEB, "a-host.yml": WEB, "a.dev.yml": MORE}, {"a": "a.yml", "a-host": "a-host.yml"}),
        ({"x/db/stack.yml": WEB, "y/db/stack.yml": WEB}, {"x-db": "x/db/stack.yml", "y-db": "y/db/stack.yml"}),
        ({"all.yml": "include: [part.yml]", "part.yml": WEB}, {"all": "all.yml"}),
        (
            {"My Shop/stack.yml": f"\ufeff{WEB}\r\n", "b.yml": f"name: 123\n{WEB}"},
            {"my-shop": "My Shop/stack.yml", "123": "b.yml"},
        ),
        (
            {
                "a.yml": WEB,
                ".gitlab-ci.yml": "services: [docker:dind]\ninclude: [ci.yml]",
                ".github/workflows/ci.yml": "jobs: {test: {services: {db: {image: postgres}}}}",
                "compose.yml": "services: {web: {build: .}}",
                "tests/stack.yml": WEB,
                "ignored/stack.yml": WEB,
                ".gitignore": "ignored/",
            },
            {"a": "a.yml"},
        ),
    ],
)
def test_files_become_applications(init, files, expected):
    assert {name: " ".join(each.source.compose.files) for name, each in applications(init(files)).items()} == expected


def test_a_folder_narrows_the_search_but_paths_start_at_the_root(init):
    found = applications(init({"a/stack.yml": WEB, "b/stack.yml": WEB}, "b"))
    assert [each.source.compose.files for each in found.values()] == [("b/stack.yml",)]


def test_a_chart_is_an_application_unless_a_release_file_uses_it(init):
    charts = ROOT / "examples/charts"
    files = {str(path.relative_to(charts.parent)): path.read_bytes() for path in charts.rglob("*") if path.is_file()}
    assert [each.source.release_file for each in applications(init(files)).values()] == ["charts/releases.yaml"]
    text = init({"charts/releases.yaml": None, "ci.yml": "{name: ci, image: x, jobs: {}}"})
    assert applications(text)["greeter"].source.chart.path == "charts/greeter"
    assert "from among charts/values/setup.yaml, charts/values/web.yaml\n" in text


def test_only_one_stack_can_be_the_controllers_own(init):
    client = "services: {cron: {image: swarmcli-cd:0.1.0, command: [app, list]}}"
    found = applications(init({"cd.yml": (ROOT / "compose/stack.yml").read_text(), "client.yml": client}))
    assert (found["cd"].is_self, found["cd"].allow.host_paths, found["client"].is_self) == (True, (), False)
    text = init({"other.yml": (ROOT / "compose/stack-scaled.yml").read_text()})
    assert not any(each.is_self for each in applications(text).values())
    assert text.count("set `self: true`") == 2


def test_a_fault_is_a_comment_and_hides_no_allow_entry(init):
    text = init({"a.yml": "services: {web: {image: tiny:1, volumes: [/a:/a], env_file: gone.env}}"})
    assert "# TODO: a.yml:1: services.web.env_file" in text
    assert applications(text)["a"].allow.host_paths == ("/a",)


def test_an_unknown_path_is_not_granted_as_the_whole_node(init):
    volume = "volumes: {data: {driver_opts: {type: none, o: bind, device: $DATA/x}}}"
    text = init({"a.yml": f"services: {{web: {{image: tiny:1, volumes: ['data:/a']}}}}\n{volume}"})
    assert applications(text)["a"].allow.host_paths == ()
    assert "# TODO: `allow` is incomplete" in text


def test_files_that_the_controller_would_see_differently_are_named(repository, cli):
    repository.commit({"edited.yml": WEB, "same.yml": WEB})
    for name in ("edited.yml", "new.yml", "staged.yml"):
        (repository.path / name).write_text(WEB.replace("tiny:1", "tiny:2"))
    repository.git("add", "staged.yml")
    assert cli("init").stderr.endswith("only commits: edited.yml, new.yml, staged.yml\n")


def test_a_checkout_with_no_stack_prints_nothing(repository, cli):
    repository.commit({"a.yml": "services:\n  web:\n    image: *gone"})
    done = cli("init", code=1)
    assert (done.stdout, "Left out a.yml:3" in done.stderr) == ("", True)


@pytest.mark.parametrize(
    ("url", "clean"),
    [
        ("https://token@host/a.git?private_token=x", "https://host/a.git"),
        ("https://me:p@ss/word@host/a.git", "https://host/a.git"),
        ("ssh://git:word@host:22/a.git", "ssh://git@host:22/a.git"),
        ("https://host/a@b.git", "https://host/a@b.git"),
        ("git@host:a.git", "git@host:a.git"),
    ],
)
def test_a_url_loses_its_credential(url, clean):
    assert without_credential(url) == clean


@given(st.text() | st.sampled_from(["no", "1.10", "0x1", "null", "a:", "2001-01-01", "1:30", ".inf"]))
def test_any_text_is_written_so_that_it_reads_back(text):
    written = f"a: {scalar(text)}\nb: [{scalar(text)}]\n"
    assert yamlfile.load(written.encode(), "a").value == yaml.safe_load(written) == {"a": text, "b": [text]}


@given(st.text(st.sampled_from("ab \"'\\$#=\n\r\té"), min_size=1))
def test_any_value_survives_a_saved_secret(value):
    stack = load("services: {web: {image: tiny:1, environment: {A: $A}}}", secrets=dotenv({"A": value}).decode())
    assert environment(stack) == {"A": value}
