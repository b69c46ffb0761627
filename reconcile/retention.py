"""Forgetting old events and finished operations. The history of releases is on the swarm, and is not touched."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from notify.models import Event
from reconcile.models import Operation

BATCH = 1000


def purge(period: timedelta) -> bool:
    """Delete a batch, so that no other writer waits long. True if nothing is left to delete."""
    oldest = timezone.now() - period
    # However old an application's last sync is, the metrics report it.
    finished = Operation.objects.filter(finished_at__isnull=False)
    latest = finished.values("application", "kind").annotate(latest=Max("id")).values("latest")
    done = True
    for expired in (
        Event.objects.filter(at__lt=oldest),
        finished.filter(finished_at__lt=oldest).exclude(id__in=latest),
    ):
        if ids := list(expired.values_list("id", flat=True)[:BATCH]):
            with transaction.atomic():
                expired.model.objects.filter(id__in=ids).delete()
        done = done and len(ids) < BATCH
    return done
