"""The authz seam's Django app."""

from django.apps import AppConfig

from accounts.token import TokenAuthorizer
from seams import authz


class AccountsConfig(AppConfig):
    name = "accounts"

    def ready(self) -> None:
        authz.authorizer.set_default("token", TokenAuthorizer())
