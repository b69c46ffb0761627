"""Named tokens. Only a digest of each is kept."""

import hashlib
import secrets
from datetime import datetime, timedelta

from django.db import models
from django.utils import timezone

from companion.access.roles import Role

PREFIX = "scd_"
USUAL_LIFE = timedelta(days=90)


def usual_expiry() -> datetime:
    return timezone.now() + USUAL_LIFE


def digest_of(token: str) -> str:
    """A token is 256 random bits, so a fast hash with no salt is enough."""
    return hashlib.sha256(token.encode()).hexdigest()


class Token(models.Model):
    name = models.SlugField(db_index=False, help_text="Events and the audit log show it as token:NAME.")
    project = models.CharField(max_length=255)
    role = models.CharField(max_length=16, choices=Role, default=Role.VIEWER)
    expires_at = models.DateTimeField(default=usual_expiry, help_text="In UTC.")
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_by = models.CharField(max_length=255, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    used_at = models.DateTimeField("last used", null=True, editable=False)
    revoked_at = models.DateTimeField(null=True, editable=False)

    def __str__(self) -> str:
        return self.name

    def generate(self) -> str:
        """Give it a new value, which nothing can tell again."""
        value = PREFIX + secrets.token_urlsafe(32)
        self.digest = digest_of(value)
        return value

    @property
    def state(self) -> str:
        return "revoked" if self.revoked_at else "expired" if self.expires_at <= timezone.now() else "active"
