"""The live feed of stored events."""

from seams.notify import Event


class Feed:
    def notify(self, event: Event) -> None:
        """Wake the poller."""


feed = Feed()
