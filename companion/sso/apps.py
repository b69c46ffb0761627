"""Adds SSO to the ways of signing in, and registers its routes."""

from django.apps import AppConfig

from companion.routes import Routes
from companion.sso.configuration import CALLBACK
from seams import authz, extension

LOGIN = "/auth/login"


class SsoConfig(AppConfig):
    name = "companion.sso"
    verbose_name = "Single sign-on"

    def ready(self) -> None:
        from companion.access import authorizer
        from companion.sso import flow, people

        authorizer.logins[authz.LoginMethod("sso", "Sign in with SSO", LOGIN)] = people.recognise
        handlers = {LOGIN: flow.login, CALLBACK: flow.callback, "/auth/logout": flow.logout}
        routes = [extension.Route(f"GET {path}", handler) for path, handler in handlers.items()]
        extension.extensions.register("sso", Routes(public=routes))
