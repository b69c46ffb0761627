"""Connects the audit log to what it records, and registers its routes."""

from django.apps import AppConfig
from django.conf import settings

from companion.routes import Routes
from seams import authz, extension, notify


class AuditConfig(AppConfig):
    name = "companion.audit"

    def ready(self) -> None:
        from accounts.guard import decided
        from companion.access.administration import administered
        from companion.audit import recording, views

        decided.connect(recording.on_decision)
        administered.connect(recording.on_administered)
        notify.notifiers.register("audit", recording.ChangeNotifier())
        routes = [extension.Route("GET /api/v1/audit", views.Entries.handle, authz.CONTROLLER)]
        if settings.UI:
            routes.append(extension.Route("GET /ui/audit", views.page, authz.CONTROLLER))
        extension.extensions.register("audit", Routes(routes))
