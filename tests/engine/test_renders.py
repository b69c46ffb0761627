"""Reusing a render never changes a result."""

from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from reconcile.passes.renders import Renders
from reconcile.sources.chart_repositories import ChartRepositories
from reconcile.sources.mirrors import Mirrors, Remote
from reconcile.sources.mounted import MountedSecrets
from tests.support.git import Repository
from tests.support.manifests import idle, stack
from tests.support.plans import declared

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
