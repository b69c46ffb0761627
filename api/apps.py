"""The API's Django app. It is installed last, so that every companion has registered by the time it is ready."""

from django.apps import AppConfig

from seams.registry import settled


class ApiConfig(AppConfig):
    name = "api"

    def ready(self) -> None:
        settled.set()
