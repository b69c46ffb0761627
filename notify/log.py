"""The notifier that writes a line to the log for each event."""

import logging

from seams.notify import Event

LEVELS = {
    "sync-failed": logging.ERROR,
    "reconcile-failed": logging.ERROR,
    "prune-failed": logging.WARNING,
    "resources-pruned": logging.WARNING,
    "live-drift-detected": logging.WARNING,
    "drift-converged": logging.WARNING,
    "self-update-issued": logging.WARNING,
    "health-degraded": logging.WARNING,
}

log = logging.getLogger(__name__)


class LogNotifier:
    def notify(self, event: Event) -> None:
        fields = {
            "application": event.application,
            "event": event.type,
            "swarm": event.swarm,
            "revision": event.revision,
            "actor": event.actor,
            "detail": event.message,
        }
        level = LEVELS.get(event.type, logging.INFO)
        log.log(level, "reconcile", extra={name: value for name, value in fields.items() if value})
