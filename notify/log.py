"""The notifier that writes a line to the log for each event."""

import logging

from seams.notify import Event

LEVELS = {
    "sync-failed": logging.ERROR,
    "prune-failed": logging.ERROR,
    "reconcile-failed": logging.ERROR,
    "live-drift-detected": logging.WARNING,
    "health-degraded": logging.WARNING,
}

log = logging.getLogger(__name__)


class LogNotifier:
    def notify(self, event: Event) -> None:
        fields = {
            "application": event.application,
            "swarm": event.swarm,
            "revision": event.revision,
            "actor": event.actor,
            "detail": event.message,
        }
        level = LEVELS.get(event.type, logging.INFO)
        log.log(level, event.type, extra={name: value for name, value in fields.items() if value})
