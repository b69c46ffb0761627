"""What needs no controller: help, misuse, the version and validate."""

import re

import pytest

from tests.support.cli import CommandLine, url_of

cli = CommandLine()
APP_SET = """\
applications:
  - name: shop
    source: {repoURL: /git, revision: main, compose: {files: [stack.yml]}}
"""


def test_without_a_command_it_prints_help():
    roles = ["controller", "web", "worker", "beat", "flower"]
    others = ["status", "validate", "render", "diff", "init", "schema", "healthcheck", "version", "app"]
    assert re.findall(r"^  (\w+)  ", cli().stdout, re.MULTILINE) == roles + others


def test_the_version_names_the_chart_engine():
    assert re.fullmatch(r"swarmcli-cd \d\S+ \(chart engine \d\S+\)\n", cli("--version").stdout)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["app", "lsit"], "Did you mean 'list'?"),
        (["app", "get", ""], "is empty"),
        (["app", "get", "shop/diff"], "no slash"),
        (["app", "restart", "shop", "\udcff"], "must be a name"),
        (["status", "-o", "yaml"], "json"),
        (["app", "sync", "shop", "--timeout", "300"], "such as 90s"),
        (["app", "sync", "shop", "--revision", ""], "give a commit id"),
        (["app", "rollback", "shop", "--revision", "3"], "use --number 3"),
        (["app", "rollback", "shop", "--revision", "abcdef0", "--number", "3"], "not both"),
    ],
)
def test_misuse_exits_2_with_advice(port, arguments, advice):
    assert advice in cli(*arguments, env={"SWARMCLI_CD_SERVER": url_of(port)}, code=2).stderr


def test_validate_counts_the_applications_of_the_default_file(tmp_path):
    (tmp_path / "applications.yaml").write_text(APP_SET)
    assert cli("validate", cwd=tmp_path).stdout == "OK: applications.yaml (1 application)\n"


def test_validate_lists_every_fault_by_its_line(tmp_path):
    (tmp_path / "apps.yml").write_text(APP_SET.replace("shop", "Shop") + "    adopts: true\n")
    faults = cli("validate", "--file", "apps.yml", cwd=tmp_path, code=1).stderr.splitlines()
    assert [fault.split()[0] for fault in faults] == ["apps.yml:2:", "apps.yml:4:"]


def test_validate_names_a_file_that_is_missing(tmp_path):
    assert "Cannot read applications.yaml" in cli("validate", cwd=tmp_path, code=1).stderr
