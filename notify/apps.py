"""The notify seam's Django app."""

from django.apps import AppConfig

from notify.log import LogNotifier
from seams.notify import notifiers


class NotifyConfig(AppConfig):
    name = "notify"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from notify.feed import feed

        notifiers.register("log", LogNotifier())
        notifiers.register("api", feed)
