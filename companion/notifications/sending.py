"""Sending one message through Apprise, without letting the destination's URL out."""

import logging
import re
from urllib.parse import unquote

import apprise

from reconcile.redaction import redact

LONGEST_REASON = 300
DEADLINE_SECONDS = 60
"""Shorter than a turn, or a second worker would send the same message meanwhile."""

# Its warnings quote URLs and replies. We log the reason ourselves, masked.
logging.getLogger("apprise").propagate = False


def service_at(url: str) -> apprise.NotifyBase | None:
    return apprise.Apprise.instantiate(url, asset=apprise.AppriseAsset(async_mode=False, app_id="swarmcli-cd"))


def send(url: str, title: str, body: str, kind: str) -> str:
    """Why it failed, or nothing."""
    result = apprise.Apprise(service_at(url)).notify(
        body, title, kind, body_format=apprise.NotifyFormat.TEXT, timeout=DEADLINE_SECONDS, log_level=logging.WARNING
    )
    if result:
        return ""
    reason = " ".join(" ".join(entry.message for entry in result.logs()).split()) or "the service did not take it"
    address = url.partition("://")[2]
    pieces = {form for piece in re.findall(r"[^/:@?&=,#]+", address) for form in (piece, unquote(piece))}
    return redact(reason, pieces)[:LONGEST_REASON]
