import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconcile.stacks import scalars
from reconcile.stacks.images import tagged_image
from reconcile.stacks.templates import is_valid_template


@given(st.lists(st.text("a '\"\\#\n$")))
def test_a_quoted_command_splits_into_its_words(words):
    assert scalars.split_command(shlex.join(words)) == words


@given(st.integers(0, 2**52))
def test_sizes_and_cpus_read_back_as_written(number):
    assert scalars.parse_size(scalars.format_size(number)) == number
    assert scalars.parse_cpus(scalars.format_cpus(number)) == number


def test_a_ratio_keeps_only_the_digits_that_the_engine_keeps():
    assert [scalars.parse_ratio(text) for text in ("0.3", "0.123456789", "1")] == [0.3, 0.12345679, 1]


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_float_loses_nothing_as_text(number):
    assert float(scalars.go_text(number)) == number


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("nginx", "nginx:latest"),
        ("docker.io/library/nginx:1", "nginx:1"),
        ("index.docker.io/team/app", "team/app:latest"),
        ("library/a/b", "library/a/b:latest"),
        ("localhost/app", "localhost/app:latest"),
        ("localhost:5000", "localhost:5000"),
        ("[::1]:5000/library/app", "[::1]:5000/library/app:latest"),
    ],
)
def test_an_image_is_sent_in_its_short_form_with_a_tag(written, sent):
    assert tagged_image(written) == sent


@pytest.mark.parametrize(
    ("text", "valid"),
    [
        ("{{ .Service.Labels.a }}-{{.Node.Platform.OS}}", True),
        ('{{if eq .Task.Slot "1"}}{{join .Task.ID .Node.ID}}{{end}}', True),
        ("{{`{{.Name}}`}}", True),
        ("{{.Name}}", False),
        ("{{.Task.ID.upper}}", False),
        ('{{secret "a"}}', False),
        ("{{range 1000000000}}{{end}}", False),
        ("{{" + "(" * 5000, False),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_template_is_valid_if_swarm_could_expand_it(text, valid):
    assert is_valid_template(text) == valid
