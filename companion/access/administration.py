"""What the admin's pages for tokens, people and the audit log share."""

from typing import Any

from django.contrib import admin, messages
from django.dispatch import Signal
from django.http import HttpRequest

administered = Signal()
"""Sent with `request`, `subject`, `action` and `detail` when an administrator changes who may do what."""


class AccessAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    """Rows that nobody can edit or delete."""

    def announce(self, request: Any, action: str, detail: str) -> None:
        administered.send(type(self), request=request, subject=request.user.subject, action=action, detail=detail)

    def report(self, request: HttpRequest, done: str, rows: list[Any]) -> None:
        messages.info(request, f"{done}: {', '.join(map(str, rows)) or 'none'}.")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False
