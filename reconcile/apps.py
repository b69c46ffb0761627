"""The engine's Django app."""

from django.apps import AppConfig

from reconcile.sources.provider import PlaintextProvider
from reconcile.swarm.local import LocalRegistry
from seams import secrets, swarms


class ReconcileConfig(AppConfig):
    name = "reconcile"

    def ready(self) -> None:
        swarms.registry.set_default("local", LocalRegistry())
        secrets.provider.set_default("plaintext", PlaintextProvider())
