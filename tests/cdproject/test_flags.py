import os
from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cdproject.flags import FLAGS, Configuration, FlagError, read_flags
from reconcile.options import AppSetLocation


def flags(**given):
    return read_flags({f"SWARMCLI_CD_{name.upper()}": value for name, value in given.items()})


def test_the_defaults_write_nothing_away():
    read = flags(prune="")
    assert (read.listen, read.ui, read.tls_cert) == (("", 8080), True, None)
    assert (read.reconcile.prune, read.reconcile.prune_volumes, read.reconcile.git_token()) == (False, False, None)
    assert read.reconcile.reconcile_interval == timedelta(minutes=3)


@pytest.mark.parametrize(
    ("given", "location"),
    [
        ({}, AppSetLocation("static", "/etc/swarmcli-cd/applications.yaml")),
        ({"config": "/apps.yaml"}, AppSetLocation("static", "/apps.yaml")),
        ({"appset_dir": "/apps"}, AppSetLocation("path", "applications.yaml", folder="/apps")),
        (
            {"appset_repo": "/repo", "appset_revision": "main", "appset_path": "a.yaml"},
            AppSetLocation("git", "a.yaml", repository="/repo", revision="main"),
        ),
    ],
)
def test_the_flags_choose_the_mode(given, location):
    assert flags(**given).reconcile.app_set == location


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ({"config": "a", "appset_dir": "b"}, "--config and --appset-dir each say"),
        ({"appset_repo": "a"}, "--appset-repo needs --appset-revision and --appset-path"),
        ({"appset_path": "a"}, "--appset-path needs"),
        ({"prune_volumes": "true", "prune": "false"}, "--prune-volumes needs --prune"),
        ({"tls_key": "a"}, "--tls-key needs --tls-cert"),
        ({"prune": "maybe"}, r"--prune \(SWARMCLI_CD_PRUNE\) must be true or false"),
        ({"reconcile_interval": "180"}, "with a unit"),
        ({"appset_interval": "0s"}, "longer than zero"),
        ({"controller_id": "a/b"}, "no slash"),
        ({"listen": ":65536", "log_level": "loud"}, "(?s)--listen .*\n--log-level"),
    ],
)
def test_misuse_is_explained(given, problem):
    with pytest.raises(FlagError, match=problem):
        flags(**given)


@pytest.mark.parametrize(("text", "address"), [("[::1]:80", ("::1", 80)), ("localhost:0", ("localhost", 0))])
def test_an_address_may_name_a_host(text, address):
    assert flags(listen=text).listen == address


@pytest.mark.parametrize(("user", "parent"), [(0, "/var/lib"), (1000, "/state")])
def test_the_data_folder_depends_on_the_user(monkeypatch, user, parent):
    monkeypatch.setattr(os, "geteuid", lambda: user)
    assert read_flags({"XDG_STATE_HOME": "/state"}).reconcile.data == Path(parent, "swarmcli-cd")


def test_the_git_token_is_read_at_each_use(tmp_path):
    read = flags(git_token_file=str(tmp_path / "token")).reconcile
    for token in ("first", "second"):
        (tmp_path / "token").write_text(f"{token}\n")
        assert read.git_token() == ("x-access-token", token)


@given(st.dictionaries(st.sampled_from([flag.variable for flag in FLAGS]), st.text("~/:[]0159hsmt.-é \n"), max_size=3))
def test_any_values_are_read_or_explained(variables):
    try:
        outcome = read_flags(variables)
    except FlagError as error:
        outcome = str(error)
    assert isinstance(outcome, Configuration) or all(line.startswith("--") for line in outcome.splitlines())


def test_the_manual_lists_every_flag():
    manual = (Path(__file__).parents[2] / "docs/controller.md").read_text()
    assert [flag.name for flag in FLAGS if f"`--{flag.name}" not in manual] == []
