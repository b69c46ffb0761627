"""What goes in the audit log: the guard's decisions, administrators' changes, and the controller's own."""

from datetime import timedelta

from django.db.models import F
from django.http import HttpRequest
from django.utils import timezone

from accounts.guard import Decision
from accounts.sessions import SIGN_IN
from companion.access.roles import Member
from companion.audit.models import Entry, expired
from seams.authz import DIFF, LOGS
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
            Entry.objects.create(at=event.at, actor=event.actor, action=event.type, outcome=outcome, **about)


def on_decision(request: HttpRequest, decision: Decision, **_: object) -> None:
    writes = request.method not in ("GET", "HEAD") or decision.action == SIGN_IN
    outcome = Outcome.ALLOWED if decision.allowed else Outcome.REFUSED
    fields = {"action": decision.action, "outcome": outcome, "detail": decision.refusal}
    if not isinstance(decision.subject, Member):
        # A browser on its way to the sign-in page has not tried anything.
        if writes or "Authorization" in request.headers:
            # Nothing that a stranger chooses is kept, or each request could make an entry of its own.
            _add_or_count(actor="", address=_address(request), **fields)
    elif writes or not decision.allowed or decision.action in REVEALING:
        record = _add if writes and decision.allowed else _add_or_count
        record(application=_fitted(decision.application), **_asker(request, decision.subject), **fields)


def on_administered(request: HttpRequest, subject: Member, action: str, detail: str, **_: object) -> None:
    _add(action=action, outcome=Outcome.DONE, detail=detail, **_asker(request, subject))


def _asker(request: HttpRequest, member: Member) -> dict[str, str]:
    asked = f"{request.method} {request.path}"
    if request.path.startswith("/admin/") and (bulk_action := request.POST.get("action")):
        asked += f" ({bulk_action})"
    return {
        "actor": member.name,
        "credential": member.credential,
        "address": _address(request),
        "request": _fitted(asked),
    }


def _address(request: HttpRequest) -> str:
    return _fitted(request.META.get("REMOTE_ADDR", ""))


def _fitted(text: str) -> str:
    return "".join(filter(str.isprintable, text[:LONGEST]))


def _add_or_count(**fields: object) -> None:
    """An open page asks again every few seconds, and so does a script with a stale token."""
    if not Entry.objects.filter(at__gt=timezone.now() - REPEATS_WITHIN, **fields).update(count=F("count") + 1):
        _add(**fields)


def _add(**fields: object) -> None:
    """Only a web process deletes. A worker that was not told the retention would delete by the default."""
    Entry.objects.create(**fields)
    Entry.objects.filter(expired()).delete()
