"""The failures that the client explains."""

from collections.abc import Iterable
from difflib import get_close_matches


class CommandError(Exception):
    """Its text says what went wrong and what to do about it. The command exits 1."""


class UnavailableError(CommandError):
    """The controller did not answer, or something else answered in its place. That may pass."""


class NotFoundError(CommandError):
    """The controller knows no such thing."""


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that suggests the likeliest of the known names; empty if none is close."""
    return "".join(f" Did you mean {match}?" for match in get_close_matches(name.lower(), list(known), n=1))
