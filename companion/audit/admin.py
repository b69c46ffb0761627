"""The audit log in Django admin, where it can be searched but not changed."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from accounts.admin import ReadOnlyAdmin
from companion.audit.models import Entry, expired


@admin.register(Entry)
class EntryAdmin(ReadOnlyAdmin):
    list_display = ("at", "actor", "action", "application", "outcome", "count", "request", "detail")
    list_filter = ("outcome", "at")
    search_fields = ("actor", "credential", "address", "action", "application", "revision", "request", "detail")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).exclude(expired())
