import base64
import hmac
import json
from urllib.parse import urlencode

import pytest
from django.test import Client
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from accounts.guard import RefusedError
from api.webhooks import VARIABLE, _urls
from reconcile.models import Repository
from tests.support.web import observed

KEY = b"a key for webhook tests"
SECRET = "whsec_" + base64.b64encode(KEY).decode()
HTTPS, SSH = "https://git.example.com/team/edge.git", "git@git.example.com:team/edge.git"
GITHUB = {"ref": "refs/heads/main", "repository": {"clone_url": HTTPS, "ssh_url": SSH, "description": "a + b & 5%"}}
GITLAB = {"object_kind": "push", "project": {"git_http_url": HTTPS, "git_ssh_url": SSH}}
CLOUD = {"push": {"changes": []}, "repository": {"links": {"html": {"href": HTTPS.removesuffix(".git")}}}}
DATA_CENTER = {"repository": {"links": {"clone": [{"name": "ssh", "href": SSH}, {"name": "http", "href": HTTPS}]}}}
FORM = urlencode({"payload": json.dumps(GITHUB)})
SYSTEM = {"X-Gitlab-Event": "System Hook", "X-Gitlab-Token": "{secret}"}
SIGNED = {"Webhook-Id": "1", "Webhook-Timestamp": "2", "Webhook-Signature": "v1,old v1,{standard}"}

FORGES = {
    "github": (json.dumps(GITHUB), {"X-GitHub-Event": "push", "X-Hub-Signature-256": "sha256={hex}"}),
    "github form": (
        FORM,
        {"X-GitHub-Event": "push", "X-Hub-Signature": "sha1=00", "X-Hub-Signature-256": "sha256={hex}"},
    ),
    "gitea": (json.dumps(GITHUB), {"X-Gitea-Event": "push", "X-Gitea-Signature": "{hex}"}),
    "gitea form": (FORM, {"X-Gitea-Event": "push", "X-Gitea-Signature": "{inner}"}),
    "forgejo": (json.dumps(GITHUB), {"X-Forgejo-Event": "push", "X-Forgejo-Signature": "{hex}"}),
    "gitlab": (json.dumps(GITLAB), {"X-Gitlab-Event": "Push Hook", "X-Gitlab-Token": "{secret}"}),
    "gitlab signed tag": (json.dumps(GITLAB), {"X-Gitlab-Event": "Tag Push Hook", **SIGNED}),
    "gitlab system": (json.dumps({"event_name": "repository_update", "project": GITLAB["project"]}), SYSTEM),
    "bitbucket cloud": (json.dumps(CLOUD), {"X-Event-Key": "repo:push", "X-Hub-Signature": "sha256={hex}"}),
    "bitbucket data center": (
        json.dumps(DATA_CENTER),
        {"X-Event-Key": "repo:refs_changed", "X-Hub-Signature": "sha256={hex}"},
    ),
}


@pytest.fixture
def hooked(db, monkeypatch):
    monkeypatch.setenv(VARIABLE, SECRET)
    observed("edge")
    observed("other")


def deliver(body, headers, secret=SECRET, key=KEY):
    proofs = {
        "secret": secret,
        "hex": hmac.new(secret.encode(), body.encode(), "sha256").hexdigest(),
        "inner": hmac.new(secret.encode(), json.dumps(GITHUB).encode(), "sha256").hexdigest(),
        "standard": base64.b64encode(hmac.digest(key, f"1.2.{body}".encode(), "sha256")).decode(),
    }
    headers = {name: value.format(**proofs) for name, value in headers.items()}
    return Client(enforce_csrf_checks=True).generic("POST", "/webhooks/git", body, headers=headers)


def due():
    return list(Repository.objects.filter(due_at__lte=timezone.now()).values_list("name", flat=True))


@pytest.mark.parametrize("forge", FORGES)
def test_only_a_rightly_signed_push_fetches_and_only_its_repository(hooked, forge):
    assert deliver(*FORGES[forge], secret="wrong é", key=b"wrong").status_code == 401
    assert due() == []
    reply = deliver(*FORGES[forge])
    assert (reply.status_code, reply.json()) == (202, {"accepted": True})
    assert due() == ["edge"]


@pytest.mark.parametrize(
    ("body", "header", "digest"),
    [
        ("Hello, World!", "X-Hub-Signature-256", "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"),
        ("Hello World!", "X-Hub-Signature", "a4771c39fbe90f317c7824e83ddef3caae9cb3d976c214ace1f2937e133263c9"),
    ],
)
def test_the_signatures_that_github_and_bitbucket_publish_as_examples_verify(monkeypatch, body, header, digest):
    monkeypatch.setenv(VARIABLE, "It's a Secret to Everybody")
    assert deliver(body, {header: f"sha256={digest}"}).status_code == 202
    assert deliver(body + " ", {header: f"sha256={digest}"}).status_code == 401


def test_without_a_secret_webhooks_are_off(db):
    assert deliver(*FORGES["gitlab"], secret="").status_code == 404


def test_the_signature_is_checked_before_the_payload_is_parsed(hooked):
    headers = FORGES["github"][1]
    assert deliver("{", {"X-GitHub-Event": "push"}).status_code == 401
    assert deliver("{", headers).json() == {"error": "the payload is not JSON"}
    assert deliver("{}", headers).json() == {"error": "the payload names no repository URL"}


@pytest.mark.parametrize(
    ("body", "headers"),
    [(FORM, FORGES["github"][1] | {"X-GitHub-Event": "ping"}), ('{"event_name": "user_create"}', SYSTEM)],
    ids=["ping", "system hook"],
)
def test_another_event_succeeds_and_fetches_nothing(hooked, body, headers):
    reply = deliver(body, headers)
    assert (reply.status_code, reply.json()) == (202, {"accepted": False, "reason": "the event is not a push"})
    assert due() == []


@pytest.mark.parametrize("host", ["ssh.git.example.com", "altssh.git.example.com"])
def test_a_repository_that_is_fetched_by_ssh_over_port_443_hears_of_a_push(hooked, host):
    Repository.objects.filter(name="edge").update(url=f"ssh://git@{host}:443/team/edge.git")
    deliver(*FORGES["github"])
    assert due() == ["edge"]


@pytest.mark.parametrize("url", ["https://git.example.com/team/unknown.git", "https://[", "ssh://a:b:c/", "\0"])
def test_a_push_to_an_unknown_repository_is_not_called_accepted_and_adds_none(hooked, url):
    reply = deliver(json.dumps({"repository": {"clone_url": url}}), FORGES["github"][1])
    assert (reply.status_code, reply.json()["accepted"]) == (202, False)
    assert (due(), Repository.objects.count()) == ([], 2)


KEYS = st.sampled_from(["repository", "project", "links", "clone", "html", "href", "ssh_url"])


@given(
    st.recursive(st.none() | st.integers() | st.text(), lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner))
)
def test_a_payload_of_any_shape_gives_urls_or_a_400(payload):
    try:
        urls = _urls(payload)
    except RefusedError as refusal:
        urls = [str(refusal)] * (refusal.status == 400)
    assert urls
    assert all(isinstance(url, str) for url in urls)
