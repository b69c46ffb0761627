"""Pushes from the forges. A payload only chooses which known repositories to fetch now."""

import base64
import hmac
from collections.abc import Iterator, Mapping
from contextlib import suppress
from urllib.parse import unquote_to_bytes

import orjson
from django.utils.crypto import constant_time_compare
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.credentials import read_credential
from accounts.guard import RefusedError
from api import shapes
from api.resource import Resource
from reconcile import requests
from reconcile.limits import MIB

PATH = "/webhooks/git"
VARIABLE = "SWARMCLI_CD_WEBHOOK_SECRET"
FORM = b"payload="

SIGNATURE_PREFIXES = {
    "X-Hub-Signature-256": "sha256=",  # GitHub
    "X-Hub-Signature": "sha256=",  # Bitbucket
    "X-Gitea-Signature": "",
    "X-Forgejo-Signature": "",
}
PUSH_EVENTS = {
    "X-GitHub-Event": ("push",),
    "X-Gitea-Event": ("push",),
    "X-Forgejo-Event": ("push",),
    "X-Gitlab-Event": ("Push Hook", "Tag Push Hook"),
    "X-Event-Key": ("repo:push", "repo:refs_changed"),  # Bitbucket Cloud, and Data Center
}
SYSTEM_PUSHES = frozenset({"push", "tag_push", "repository_update"})
"""A hook for a whole GitLab instance names its event only in the payload."""
NOT_A_PUSH = "the event is not a push"
URL_FIELDS = (
    "repository.clone_url",  # GitHub, Gitea and Forgejo
    "repository.ssh_url",
    "project.git_http_url",  # GitLab
    "project.git_ssh_url",
    "repository.links.html.href",  # Bitbucket Cloud
    "repository.links.clone.href",  # Bitbucket Data Center
)


def webhook_secret() -> str:
    return read_credential(VARIABLE)


class GitWebhook(Resource):
    """A signed push from GitHub, GitLab, Gitea, Forgejo or Bitbucket. Other signed events are ignored."""

    reply = shapes.Delivery
    reply_status = 202

    def post(self, request: Request) -> Response:
        secret, headers = webhook_secret(), request.headers
        if not secret:
            raise RefusedError(404, f"webhooks are off until {VARIABLE} is set")
        proofs = (pair for signed in _signed(request.body) for pair in _proofs(headers, signed, secret))
        if not any(constant_time_compare(*pair) for pair in proofs):
            raise RefusedError(401, f"the signature is missing, or was not made with {VARIABLE}")
        reason = _act(headers, _payload(request.body))
        return Response({"accepted": not reason} | shapes.present(reason=reason), status=self.reply_status)


def _act(headers: Mapping[str, str], payload: bytes) -> str:
    """Why nothing is fetched, if so. That is no error, since GitLab disables a hook that keeps failing."""
    is_system_hook = headers.get("X-Gitlab-Event") == "System Hook"
    if not is_system_hook and not any(headers.get(header) in events for header, events in PUSH_EVENTS.items()):
        return NOT_A_PUSH
    try:
        document = orjson.loads(payload)
    except orjson.JSONDecodeError:
        raise RefusedError(400, "the payload is not JSON") from None
    if is_system_hook and SYSTEM_PUSHES.isdisjoint(_texts_at(document, "event_name")):
        return NOT_A_PUSH
    return "" if requests.fetch_now(_urls(document)) else "neither the app set nor an application uses this repository"


def _signed(body: bytes) -> Iterator[bytes]:
    """Of a form, GitHub signs the whole, and Gitea and Forgejo the JSON inside."""
    yield body
    # Decoding takes many times a form's size, and nobody has been authenticated yet.
    if body.startswith(FORM) and len(body) <= MIB:
        yield _payload(body)


def _proofs(headers: Mapping[str, str], body: bytes, secret: str) -> Iterator[tuple[str, str]]:
    """For each way in which a forge proves that it knows the secret: what was sent, and what is right."""
    digest = hmac.new(secret.encode(), body, "sha256").hexdigest()
    for header, prefix in SIGNATURE_PREFIXES.items():
        yield headers.get(header, ""), prefix + digest
    yield headers.get("X-Gitlab-Token", ""), secret
    # GitLab's signing tokens follow the Standard Webhooks specification.
    if secret.startswith("whsec_"):
        with suppress(ValueError):
            key = base64.b64decode(secret.removeprefix("whsec_"), validate=True)
            signed = f"{headers.get('Webhook-Id')}.{headers.get('Webhook-Timestamp')}.".encode() + body
            expected = "v1," + base64.b64encode(hmac.digest(key, signed, "sha256")).decode()
            yield from ((sent, expected) for sent in headers.get("Webhook-Signature", "").split())


def _payload(body: bytes) -> bytes:
    """The JSON, which may come as a form's one field."""
    return unquote_to_bytes(body.removeprefix(FORM).replace(b"+", b" ")) if body.startswith(FORM) else body


def _urls(payload: object) -> list[str]:
    urls = [url for field in URL_FIELDS for url in _texts_at(payload, field)]
    if not urls:
        raise RefusedError(400, "the payload names no repository URL")
    return urls


def _texts_at(payload: object, field: str) -> list[str]:
    """Follow dotted keys, through each item of any list on the way."""
    found = [payload]
    for key in field.split("."):
        items = [item for value in found for item in (value if isinstance(value, list) else [value])]
        found = [item.get(key) for item in items if isinstance(item, dict)]
    return [value for value in found if isinstance(value, str) and value]
