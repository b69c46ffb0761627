import pytest

from cdproject.cli.spelling import respell


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("", "--help"),
        ("help", "--help"),
        ("help app sync", "app sync --help"),
        ("app", "app --help"),
        ("app help", "app --help"),
        ("app get help", "app get help"),
        ("-v", "version"),
        ("--version", "version"),
        ("status -server http://h -ca-cert=a.pem -o=json", "status --server http://h --ca-cert=a.pem --output=json"),
        ("app list --o json -ojson -output json", "app list --output json -ojson --output json"),
        ("app sync -wait=true web -timeout 1m", "app sync --wait web --timeout 1m"),
        ("app sync web --wait=False", "app sync web --no-wait"),
        ("app logs shop web -f -n5 -t", "app logs shop web -f -n5 -t"),
        ("app logs shop web -ft", "app logs shop web -ft"),
        ("app logs shop web -fn 5", "app logs shop web -fn 5"),
        ("controller -ui=false -config a.yaml", "controller --ui=false --config a.yaml"),
    ],
)
def test_go_spellings_are_understood(typed, meant):
    assert respell(typed.split()) == meant.split()
