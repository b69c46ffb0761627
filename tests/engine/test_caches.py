"""No cache changes a result."""

import random
import shutil
from functools import partial
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from reconcile.passes.renders import Renders
from reconcile.sources.chart_repositories import ChartRepositories
from reconcile.sources.mirrors import Mirrors, Remote
from reconcile.sources.mounted import MountedSecrets
from tests.support.controller import TOKEN, Controller, application
from tests.support.git import Repository
from tests.support.manifests import idle, stack
from tests.support.plans import declared
from tests.support.waiting import eventually

TOP = {"configs": {"page": {"file": "link"}}, "secrets": {"key": {"file": "b/page"}}}
STACKS = [
    stack(TOP, web=idle(user="${WHO:-nobody}", configs=["page"], secrets=["key"])),
    stack(web=idle(user="${WHO}", env_file=[{"path": "a/page", "required": False}])),
    stack({"include": ["a/stack.yml"]}, web=idle()),
]
CHOICES = {
    "stack.yml": STACKS,
    "a/stack.yml": [stack(more=idle()), stack(most=idle()), None],
    ".env": ["WHO=1", "WHO=2", None],
    "a/page": ["A=1", "A=2", None],
    "b/page": ["B=1", "B=2"],
    "link": [Path("a/page"), Path("b/page"), "plain"],
    "README": ["one", "two"],
    "mounted": ["WHO=3", "OTHER=4"],
}
EDITS = st.sampled_from([(path, content) for path, contents in CHOICES.items() for content in contents])


@settings(max_examples=15)
@given(st.lists(st.tuples(EDITS, st.sampled_from([b"one key", b"one key", b"another"])), min_size=10, max_size=10))
def test_a_reused_render_equals_a_fresh_one_over_random_commits(tmp_path_factory, steps):
    folder = tmp_path_factory.mktemp("renders")
    repository, mounted = Repository(folder / "git"), MountedSecrets(folder / "git")
    repository.commit({path: contents[0] for path, contents in CHOICES.items()})
    mirrors, remote = Mirrors(folder / "mirrors", mounted, None, lambda: None), Remote(repository.url)
    source = declared().source
    source = source.model_copy(update={"compose": source.compose.model_copy(update={"env_secrets": ("mounted",)})})
    kept = Renders(mounted, ChartRepositories(folder))
    try:
        for (path, content), key in steps:
            commit = repository.commit({path: content})
            mirrors.fetch(remote, ["main"])
            reused, fresh = (
                each.get("shop", source, commit, lambda commit=commit: mirrors.files(remote, commit), key)
                for each in (kept, Renders(mounted, ChartRepositories(folder)))
            )
            assert (reused.releases, str(reused.error), reused.versions) == (
                fresh.releases,
                str(fresh.error),
                fresh.versions,
            )
    finally:
        mirrors.close()


CHART = {
    "chart/Chart.yaml": ["name: shop\nversion: 1.0.0", "name: shop\nversion: 1.0.1"],
    "chart/templates/stack.yaml": [stack(web=idle(user="{{ .Values.who }}"))],
    "chart/templates/more.yaml": [None, stack(more=idle())],
    "chart/values.yaml": ["who: one", "who: two", Path("../../shared.yaml")],
}
SOURCES = [(CHOICES, "plain")] * 5 + [(CHART, "chart")] * 3


def findings(controller, name, commit):
    """All that a pass works out. After an error, the rest is what the last good pass left."""
    status = controller.status(name)
    if "error" in status:
        return status["error"]
    assert status["sync"].get("revision") == commit
    for history in ("lastSync", "observedAt"):
        status.pop(history, None), status["sync"].pop(history, None)
    return status, controller.diff(name), controller.get(f"applications/{name}/history")


def test_a_controller_that_has_seen_random_commits_syncs_and_edits_reports_what_a_new_one_does(
    own_controller, swarm, repository, name, tmp_path
):
    chance, old, new = random.Random(1), own_controller, Controller(tmp_path / "new", swarm.host, name)
    choices = {f"{name}-{number}": each for number, (each, _) in enumerate(SOURCES)}
    edits = [(f"{app}/{path}", text) for app in choices for path, texts in choices[app].items() for text in texts]
    edits += [("shared.yaml", "who: three"), ("shared.yaml", "who: four")] * 5
    repository.commit(dict(reversed(edits)))
    for controller in (old, new):
        for app, (_, kind) in zip(choices, SOURCES, strict=True):
            source = {"chart": {"path": f"{app}/chart"}} if kind == "chart" else None
            keys = {"files": [f"{app}/stack.yml"], "source": source, "policy": {"automated": False}}
            controller.declare(application(app, repository, driftDetection="live", **keys))
    old.environment["SWARMCLI_CD_WEBHOOK_SECRET"] = TOKEN
    old.start()
    eventually(lambda: old.get("applications")["applications"])
    assert {old.do(app, "sync")["state"] for app in choices} == {"succeeded"}

    def push(files):
        commit = repository.commit(files)
        headers = {"X-Gitlab-Token": TOKEN, "X-Gitlab-Event": "Push Hook"}
        old.http.post("/webhooks/git", json={"project": {"git_http_url": repository.url}}, headers=headers)
        eventually(lambda: old.query("SELECT DISTINCT compared_with FROM reconcile_application") == [(commit,)])
        return commit

    def agree(app, commit):
        assert findings(old, app, commit) == findings(new, app, commit)
        return True

    seen = set()
    for _ in range(6):
        for app in chance.sample(list(choices), 3):
            old.do(app, "sync")
        swarm.docker("service", "update", "--detach", "--label-add", "by=hand", f"{chance.choice(list(choices))}_web")
        commit = [push(dict(chance.sample(edits, 3))) for _ in range(3)][-1]
        shutil.rmtree(new.data, ignore_errors=True)
        with new:
            eventually(lambda: new.query("SELECT COUNT(*) FROM reconcile_application WHERE passes > 0") == [(8,)])
            for app in choices:
                eventually(partial(agree, app, commit), timeout=30)
                seen.add("error" if "error" in (status := new.status(app)) else status["sync"]["state"])
    assert seen == {"synced", "out-of-sync", "error"}
