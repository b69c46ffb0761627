import json
import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from cdproject.cli.screen import Screen, Style, Styled
from tests.support.cli import shown

TEXT = st.text(st.one_of(st.sampled_from("\x1b\r\n\b\x9b\u202e[] ab"), st.characters()), max_size=60)
WIDTHS = st.sampled_from([None, 10, 80])


def obeyed(text):
    return [char for char in text if char == "\u202e" or (unicodedata.category(char) == "Cc" and char not in "\t\n")]


@given(st.lists(st.tuples(TEXT, TEXT, TEXT), max_size=3), WIDTHS)
def test_no_text_in_a_table_can_control_the_terminal(rows, width):
    assert not obeyed(shown(Screen.table, ("A", "B", "C"), rows, width=width))


@given(st.dictionaries(st.text(), st.text() | st.just("\x9b2J\u2028\x7f"), max_size=3))
def test_json_keeps_its_value_and_cannot_control_the_terminal(document):
    printed = shown(Screen.json, document)
    assert json.loads(printed) == document
    assert not obeyed(printed)


@given(st.lists(st.tuples(*[st.text("ab-/ ", min_size=1, max_size=120)] * 3), max_size=3), WIDTHS)
def test_a_table_loses_no_character_at_any_width(rows, width):
    assert "".join(shown(Screen.rows, rows, width=width).split()) == "".join(map("".join, rows)).replace(" ", "")


def test_escape_sequences_are_spelled_out_and_markup_is_left_alone():
    assert shown(Screen.line, "\x1b[2J[red]x[/red]\rok") == "\\u001b[2J[red]x[/red]\\u000dok\n"


def test_a_verbatim_line_cannot_forge_another():
    assert shown(Screen.verbatim, "one\ntwo") == "one\\u000atwo\n"


def test_colour_needs_asking_for():
    word = Styled("failed", Style.RED)
    assert shown(Screen.line, word) == "failed\n"
    assert shown(Screen.line, word, width=80, colour=True) == "\x1b[31mfailed\x1b[0m\n"


def test_a_table_drops_empty_columns_and_aligns_wide_characters():
    rows = [("日本", "", "", "x"), ("a", "", "y", "")]
    assert shown(Screen.table, ("N", "EMPTY", "C", "D"), rows) == "N     C  D\n日本  -  x\na     y\n"


def test_a_long_message_wraps_beneath_itself_on_a_terminal_only():
    fields = [("Error", "no suitable node for the task in this swarm\n  second line")]
    assert shown(Screen.fields, fields) == "Error  no suitable node for the task in this swarm\n         second line\n"
    assert shown(Screen.fields, fields, width=36).splitlines() == [
        "Error  no suitable node for the task",
        "       in this swarm",
        "         second line",
    ]


def test_a_name_too_long_for_the_terminal_takes_its_own_line():
    rows = [("web", "synced"), ("x" * 28, "unknown")]
    assert shown(Screen.table, ("NAME", "SYNC"), rows, width=30).splitlines() == [
        "NAME  SYNC",
        "web   synced",
        "x" * 28,
        "      unknown",
    ]
