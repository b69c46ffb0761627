"""diff --base, and the job that runs it for a pull request."""

import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from markdown_it import MarkdownIt

from reconcile.offline.changes import compare
from reconcile.offline.checkout import open_checkout
from reconcile.sources.git import GitError
from tests.support.cli import ROOT, words
from tests.support.controller import application
from tests.support.git import ENVIRONMENT, Repository


def stack(top=None, **web):
    return {"stack.yml": yaml.safe_dump({"services": {"web": {"image": "tiny:1"} | web}} | (top or {}))}


def sops_env(**ciphertexts):
    entries = ciphertexts | {"sops_mac": "".join(ciphertexts.values())}
    return "".join(f"{name}=ENC[AES256_GCM,data:{data},iv:aXY=,tag:dGFn,type:str]\n" for name, data in entries.items())


def changes_in(folder, base="main"):
    with open_checkout(folder, is_root=False) as checkout:
        return compare(checkout, folder / "applications.yaml", (), base).changes


@pytest.fixture
def changes(repository, app_set):
    def changes(before, after):
        repository.commit(app_set() | before)
        repository.commit(after, branch="topic")
        return changes_in(repository.path)

    return changes


def effects(changes):
    services = (service for change in changes for release in change.releases for service in release["services"])
    return {each["name"]: (each["effect"], *each["fields"]) for each in services}


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({}, {"image": "tiny:2"}, ("restart", "image")),
        ({}, {"deploy": {"replicas": 3}}, ("none", "replicas")),
        (
            {"deploy": {"mode": "replicated-job"}},
            {"deploy": {"mode": "replicated-job"}, "user": "x"},
            ("rerun", "user"),
        ),
    ],
)
def test_it_says_what_happens_to_the_tasks(changes, before, after, expected):
    assert effects(changes(stack(**before), stack(**after))) == {"shop_web": expected}


def test_neither_another_spelling_nor_what_the_base_gained_since_is_a_change(repository, changes):
    assert changes(stack(environment={"A": "1"}), stack(environment=["A=1"])) == []
    repository.commit(stack(image="tiny:2"))
    repository.git("switch", "topic")
    assert changes_in(repository.path) == []


def test_a_changed_secret_restarts_only_its_users_and_is_not_shown(changes):
    services = {
        "file": {"image": "tiny:1", "secrets": ["key"]},
        "sops": {"image": "tiny:1", "environment": {"A": "$A"}},
        "same": {"image": "tiny:1", "environment": {"B": "$B"}},
    }
    files = stack({"services": services, "secrets": {"key": {"file": "key"}}})
    found = changes(
        files | {"key": "hunter1", ".env": sops_env(A="b25l", B="dHdv")},
        {"key": "hunter2", ".env": sops_env(A="bmV3", B="dHdv")},
    )
    assert effects(found) == {"shop_file": ("restart", "secrets[shop_key]"), "shop_sops": ("restart", "env[A]")}
    assert "hunter" not in repr(found)


def test_another_mounted_secret_counts_as_other_values(changes, app_set):
    before = stack(environment={"A": "$A"}) | app_set(compose={"envSecrets": ["v1"]})
    assert effects(changes(before, app_set(compose={"envSecrets": ["v2"]}))) == {"shop_web": ("restart", "env[A]")}


def test_a_renamed_application_restarts_and_loses_nothing(repository, changes, app_set):
    found = changes(stack(), app_set(application("store", repository, compose={"release": "shop"})))
    assert [(each.application, each.releases, each.leftovers) for each in found] == [
        ("store", [], []),
        ("shop", [], []),
    ]


def test_a_move_to_another_repository_deletes_nothing(changes, app_set):
    moved = {"repoURL": "https://git.example.com/other.git", "compose": {"files": ["stack.yml"]}}
    (change,) = changes(stack(), app_set(source=moved, policy={"prune": True}))
    assert (bool(change.settings), change.releases, change.leftovers) == (True, [], [])


def test_a_wider_allow_is_shown(changes, app_set):
    (change,) = changes(stack(), app_set(allow={"hostPaths": ["/"]}))
    assert "+  hostPaths:\n+  - /\n" in change.settings


def test_a_dropped_service_is_deleted_if_the_policy_says_so(changes, app_set):
    renamed = stack({"services": {"www": {"image": "tiny:1", "ports": ["80:80"]}}})
    (change,) = changes(stack(ports=["80:80"]) | app_set(policy={"pruneResources": True}), renamed)
    assert [(each["name"], each["delete"]) for each in change.leftovers] == [("shop_web", True)]
    assert (effects([change]), change.refused) == ({"shop_www": ("start",)}, "")


def test_a_pinned_application_changes_only_with_its_pin(repository, app_set):
    def pinned(revision):
        return app_set(source={"revision": revision, "compose": {"files": ["stack.yml"]}})

    repository.commit(pinned(repository.commit(stack())))
    repository.commit(stack(image="tiny:2"), branch="topic")
    assert changes_in(repository.path) == []
    repository.git("tag", "v2")
    repository.commit(pinned("v2"), branch="topic")
    assert effects(changes_in(repository.path)) == {"shop_web": ("restart", "image")}


def test_a_fix_for_a_broken_base_claims_nothing_about_restarts(changes):
    (change,) = changes(stack(imgae="x"), stack())
    assert (effects([change]), change.refused) == ({}, "")
    assert change.warnings == ["it does not render at the base, so what restarts is unknown"]


def test_a_submodule_is_read_at_the_base_too(repository, app_set, tmp_path):
    inner = Repository(tmp_path / "inner")
    inner.commit(stack())
    repository.git("-c", "protocol.file.allow=always", "submodule", "add", inner.url, "inner")
    repository.commit(app_set(files=["inner/stack.yml"]))
    (repository.path / "inner/stack.yml").write_text(stack(image="tiny:2")["stack.yml"])
    assert effects(changes_in(repository.path)) == {"shop_web": ("restart", "image")}


@pytest.mark.parametrize("attributes", ["* text eol=crlf", "page filter=upper"])
def test_what_git_converts_on_checkout_is_read_as_it_was_committed(repository, app_set, attributes):
    repository.git("config", "filter.upper.smudge", "tr a-z A-Z")
    repository.git("config", "filter.upper.clean", "tr A-Z a-z")
    files = stack({"configs": {"page": {"file": "page"}}}, configs=["page"])
    repository.commit(files | app_set() | {"page": "hello\n", ".gitattributes": attributes})
    (repository.path / "page").unlink()
    repository.git("restore", "page")
    assert (repository.path / "page").read_bytes() in (b"hello\r\n", b"HELLO\n")
    assert changes_in(repository.path) == []
    (repository.path / "page").write_bytes(b"edited\r\n")
    assert effects(changes_in(repository.path)) == {"shop_web": ("restart", "configs[shop_page]")}


def test_a_base_that_was_not_fetched_names_the_remedy(repository, app_set):
    repository.commit(stack() | app_set())
    with pytest.raises(GitError, match="fetch-depth: 0"):
        changes_in(repository.path, "origin/main")


def test_what_swarm_cannot_change_exits_1(repository, app_set, cli):
    repository.commit(stack() | app_set())
    repository.commit(stack(deploy={"mode": "global"}), branch="topic")
    lines = words(cli("diff", "--base", "main", code=1).stdout)
    assert "+ mode: global" in lines
    assert any(line.startswith("Refused Swarm cannot change the mode of shop_web") for line in lines)


def test_the_example_job_writes_a_summary_in_which_the_repository_is_only_text(repository, app_set, tmp_path):
    markup = "`x` <b>@team</b> [a](b) | ``"
    repository.git("update-ref", "refs/remotes/origin/main", repository.commit(stack() | app_set()))
    repository.commit(stack(labels={markup: f"\n```\n# {markup}\n````\n"}), branch="topic")
    job = yaml.safe_load((ROOT / "examples/pull-request/workflows/swarmcli-cd.yml").read_text())["jobs"]["diff"]
    summary, path = tmp_path / "summary", f"{Path(sys.executable).parent}:{ENVIRONMENT['PATH']}"
    variables = {"PATH": path, "GITHUB_BASE_REF": "main", "GITHUB_STEP_SUMMARY": summary}
    subprocess.run(["bash", "-ec", job["steps"][-1]["run"]], cwd=repository.path, env=variables, check=True)
    tokens = [each for block in MarkdownIt().parse(summary.read_text()) for each in block.children or [block]]
    assert [each.type for each in tokens if "@team" in each.content] == ["code_inline", "fence"]
    assert f"containerLabels[{markup}]" in [each.content for each in tokens]
    assert "1 to restart" in summary.read_text()
