"""Carrying a part's configuration from the entry point, through Django's settings, with its type."""

from typing import TypeVar

from django.conf import settings

T = TypeVar("T")


def as_settings(configuration: object) -> dict[str, object]:
    return {_name(type(configuration)): configuration}


def configured(kind: type[T]) -> T:
    configuration: T = getattr(settings, _name(kind))
    return configuration


def _name(kind: type) -> str:
    return f"COMPANION_{kind.__name__.upper()}"
