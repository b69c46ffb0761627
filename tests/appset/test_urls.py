import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconcile.appset.urls import parse_url, repository_key


@pytest.mark.parametrize(
    ("text", "origin", "path"),
    [
        ("HTTPS://Example.com/team/infra.git", ("https", "example.com", 443), "/team/infra.git"),
        ("ssh://git@example.com:2222/infra", ("ssh", "example.com", 2222), "/infra"),
        ("git@example.com:team/infra.git", ("ssh", "example.com", 22), "team/infra.git"),
        ("git@[2001:db8::1]:/srv/infra", ("ssh", "2001:db8::1", 22), "/srv/infra"),
        ("http://localhost:3000/infra", ("http", "localhost", 3000), "/infra"),
        ("http://[::1]/infra", ("http", "::1", 80), "/infra"),
        ("file:///srv/my%20infra", ("file", "", 0), "/srv/my infra"),
        ("/srv/a:b", ("file", "", 0), "/srv/a:b"),
    ],
)
def test_the_supported_forms_are_understood(text, origin, path):
    assert (parse_url(text).origin, parse_url(text).path) == (origin, path)


@pytest.mark.parametrize(
    "text",
    [
        "http://example.com/infra",
        "http://127.0.0.1.example.com/infra",
        "http://127.0.0.1@example.com/infra",
        "git://example.com/infra",
        "ext::true",
        "https:/example.com/infra",
        "ssh://-oOption/infra",
        "-oOption:infra",
        "example.com/infra",
        "file://example.com/infra",
        "file:///a%00",
        "https://example.com:99999/infra",
        "user:password@example.com:infra",
        "https://example.com/a\nb",
    ],
)
def test_every_other_form_is_refused(text):
    with pytest.raises(ValueError, match=r"^must "):
        parse_url(text)


def test_nothing_remote_may_lead_into_this_machine():
    remote = parse_url("https://example.com/a")
    assert remote.may_lead_to(parse_url("git@example.org:b"))
    assert not any(remote.may_lead_to(parse_url(text)) for text in ("/srv/b", "http://127.0.0.1/b", "localhost:b"))


def test_the_spellings_of_one_repository_share_a_key():
    spellings = [
        "https://Example.com/Team/infra.git",
        "https://user@example.com/team/infra/",
        "http://example.com:3000/team/infra",
        "git://example.com/team/infra.git",
        "ssh://git@example.com:2222/team/infra.git",
        "git@example.com:team/infra.git",
    ]
    assert {repository_key(text) for text in spellings} == {"example.com/team/infra"}
    assert repository_key("file:///srv/infra/.git") == repository_key("/srv/infra")
    assert repository_key("not a URL") is None


@given(st.sampled_from(["", "/", "https://", "ssh://", "git@", "file://"]), st.text("ab1.:/@[]%-? \n", max_size=20))
def test_what_is_accepted_is_no_option_and_reads_back_the_same(start, rest):
    try:
        url = parse_url(start + rest)
    except ValueError:
        return
    assert not url.text.startswith("-")
    assert parse_url(url.text) == url.with_path(url.path) == url
