"""Registers SOPS with the secrets seam."""

from django.apps import AppConfig
from django.conf import settings

from companion.sops.provider import SopsProvider
from seams import secrets


class SopsConfig(AppConfig):
    name = "companion.sops"

    def ready(self) -> None:
        secrets.provider.register("sops", SopsProvider(settings.COMPANION_SOPS))
