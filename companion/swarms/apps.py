"""Registers the file's swarms with the swarms seam."""

from django.apps import AppConfig

from companion.configured import configured
from companion.swarms.configuration import Swarms
from companion.swarms.registry import FileRegistry
from seams import swarms


class SwarmsConfig(AppConfig):
    name = "companion.swarms"

    def ready(self) -> None:
        swarms.registry.register("file", FileRegistry(configured(Swarms)))
