"""How states, commits and times are written. A state is a word and a shape, and only then a colour."""

from datetime import datetime

from django import template
from django.utils.html import format_html

from reconcile.status import timestamp

register = template.Library()

_WORDS = {
    "good": "synced healthy succeeded converged deployed running complete alive loaded start "
    "sync-succeeded drift-converged health-recovered resumed",
    "busy": "progressing syncing requested applying rolling-out pending new assigned accepted preparing ready starting "
    "sync-started self-update-issued",
    "warn": "out-of-sync modified unexpected orphaned restart rerun "
    "drift-detected live-drift-detected resources-pruned",
    "bad": "degraded missing failing failed rejected rolled-back down disconnected silent stale delete "
    "sync-failed prune-failed health-degraded reconcile-failed",
    "paused": "suspended",
    "idle": "queued superseded shutdown unmanaged none",
}
_TONES = {word: tone for tone, words in _WORDS.items() for word in words.split()}
_EFFECTS = {"restart": "Restarts", "rerun": "Reruns", "start": "Starts", "none": "No restart", "delete": "Deletes"}


@register.filter
def tone(word: str) -> str:
    return _TONES.get(word, "unknown")


@register.filter
def label(word: str) -> str:
    return word.replace("-", " ").capitalize()


@register.filter
def state(word: str, text: str = "") -> str:
    return format_html('<span class="state {}">{}</span>', tone(word), text or label(word))


@register.filter
def effect(word: str) -> str:
    return state(word, _EFFECTS[word])


@register.filter
def commit(revision: str) -> str:
    return format_html('<code class="commit" title="{}">{}</code>', revision, revision[:7]) if revision else ""


@register.filter
def ago(moment: datetime | str | None) -> str:
    """The browser writes the age in, and keeps it current."""
    text = timestamp(moment) if isinstance(moment, datetime) else moment
    return format_html('<time datetime="{0}" title="{0}"></time>', text) if text else "never"


@register.filter
def unpinned(image: str) -> str:
    return image.partition("@")[0]
