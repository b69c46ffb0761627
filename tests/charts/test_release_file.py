"""Reading a release file."""

import pytest

from reconcile.charts.release_file import PublishedChart, ReleaseEntry, read_release_file
from reconcile.errors import InputError
from reconcile.files import File


def read(text):
    return read_release_file(File("prod/releases.yaml", text.encode()))


def test_paths_are_relative_to_the_file():
    assert read("""
owner: anyone
repositories: [{name: main, url: "https://charts.example/stable"}]
releases:
  - {name: web, chart: ../shop, values: [web.yaml, ../all.yaml], wave: -1}
  - {name: edge, chart: main/proxy, version: 1.10}
""") == (
        ReleaseEntry("web", "shop", ("prod/web.yaml", "all.yaml"), -1),
        ReleaseEntry("edge", PublishedChart("https://charts.example/stable", "proxy", "1.10")),
    )


def test_every_fault_is_reported_with_its_line():
    with pytest.raises(InputError) as caught:
        read("""apiVersion: v2
repositories: [{name: main, url: "http://user:hunter2@charts.example"}]
releases:
  - {name: a, chart: ./a, version: 1}
  - {name: a, chart: main/b}
  - {name: c d, chart: charts/c, wave: first}
  - {name: e, chart: ../../e, values: /e.yaml}
  - {nam: f}
  - g
""")
    assert {(problem.line, problem.key) for problem in caught.value.problems} == {
        (1, "apiVersion"),
        (2, "repositories[0].url"),
        (4, "releases[0].version"),
        *((5, f"releases[1].{key}") for key in ("name", "version")),
        *((6, f"releases[2].{key}") for key in ("name", "chart", "wave")),
        *((7, f"releases[3].{key}") for key in ("chart", "values")),
        *((8, f"releases[4].{key}") for key in ("nam", "name", "chart")),
        (9, "releases[5]"),
    }
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("text", ["", "releases: []", "releases:", "[a]"])
def test_a_file_with_no_release_is_refused(text):
    with pytest.raises(InputError, match=r"at least one release|must be a mapping"):
        read(text)
