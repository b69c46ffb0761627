"""The event log in Django admin."""

from dashboard.admin.records import RecordAdmin


class EventAdmin(RecordAdmin):
    application_field, project_field = "application", "project"
    list_display = ("at", "application", "type", "actor", "message")
    list_filter = ("type", "at")
    search_fields = ("application", "actor", "revision", "message")
