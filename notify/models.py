"""The event log."""

from django.db import models


class Event(models.Model):
    """It names its application instead of referring to it, since it may tell of one that has left the app set."""

    application = models.CharField(max_length=255, db_index=True)
    project = models.CharField(max_length=255, blank=True)
    swarm = models.CharField(max_length=255, blank=True)
    type = models.CharField(max_length=32)
    at = models.DateTimeField()
    revision = models.CharField(max_length=64, blank=True)
    message = models.TextField(blank=True)
    actor = models.CharField(max_length=255, blank=True)

    def __str__(self) -> str:
        return f"{self.application} {self.type}"
