"""Reading index.yaml."""

from hypothesis import given
from hypothesis import strategies as st

from reconcile import yamlfile
from reconcile.sources.chart_index import Entry, parse_index

NOISE = st.recursive(
    st.sampled_from(["version", "urls", "entries", "", None]),
    lambda part: st.lists(part) | st.dictionaries(st.sampled_from(["version", "digest", "urls"]), part),
    max_leaves=6,
)


@given(NOISE)
def test_other_keys_never_disturb_an_entry(noise):
    entry = {"annotations": noise, "digest": "d", "maintainers": noise, "urls": ["a", "b"], "version": "1.0.0"}
    text = yamlfile.dump({"a": noise, "entries": {"shop": [entry, {"version": "2"}]}, "z": noise})
    assert parse_index(text.encode()) == {"shop": [Entry("1.0.0", "a", "d"), Entry("2", "", "")]}


def test_a_version_stays_as_it_was_typed():
    assert parse_index(b"entries: {shop: [{appVersion: &v 1.10, version: *v}]}")["shop"][0].version == "1.10"
