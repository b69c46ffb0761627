"""The event log, and its delivery to the notifiers."""
