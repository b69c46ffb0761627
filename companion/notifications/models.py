"""The messages that wait for each destination. Its URL is never stored."""

from django.db import models

from reconcile.models import Scheduled


class Outbox(Scheduled):
    """One destination's place in the schedule, and its last result."""

    attempted_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)
    dropped = models.PositiveBigIntegerField(default=0)


class Message(models.Model):
    outbox = models.ForeignKey(Outbox, on_delete=models.CASCADE, related_name="messages")
    kind = models.CharField(max_length=16)
    title = models.TextField()
    body = models.TextField()

    def __str__(self) -> str:
        return self.title
