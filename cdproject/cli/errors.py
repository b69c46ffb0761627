"""The failures that the client explains."""


class CommandError(Exception):
    """Its text says what went wrong and what to do about it. The command exits 1."""


class UnavailableError(CommandError):
    """The controller did not answer, or something else answered in its place. That may pass."""


class NotFoundError(CommandError):
    """The controller knows no such thing."""
