"""What goes in the audit log: the guard's decisions, administrators' changes, and the controller's own."""

from datetime import timedelta

from django.db.models import F
from django.http import HttpRequest
from django.utils import timezone

from accounts.guard import Decision
from accounts.sessions import SIGN_IN
from companion.access.roles import Member
from companion.audit.models import Entry, expired
from seams.authz import DIFF, LOGS, Subject
from seams.notify import Event

Outcome = Entry.Outcome

CHANGES = {
    "sync-succeeded": Outcome.DONE,
    "sync-failed": Outcome.FAILED,
    "drift-converged": Outcome.DONE,
    "resources-pruned": Outcome.DONE,
    "prune-failed": Outcome.FAILED,
    "self-update-issued": Outcome.DONE,
    "suspended": Outcome.DONE,
    "resumed": Outcome.DONE,
}
REVEALING = (DIFF, LOGS)
"""The reads that are recorded when allowed."""
REPEATS_WITHIN = timedelta(minutes=5)
LONGEST = 255


class ChangeNotifier:
    def notify(self, event: Event) -> None:
        if outcome := CHANGES.get(event.type):
            about = {"application": event.application, "revision": event.revision, "detail": event.message}
            _add(at=event.at, actor=event.actor, action=event.type, outcome=outcome, **about)


def on_decision(request: HttpRequest, decision: Decision, **_: object) -> None:
    writes = request.method not in ("GET", "HEAD") or decision.action == SIGN_IN
    fields = _asker(request, decision.subject) | {"action": decision.action, "application": decision.application}
    fields |= {"outcome": Outcome.ALLOWED if decision.allowed else Outcome.REFUSED, "detail": decision.refusal}
    if decision.subject is None:
        # A browser on its way to the sign-in page has not tried anything.
        if writes or "Authorization" in request.headers:
            # Nothing that a stranger chooses is kept, or each request could make an entry of its own.
            _add_or_count(fields | {"application": "", "request": ""})
    elif writes and decision.allowed:
        _add(**_fitted(fields))
    elif not decision.allowed or decision.action in REVEALING:
        _add_or_count(fields)


def on_administered(request: HttpRequest, subject: Subject, action: str, detail: str, **_: object) -> None:
    _add(**_fitted(_asker(request, subject)), action=action, outcome=Outcome.DONE, detail=detail)


def _asker(request: HttpRequest, subject: Subject | None) -> dict[str, str]:
    asked = f"{request.method} {request.path}"
    if request.path.startswith("/admin/") and (bulk_action := request.POST.get("action")):
        asked += f" ({bulk_action})"
    who = {"actor": subject.name, "credential": subject.credential} if isinstance(subject, Member) else {"actor": ""}
    return who | {"address": request.META.get("REMOTE_ADDR", ""), "request": asked}


def _fitted(fields: dict[str, str]) -> dict[str, str]:
    return {name: "".join(filter(str.isprintable, value[:LONGEST])) for name, value in fields.items()}


def _add_or_count(fields: dict[str, str]) -> None:
    """An open page asks again every few seconds, and so does a script with a stale token."""
    fields = _fitted(fields)
    if not Entry.objects.filter(at__gt=timezone.now() - REPEATS_WITHIN, **fields).update(count=F("count") + 1):
        _add(**fields)


def _add(**fields: object) -> None:
    Entry.objects.create(**fields)
    Entry.objects.filter(expired()).delete()
