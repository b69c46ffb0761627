import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconcile.errors import InputError
from reconcile.yamlfile import dump, load, unknown_key


def value(text):
    return load(text.encode(), "a.yml").value


def refusal(data):
    with pytest.raises(InputError) as caught:
        load(data.encode() if isinstance(data, str) else data, "a.yml")
    return str(caught.value)


@pytest.mark.parametrize("text", ["yes", "no", "on", "off", "=", "22:22", "2222:22", "2024-01-02", "1e999", "1.2.3"])
def test_what_only_older_yaml_would_type_stays_text(text):
    assert value(f"a: {text}") == {"a": text}


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("0440", 288),
        ("0o440", 288),
        ("0x1F", 31),
        ("-0b11", -3),
        ("1_000", 1000),
        ("1e3", 1000.0),
        ("089", 89.0),
        ("1.10", 1.1),
        ("18446744073709551616", 2.0**64),
        ("-.inf", -math.inf),
        ("True", True),
        ("~", None),
        ("'1'", "1"),
        ("!!str 1", "1"),
        ("!!float 1", 1.0),
        ("!!float .inf", math.inf),
        ("!!binary aGk=", "hi"),
        ("!other 1", "1"),
    ],
)
def test_scalars_are_typed_as_go_types_them(text, meaning):
    found = value(f"a: {text}")["a"]
    assert (found, type(found)) == (meaning, type(meaning))


def test_own_keys_beat_merged_ones_and_earlier_merges_beat_later():
    text = "x: &x {a: 1, b: 1}\ny: &y {b: 2, c: 2}\nz: {a: 0, <<: [*x, *y]}"
    assert value(text)["z"] == {"a": 0, "b": 1, "c": 2}


def test_the_latest_anchor_of_a_name_wins_and_aliases_are_copies():
    found = value("a: &n [1]\nb: &n [2]\nc: *n")
    assert found["c"] == [2]
    assert found["c"] is not found["b"]


def test_every_repeated_key_is_reported():
    assert refusal("a: 1\nb: {c: 1, c: 2}\na: 2").splitlines() == [
        "a.yml:2: b.c: repeats the key on line 2; keep one of them",
        "a.yml:3: a: repeats the key on line 1; keep one of them",
    ]


def test_a_document_knows_lines_and_typed_text():
    document = load(b"x: &x\n  revision: 1.10\nitems:\n  - a\n  - <<: *x\n    5: b\n", "a.yml")
    assert document.value["items"][1] == {"revision": 1.1, "5": "b"}
    assert document.typed(("items", 1, "revision")) == "1.10"
    assert document.typed(("items", 0, "absent")) is None
    assert document.line(("items", 1, "revision")) == 2
    assert str(document.problem(("items", 1, "absent"), "is needed")) == "a.yml:5: items[1].absent: is needed"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_byte_order_marks_and_crlf_change_nothing(encoding):
    assert load("a: |\r\n  é\r\n  語\r\n".encode(encoding), "a.yml").value == {"a": "é\n語\n"}


def test_a_second_document_is_refused_unless_it_is_blank_or_only_the_first_is_wanted():
    assert value("") is None
    assert value("---\na: 1\n---\n") == {"a": 1}
    assert "a.yml:3: a second YAML document" in refusal("a: 1\n---\nb: 2")
    assert load(b"a: 1\n---\nb: 2", "a.yml", first_only=True).unread_line == 3


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("a: 'hunter2", "invalid YAML"),
        ("a:\n\tb: hunter2", "not tabs"),
        ("a:\N{NO-BREAK SPACE}hunter2\nb: 1", "no-break"),
        ("```yaml\na: hunter2", "Markdown fence"),
        ("a: 1\n<<<<<<< HEAD\nb: hunter2", "merge conflict"),
        ("a: *hunter2", "anchor"),
        ("a: &x [*x, hunter2]", "anchor"),
        ("a: !!int hunter2", "!!int"),
        ("a: {{ hunter2 }}", "a key must be text"),
        ("<<: hunter2", "can be merged"),
        (b"a: hunter2\xe9\n", "UTF-8"),
    ],
)
def test_an_error_names_the_cause_and_quotes_no_value(data, cause):
    assert cause in refusal(data)
    assert "hunter2" not in refusal(data)


def test_input_past_a_limit_is_refused():
    laughs = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
    chain = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200))
    assert "1,000,000 YAML nodes" in refusal(laughs)
    assert "100 levels" in refusal(chain)
    assert "100 levels" in refusal("[" * 100_000)
    assert "64 MiB" in refusal(f"a: &a {'x' * 2**20}\nb: [{'*a, ' * 100}]")
    assert "10 MiB" in refusal(b"#" * (10 * 2**20 + 1))
    assert value("[" * 100 + "]" * 100)


def test_an_unknown_key_is_told_its_nearest_neighbour():
    assert unknown_key("repoUrl", ["repoURL", "revision"]) == "unknown key; did you mean repoURL?"
    assert unknown_key("zzz", ["b", "a"]) == "unknown key; the keys here are a, b"


def test_a_dump_is_sorted_and_quotes_what_another_reader_would_type():
    assert dump({"b": ["no", "22:22", "2024-01-02", "1"], "a": "x\ny\n"}) == (
        'a: |\n  x\n  y\nb:\n- "no"\n- "22:22"\n- "2024-01-02"\n- "1"\n'
    )


texts = st.text() | st.text("01.e_x:-+ #\n\t<~'\"")
scalars = st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats(allow_nan=False) | texts


@given(st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=10))
def test_a_dump_loads_back_to_the_same_value(data):
    assert value(dump(data)) == data


@given(st.text("ab1 \n\t:-[]{},&*<!|>'\"#?%"))
def test_any_text_is_either_loaded_or_explained(text):
    try:
        document = load(text.encode(), "a.yml")
    except InputError as error:
        problems = error.problems
    else:
        problems = [document.problem((), "")]
    assert {problem.file for problem in problems} == {"a.yml"}
