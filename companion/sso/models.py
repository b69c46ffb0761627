"""The people who have signed in. The identity provider says who they are, and the app set what they may do."""

from django.db import models


class Person(models.Model):
    issuer = models.CharField(max_length=512)
    subject = models.CharField(max_length=255)
    name = models.CharField(max_length=255)
    email = models.CharField(max_length=255, blank=True)
    groups = models.JSONField(default=list, help_text="As of the last sign-in.")
    signed_in_at = models.DateTimeField()
    blocked_at = models.DateTimeField(null=True)
    generation = models.PositiveIntegerField(default=0, help_text="A session from an earlier one has ended.")

    class Meta:
        verbose_name_plural = "people"
        constraints = (models.UniqueConstraint(fields=("issuer", "subject"), name="one_person_for_a_subject"),)

    def __str__(self) -> str:
        return self.name
