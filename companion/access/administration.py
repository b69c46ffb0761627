"""What the admin's pages for tokens and people share."""

from typing import Any

from django.contrib import messages
from django.dispatch import Signal
from django.http import HttpRequest

from accounts.admin import ReadOnlyAdmin

administered = Signal()
"""Sent with `request`, `subject`, `action` and `detail` when an administrator changes who may do what."""


class AccessAdmin(ReadOnlyAdmin):
    def announce(self, request: Any, action: str, detail: str) -> None:
        administered.send(type(self), request=request, subject=request.user.subject, action=action, detail=detail)

    def report(self, request: HttpRequest, done: str, rows: list[Any]) -> None:
        messages.info(request, f"{done}: {', '.join(map(str, rows)) or 'none'}.")
