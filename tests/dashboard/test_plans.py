from hypothesis import given
from hypothesis import strategies as st

from dashboard.plans import CONTEXT, Plan, fold

LINES = st.lists(st.tuples(st.sampled_from("      +-"), st.text(st.characters(exclude_characters="\n"), max_size=4)))


@given(LINES.filter(bool).map(lambda lines: ["".join(line) for line in lines]))
def test_folding_keeps_every_line_and_hides_none_near_a_change(lines):
    runs = list(fold("".join(f"{line}\n" for line in lines)))
    assert [line for run in runs for line in run.lines] == lines
    kinds = [run.kind for run in runs for _ in run.lines]
    for index, line in enumerate(lines):
        if line[0] != " ":
            assert kinds[index] == {"+": "added", "-": "removed"}[line[0]]
            assert "folded" not in kinds[max(index - CONTEXT, 0) : index + CONTEXT + 1]


def test_a_fold_names_the_service_that_follows_it():
    keys = [f"     key{number}: same" for number in range(9)]
    lines = [" services:", "   db:", *keys, "   web:", *keys, "+    a: b", *keys, "-    c: d", *keys]
    folds = [(len(run.lines), run.inside) for run in fold("\n".join(lines)) if run.kind == "folded"]
    assert folds == [(18, "web"), (3, "web"), (6, "")]


def test_the_summary_names_the_most_disruptive_effects_first():
    effects = {"label": "none", "new": "start", **dict.fromkeys("abcde", "restart")}
    releases = [{"services": [{"name": name, "effect": effect} for name, effect in effects.items()]}]
    leftovers = [{"name": "old", "delete": True}, {"name": "kept", "delete": False}]
    summary = Plan({"releases": releases, "leftovers": leftovers}).summary
    assert summary == "delete old, restart a, b, c (and 2 more), start new and update label"
