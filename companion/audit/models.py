"""The audit log's entries."""

from django.db import models
from django.utils import timezone

from companion.audit.configuration import Audit
from companion.configured import configured


class Entry(models.Model):
    class Outcome(models.TextChoices):
        ALLOWED = "allowed"
        REFUSED = "refused"
        DONE = "done"
        FAILED = "failed"

    at = models.DateTimeField(default=timezone.now, db_index=True)
    actor = models.CharField(max_length=255, blank=True)
    credential = models.CharField(max_length=255, blank=True)
    address = models.CharField(max_length=255, blank=True)
    action = models.CharField(max_length=255)
    application = models.CharField(max_length=255, blank=True)
    revision = models.CharField(max_length=64, blank=True)
    request = models.CharField(max_length=255, blank=True)
    outcome = models.CharField(max_length=16, choices=Outcome)
    detail = models.TextField(blank=True)
    count = models.PositiveIntegerField(default=1)

    class Meta:
        verbose_name_plural = "entries"

    def __str__(self) -> str:
        return f"{self.action} {self.outcome}"


def expired() -> models.Q:
    return models.Q(at__lt=timezone.now() - configured(Audit).retention)
