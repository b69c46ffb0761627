"""Which parts a configuration turns on, and what stops the start."""

import json
import os
import subprocess
import sys

import pytest
import yaml

from companion.entry import additions
from reconcile.errors import ReconcileError
from seams.companions import Additions
from tests.support.controller import ROOT, Controller
from tests.support.remote_engines import certificates

SSO = {
    "SWARMCLI_CD_OIDC_ISSUER": "https://sso.example.com/realms/ops",
    "SWARMCLI_CD_OIDC_CLIENT_ID": "cd",
    "SWARMCLI_CD_OIDC_REDIRECT_URL": "https://cd.example.com/auth/callback",
}
SWARMS, NOTIFICATIONS = "SWARMCLI_CD_SWARMS_FILE", "SWARMCLI_CD_NOTIFICATIONS_FILE"
DESCRIBE = """
import json, sys, seams.companions
if sys.argv[1] == "absent":
    seams.companions.entry_points = lambda group: []
import cdproject.asgi, cdproject.workers
from api import routes
from django.conf import settings
from seams import report
libraries = [name for name in ("allauth", "apprise", "jwt") if name in sys.modules]
wiring = [report.active(), list(map(str, routes.table())), settings.INSTALLED_APPS, settings.MIDDLEWARE]
print(json.dumps({"asked": "companion.entry" in sys.modules, "libraries": libraries, "wiring": wiring}))
"""


def python(tmp_path, *arguments, **environment):
    environment |= {"PATH": os.environ["PATH"], "SWARMCLI_CD_DATA": str(tmp_path / "data")}
    done = subprocess.run([sys.executable, *arguments], env=environment, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def faults(environment):
    with pytest.raises(ReconcileError) as raised:
        additions(environment)
    return str(raised.value)


def written(tmp_path, variable, content):
    path = tmp_path / f"{variable}.yaml"
    path.write_bytes(content if isinstance(content, bytes) else yaml.safe_dump(content, sort_keys=False).encode())
    return {variable: str(path)}


def test_with_nothing_configured_the_controller_is_the_core_alone(tmp_path):
    installed, absent = (json.loads(python(tmp_path, "-c", DESCRIBE, how)) for how in ("installed", "absent"))
    assert (installed["asked"], absent["asked"]) == (True, False)
    assert installed["wiring"] == absent["wiring"]
    assert installed["libraries"] == []


def test_the_migrations_match_the_models(tmp_path):
    environment = SSO | written(tmp_path, NOTIFICATIONS, {"destinations": []})
    assert "No changes" in python(tmp_path, "manage.py", "makemigrations", "--check", "--dry-run", **environment)


def test_empty_variables_and_switches_that_are_off_turn_nothing_on():
    blank = dict.fromkeys([*SSO, SWARMS, NOTIFICATIONS], " ")
    off = {"SWARMCLI_CD_ACCOUNTS": "False", "SWARMCLI_CD_SOPS": "0", "SOPS_AGE_KEY": "for something else"}
    assert additions(blank | off) == Additions()


def test_accounts_bring_the_audit_log_and_sso_brings_both():
    assert additions({"SWARMCLI_CD_ACCOUNTS": "yes"}).apps == ("companion", "companion.access", "companion.audit")
    assert {"companion.access", "companion.audit", "companion.sso"} < set(additions(SSO).apps)


def test_cookies_are_secure_when_the_redirect_url_is():
    assert additions(SSO).settings["SESSION_COOKIE_SECURE"]
    plain = SSO | {"SWARMCLI_CD_OIDC_REDIRECT_URL": "http://cd.internal:8080/auth/callback"}
    assert "SESSION_COOKIE_SECURE" not in additions(plain).settings


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({"SWARMCLI_CD_OIDC_ADMIN_GROUPS": "ops"}, ["ISSUER is not set", "CLIENT_ID is not set", "URL is not set"]),
        (SSO | {"SWARMCLI_CD_OIDC_REDIRECT_URL": "https://cd.example.com"}, ["followed by /auth/callback"]),
        (SSO | {"SWARMCLI_CD_OIDC_ISSUER": "sso.example.com"}, ["ISSUER must be a URL"]),
        (SSO | {"SWARMCLI_CD_OIDC_ADMIN_GROUP": "ops"}, ["ADMIN_GROUP is unknown"]),
        (SSO | {"SWARMCLI_CD_OIDC_CLIENT_SECRET_FILE": "/nonexistent"}, ["cannot read /nonexistent"]),
        (SSO | {"SWARMCLI_CD_AUDIT_DAYS": "0"}, ["must be a number of days"]),
        ({"SWARMCLI_CD_AUDIT_DAYS": "30"}, ["needs SSO or SWARMCLI_CD_ACCOUNTS=true"]),
        ({"SWARMCLI_CD_ACCOUNTS": "ture"}, ["must be true or false"]),
        ({"SWARMCLI_CD_SOPS": "true", "PATH": "/nonexistent"}, ["no sops program"]),
        ({"SOPS_AGE_KEY_FILE": __file__}, ["does not start with a private key"]),
        ({"SOPS_AGE_KEY_FILE": "/no/key", SWARMS: "/no/swarms"}, ["cannot read /no/key", "cannot read /no/swarms"]),
    ],
)
def test_half_a_configuration_is_refused_with_all_that_is_wrong(environment, expected):
    said = faults(environment).splitlines()
    assert len(said) == len(expected)
    assert all(part in line for part, line in zip(expected, said, strict=True))


def test_a_refused_configuration_stops_the_start(tmp_path):
    half = {"SWARMCLI_CD_OIDC_CLIENT_ID": "cd"}
    with pytest.raises(RuntimeError, match="companion bundled: SWARMCLI_CD_OIDC_ISSUER is not set"):
        Controller(tmp_path, f"unix://{tmp_path}/engine.sock", "half", environment=half).start()


def test_a_notifications_file_s_faults_have_their_lines_and_quote_no_url(tmp_path):
    text = b"""dashboard: cd.example.com
destinations:
  - {name: a, url: "slak://hunter2"}
  - {name: b, url:json://hunter2@127.0.0.1}
  - {name: c, url: "json://127.0.0.1", events: [sync-faild], projects: [], evnts: []}
"""
    said = faults(written(tmp_path, NOTIFICATIONS, text))
    assert "hunter2" not in said
    for fault in (
        ":1: dashboard: must be the address",
        ":3: destinations[0].url: must be an Apprise URL",
        ":4: destinations[1].url: is required",
        ":5: destinations[2].events[0]: must be 'sync-started'",
        ":5: destinations[2].projects: must not be empty",
        ":5: destinations[2].evnts: unknown key; did you mean events?",
    ):
        assert fault in said


def test_a_file_saved_on_windows_means_the_same(tmp_path):
    text = "swarms:\n  - name: edge\n    host: unix:///run/edge.sock\n"
    clean = additions(written(tmp_path, SWARMS, text.encode()))
    assert additions(written(tmp_path, SWARMS, text.replace("\n", " \r\n").encode("utf-8-sig"))) == clean


def test_a_swarm_that_cannot_be_reached_safely_or_has_two_names_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/own.sock")
    tls, _ = certificates(tmp_path / "one")
    other, _ = certificates(tmp_path / "other")
    (tmp_path / "one" / "client.key").chmod(0o444)
    edge = {"name": "edge", "host": "tcp://edge.example.com:2376", "tls": tls}
    for swarms, fault in (
        ([], "lists neither"),
        ([edge | {"tls": None}], "swarms[0]: has a tcp:// host, so it needs `tls`"),
        ([edge | {"host": "ssh://edge.example.com"}], "which only a tcp:// host uses"),
        ([{"name": "edge", "host": "ssh://edge.example.com"}], "needs `ssh` with `key` and `knownHosts`"),
        ([edge | {"ssh": {"key": tls["key"], "knownHosts": tls["ca"]}}], "mount it with `mode: 0400`"),
        ([edge | {"host": "edge.example.com"}], "swarms[0].host: must be unix:///PATH"),
        ([edge | {"tls": tls | {"key": other["key"]}}], "swarms[0].tls: must be readable PEM files"),
        ([edge | {"tls": tls | {"ca": "/nonexistent"}}], "swarms[0].tls.ca: names no file"),
        ([edge | {"tls": tls | {"cret": ""}}], "did you mean cert?"),
        ([edge | {"nodes": [edge | {"hots": ""}]}], "swarms[0].nodes[0].hots: unknown key; did you mean host?"),
        ([edge, edge], "has the name edge twice"),
        ([edge, edge | {"name": "alias"}], "has the host tcp://edge.example.com:2376 twice"),
        ([{"name": "own", "host": os.environ["DOCKER_HOST"]}], "is the controller's own swarm"),
    ):
        assert fault in faults(written(tmp_path, SWARMS, {"swarms": swarms}))
