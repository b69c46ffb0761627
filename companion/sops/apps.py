"""Registers SOPS with the secrets seam."""

from django.apps import AppConfig

from companion.configured import configured
from companion.sops.program import Sops
from companion.sops.provider import SopsProvider
from seams import secrets


class SopsConfig(AppConfig):
    name = "companion.sops"

    def ready(self) -> None:
        secrets.provider.register("sops", SopsProvider(configured(Sops)))
