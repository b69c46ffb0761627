"""Registers the notifier, its place in the schedule and its route."""

from django.apps import AppConfig

from companion.routes import Routes
from seams import authz, extension, notify


class NotificationsConfig(AppConfig):
    name = "companion.notifications"

    def ready(self) -> None:
        from companion.notifications import delivery, models, views
        from reconcile import schedule

        schedule.ROUTES[models.Outbox] = delivery.ROUTE
        notify.notifiers.register("apprise", delivery.QueueingNotifier())
        route = extension.Route("GET /api/v1/notifications", views.Destinations.handle, authz.CONTROLLER)
        extension.extensions.register("notifications", Routes([route]))
