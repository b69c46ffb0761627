import pytest

from accounts.credentials import CredentialError
from cdproject.broker import broker_url
from cdproject.databases.configuration import database


@pytest.mark.parametrize("password", ["hunter/2", "12/hunter", "hunter#2", "hunter?2", "[hunter"])
def test_an_unquoted_password_is_refused_and_not_repeated(password):
    with pytest.raises(CredentialError, match="SWARMCLI_CD_BROKER_PASSWORD") as refusal:
        broker_url({"SWARMCLI_CD_BROKER_URL": f"redis://:{password}@redis"})
    assert "hunter" not in str(refusal.value)


def test_a_separate_password_replaces_the_urls_own_and_keeps_the_rest():
    given = {"SWARMCLI_CD_BROKER_URL": "rediss://cd:old@[::1]:7000/2", "SWARMCLI_CD_BROKER_PASSWORD": "a/b@c"}
    assert broker_url(given) == "rediss://cd:a%2Fb%40c@[::1]:7000/2"
    given = {
        "SWARMCLI_CD_DATABASE_URL": "postgres://cd:old@db/cd?sslmode=require",
        "SWARMCLI_CD_DATABASE_PASSWORD": "a/b",
    }
    found = database(given, None)
    assert (found["USER"], found["PASSWORD"], found["OPTIONS"]["sslmode"]) == ("cd", "a/b", "require")
