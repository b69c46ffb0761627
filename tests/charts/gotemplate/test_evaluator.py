"""What a template may reach, how it fails, and whether it repeats."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconcile import yamlfile
from reconcile.charts.gotemplate.chart import render_templates
from reconcile.charts.gotemplate.serializing import to_yaml
from reconcile.errors import InputError
from tests.support.charts import evaluate, job


def failure(template, values="", **options):
    with pytest.raises(InputError) as caught:
        evaluate(template, values, **options)
    return str(caught.value)


def test_the_context_names_the_release_and_the_chart():
    assert evaluate("{{ .Release }} {{ .Chart }}") == "{store store 1} {shop 1.0.0 7}"


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("ñ\n\n{{ .Values.a.b }}", "t.yaml:3: at <.Values.a.b>: cannot read .b of a value that is null"),
        ("\n{{ 1 | upper | quote }}", "t.yaml:2: at <upper>: string is wanted here, but the value is int"),
        ('{{ fail "set a host" }}', 't.yaml:1: at <fail "set a host">: set a host'),
        ("{{ .Chart.name }}", "t.yaml:1: at <.Chart.name>: charts.ChartMeta has no field name; it has Name, Version"),
        ('\na: {{ include "x" . }}', """t.yaml:2: at <{{ include "x" . }}>: function 'include' not defined; use"""),
        ("\n{{ if 1 }}\n", "t.yaml:2: at <{{ if 1 }}>: this is never closed"),
        ("{{ .Values.my-key }}", "t.yaml:1: at <{{ .Values.my-key }}>: cannot read this action"),
        ('{{ regexFind "\\d" "1" }}', 't.yaml:1: at <{{ regexFind "\\d" "1" }}>: malformed string; double each'),
        ('{{ define "r" }}\n{{ template "r" }}{{ end }}{{ template "r" }}', "t.yaml:2: at <"),
    ],
)
def test_an_error_gives_the_file_the_line_and_the_expression(template, message):
    assert failure(template, "a: null").startswith(message)


@pytest.mark.parametrize("reach", [".Values.a.upper", ".Values.a.__class__", "now.content", ".Chart.fields"])
def test_a_template_cannot_reach_python(reach):
    assert "has no field" in failure(f"{{{{ {reach} }}}}", "a: text")


@pytest.mark.parametrize(
    ("template", "repeatable"),
    [
        ('{{ now | date "2006" }}', False),
        ('{{ date "2006" "not a time" }}', False),
        ("{{ randAlphaNum 4 }}", False),
        ('{{ htpasswd "a" "b" }}', False),
        ('{{ date "2006" 86400 }}', True),
        ("{{ if false }}{{ uuidv4 }}{{ end }}", True),
        ('{{ keys (dict "b" 1 "a" 2) }}', True),
    ],
)
def test_only_a_call_that_reads_the_clock_or_is_random_spoils_repeatability(template, repeatable):
    assert render_templates(job(template)).repeatable is repeatable


PIECES = [
    "{{",
    "}}",
    "{{-",
    "-}}",
    " ",
    "(",
    ")",
    "|",
    ".",
    "$",
    "$x",
    ":=",
    '"',
    "`",
    "'",
    "\\",
    "/*",
    "*/",
    "ñ",
    "\n",
]
WORDS = ["if", "else", "end", "range", "with", "define", "nil", "0x", "1e", "9", "printf", "%", ".Values", "list"]


@given(st.lists(st.sampled_from(PIECES + WORDS)).map("".join))
def test_any_text_renders_or_is_refused_as_input(text):
    with suppress(InputError):
        assert isinstance(evaluate("{{ " + text + " }}"), str)


TEXT = st.text(" \n\t:#-'\"\\1.añ🙂\u2028", max_size=6).filter(lambda text: text[:1] not in ("\n", "\t"))
DATA = st.recursive(
    TEXT | st.integers(-9, 9) | st.none(), lambda part: st.lists(part) | st.dictionaries(TEXT, part), max_leaves=6
)


@given(DATA)
def test_to_yaml_reads_back_as_the_same_value(value):
    document = {"a": value, "z": 1}
    assert yamlfile.load(to_yaml(document).encode(), "").value == document
