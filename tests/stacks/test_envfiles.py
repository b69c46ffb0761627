import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconcile.files import File
from reconcile.stacks.envfiles import read_dotenv
from reconcile.stacks.report import Report
from tests.support.stacks import environment, load, one_service, refusal


def files(entry, text):
    return {
        "stack.yml": one_service(f"env_file: [{entry}]"),
        "a.env": text if isinstance(text, bytes) else text.encode(),
    }


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("A=b c", "b c"),
        ("  export A = b  ", "b"),
        ("A: b", "b"),
        ("A=b # note", "b"),
        ("A= # note", ""),
        ("A=b#c", "b#c"),
        ("A=it's", "it's"),
        (r"A=b\tc", r"b\tc"),
        ('A="b # c" # note', "b # c"),
        (r'A="\"\t\\ \$V $V \d"', '"\t\\ $V v \\d'),
        (r"A='$V \t \''", r"$V \t '"),
        ('A="one\ntwo"', "one\ntwo"),
        ("A=${V}-${U:-x}", "v-x"),
    ],
)
def test_the_long_form_follows_composes_dotenv_rules(line, value):
    assert environment(load(files("{path: a.env}", f"# note\n\n{line}\n"), env={"V": "v"})) == {"A": value}


def test_the_short_form_is_literal_and_warns_of_what_compose_would_strip():
    stack = load(files("a.env", 'A="b"\nB=$V # c\nC=d \nV\nU\n'), env={"V": "v"})
    assert environment(stack) == {"A": '"b"', "B": "$V # c", "C": "d ", "V": "v"}
    assert [warning.partition(" the value")[0] for warning in stack.warnings] == [
        "a.env:1: the quotes around",
        "a.env:2: the # and the comment after",
        "a.env:3: the spaces around",
    ]


def test_the_raw_format_is_literal_and_an_optional_file_may_be_missing():
    stack = load(files("{path: a.env, format: raw}, {path: b.env, required: false}", 'A="b"'))
    assert (environment(stack), stack.warnings) == ({"A": '"b"'}, ())
    assert "stack.yml:2: services.web.env_file[0]: b.env does not exist" in refusal(files("b.env", ""))


@pytest.mark.parametrize("entry", ["a.env", "{path: a.env}"])
def test_a_byte_order_mark_crlf_and_indentation_change_nothing(entry):
    saved = "\ufeffA=語 é\r\n \r\n\t B=2\r\n"
    assert environment(load(files(entry, saved))) == {"A": "語 é", "B": "2"}


@pytest.mark.parametrize(
    ("entry", "text", "cause"),
    [
        ("a.env", "A=1\nexport B=hunter2", "a.env:2: must be NAME=value"),
        ("a.env", "A =hunter2", "a.env:1: has a space before the ="),
        ("{path: a.env}", "A='1\n2'\nB=\"hunter2", "a.env:3: must be NAME=value"),
        ("{path: a.env}", "hunter2 hunter2", "a.env:1: must be NAME=value"),
        ("a.env", b"\nA=hunter2\xe9", "a.env:2: is not UTF-8"),
        ("a.env", "A=hunter2".encode("utf-16-le"), "a.env:1: holds a NUL"),
    ],
)
def test_a_bad_line_is_named_and_never_quoted(entry, text, cause):
    assert cause in refusal(files(entry, text))
    assert "hunter2" not in refusal(files(entry, text))


@given(st.text("a $#\"'=\n語"))
def test_single_quotes_keep_any_value(value):
    quoted = value.replace("'", "\\'")
    assignments = read_dotenv(File(".env", f"A='{quoted}'\nB=1".encode()), Report())
    assert [(each.name, each.value, each.literal) for each in assignments] == [("A", value, True), ("B", "1", False)]
