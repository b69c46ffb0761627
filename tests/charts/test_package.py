"""A chart's members, in a folder or an archive."""

import gzip
import tarfile

import pytest

from reconcile import limits
from reconcile.desired import Chart
from tests.support.charts import METADATA, WEB, chart, manifest, package, refusal, render


def entry(name, **fields):
    info = tarfile.TarInfo(name)
    for field, value in fields.items():
        setattr(info, field, value)
    return info


def test_versions_stay_as_they_were_typed_and_other_keys_are_ignored():
    files = chart(**{"Chart.yaml": "name: shop\nversion: 1.10\nappVersion: 2.0\nkeywords: [a]"})
    assert render(files).chart == Chart("shop", "1.10", "2.0")


def test_all_faults_of_the_metadata_come_at_once():
    assert refusal(chart(**{"Chart.yaml": "apiVersion: v2\nname: [a]"})).splitlines() == [
        "shop/Chart.yaml:1: apiVersion: must be v1, or left out",
        "shop/Chart.yaml:2: name: must be a single value, not a list or a mapping",
        "shop/Chart.yaml: version: is required",
    ]


def test_a_folder_that_is_no_chart_is_named():
    assert refusal(chart(), path="other").startswith("other: has no Chart.yaml")
    assert refusal({"shop/Chart.yaml": METADATA}).startswith("shop/templates: holds no template")


def test_a_chart_may_be_the_whole_repository():
    assert render({"Chart.yaml": METADATA, "templates/a": WEB}, path=".").stack.services[0].name == "store_web"


@pytest.mark.parametrize(("constraint", "status"), [(">= 1.13", "ok"), ("^3", "incompatible"), ("new", "unknown")])
def test_the_engine_version_is_checked(constraint, status):
    found = render(chart(**{"Chart.yaml": f"{METADATA}swarmcliVersion: '{constraint}'"})).compatibility
    assert (found.status, found.required, found.engine) == (status, constraint, "2.2.2")
    assert bool(found.reason) == (status != "ok")


def test_a_chart_that_declares_no_engine_has_no_verdict():
    assert render(chart()).compatibility is None


def test_an_incompatible_chart_that_fails_says_so_first():
    first, second = refusal(chart("{{ newer }}", **{"Chart.yaml": f"{METADATA}swarmcliVersion: ^3"})).splitlines()
    assert "is incompatible: it needs chart engine ^3, and this is 2.2.2" in first
    assert "function 'newer' not defined" in second


def test_files_saved_on_windows_give_the_same_release():
    members = {"values.yaml": "text: |\n  привет\n  世界\n", "values.schema.json": '{\n"type": "object"}'}
    clean = chart(WEB + "    command: [{{ quote .Values.text }}]\n", **members)
    saved = {path: text.replace("\n", "\r\n").encode("utf-8-sig") for path, text in clean.items()}
    assert render(saved) == render(clean)
    assert manifest(render(saved))["services"]["web"]["command"] == ["привет\n世界\n"]


def test_a_template_in_another_encoding_is_refused_by_line():
    assert (
        refusal(chart("\n# é".encode("latin-1"))) == "shop/templates/stack.yaml:2: is not UTF-8 text; save it as UTF-8"
    )


def test_an_archive_renders_as_its_folder_does():
    files = chart(WEB + "configs: {c: {file: files/a/b}}", **{"files/a/b": "text"})
    link = entry("shop/templates/link", type=tarfile.SYMTYPE, linkname="../Chart.yaml")
    assert render({"shop.tgz": package(files, link)}, path="shop.tgz") == render(files)


@pytest.mark.parametrize(
    ("archive", "message"),
    [
        (lambda: b"<html>", "is not a whole gzipped tar archive"),
        (lambda: package(chart())[:-20], "is not a whole gzipped tar archive"),
        (lambda: package(chart(), entry("shop/../../x")), "is outside the chart"),
        (lambda: package(chart(), entry("/x")), "is outside the chart"),
        (lambda: gzip.compress(bytes(limits.MIB), 9) * 2000, "more than the limit of 64 MiB"),
        (lambda: package({"shop/big": bytes(limits.FILE_BYTES + 1)}), "over the limit of 10 MiB"),
        (lambda: package({}, *(entry(f"shop/{n}") for n in range(5000))), "limit of 4096 entries"),
    ],
)
def test_a_bad_archive_is_refused(archive, message):
    assert message in refusal({"shop.tgz": archive()}, path="shop.tgz")
