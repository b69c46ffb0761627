"""Registers the authorizer and the projects' route."""

from django.apps import AppConfig

from companion.routes import Routes
from seams import authz, extension


class AccessConfig(AppConfig):
    name = "companion.access"

    def ready(self) -> None:
        from companion.access import authorizer, views

        authz.authorizer.register("roles", authorizer.RoleAuthorizer())
        route = extension.Route("GET /api/v1/projects", views.Projects.handle, authz.READ)
        extension.extensions.register("projects", Routes([route]))
