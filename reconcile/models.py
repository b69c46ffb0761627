"""The schedule and the observations. Nothing here decides a write: the swarm is the record."""

import hashlib
from typing import ClassVar

from django.db import models
from django.utils import timezone

from reconcile.status import unobserved, unplanned


class Scheduled(models.Model):
    """Something that a task works on whenever it is due."""

    name = models.CharField(primary_key=True, max_length=255)
    due_at = models.DateTimeField(default=timezone.now, db_index=True)
    urgent = models.BooleanField(default=False)
    triggered_at = models.DateTimeField(default=timezone.now)
    queued_until = models.DateTimeField(null=True)
    holder = models.CharField(max_length=32, blank=True)
    held_until = models.DateTimeField(null=True)
    failures = models.PositiveIntegerField(default=0)
    memo = models.JSONField(default=dict, help_text="What spaces out retries and keeps an event from repeating.")

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name


class AppSet(Scheduled):
    """The one row that says how the app set last loaded. Its applications are the last good set."""

    NAME = "applications"

    mode = models.CharField(max_length=16)
    source = models.TextField()
    revision = models.CharField(max_length=64, blank=True)
    digest = models.CharField(max_length=64, blank=True)
    projects = models.JSONField(default=list)
    loaded_at = models.DateTimeField(null=True)
    checked_at = models.DateTimeField(null=True, help_text="When the last attempt to load it began.")
    error = models.TextField(blank=True)

    @staticmethod
    def digest_of(file: bytes) -> str:
        return hashlib.sha256(file).hexdigest()

    @property
    def stale(self) -> bool:
        return bool(self.error and self.loaded_at)


class Repository(Scheduled):
    """One URL with one credential: the unit of fetching."""

    url = models.TextField()
    credentials = models.CharField(max_length=255, blank=True)

    class Meta:
        verbose_name_plural = "repositories"


class Swarm(Scheduled):
    """A destination, which is watched for changes and swept for departed applications."""

    rested_at = models.DateTimeField(default=timezone.now, help_text="The soonest that it should be read again.")
    nodes = models.JSONField(default=list)
    error = models.TextField(blank=True)
    orphaned = models.JSONField(default=list)
    pruned = models.JSONField(default=list)
    prune_held_by = models.JSONField(default=list)


class Application(Scheduled):
    spec = models.JSONField()
    spec_digest = models.CharField(max_length=32, blank=True)
    public_spec = models.JSONField()
    dependants = models.JSONField(default=list)
    project = models.CharField(max_length=255, blank=True)
    swarm = models.ForeignKey(Swarm, on_delete=models.PROTECT, related_name="applications")
    repository = models.ForeignKey(Repository, on_delete=models.PROTECT, related_name="applications")
    revision = models.TextField()
    interval = models.DurationField()

    commit = models.CharField(max_length=64, blank=True, help_text="What the revision last resolved to.")
    fetch_error = models.TextField(blank=True)
    fetched_at = models.DateTimeField(null=True, help_text="When the last fetch began.")

    status = models.JSONField(default=unobserved)
    observed_at = models.DateTimeField(null=True)
    detail_digest = models.CharField(max_length=64, blank=True)
    compared_with = models.CharField(max_length=64, blank=True, help_text="The commit that the last pass began with.")
    inputs = models.JSONField(default=dict, help_text="The version of each path that the last render read.")
    declared = models.JSONField(default=dict, help_text="The releases and volumes that its manifests name.")
    declared_for = models.CharField(max_length=128, blank=True, help_text="The `version` that `declared` is of.")
    fingerprints = models.JSONField(default=dict, help_text="Each observed stack's state at the last pass.")
    busy = models.BooleanField(default=False, help_text="It has unfinished operations.")

    passes = models.PositiveBigIntegerField(default=0)
    pass_failures = models.PositiveBigIntegerField(default=0)
    pass_seconds = models.FloatField(default=0)
    queue_seconds = models.FloatField(default=0)

    @property
    def version(self) -> str:
        """Changes with the commit and with the application's entry in the app set."""
        return f"{self.commit}/{self.spec_digest}"


class Detail(models.Model):
    """The bulky observations, apart so that lists and routine passes do not load them."""

    application = models.OneToOneField(Application, primary_key=True, on_delete=models.CASCADE)
    releases = models.JSONField(default=list)
    diff = models.JSONField(default=unplanned)
    history = models.JSONField(default=list)

    def __str__(self) -> str:
        return str(self.pk)


class Operation(models.Model):
    """A sync, or something else that a person asked for, from the request to its outcome."""

    class Kind(models.TextChoices):
        SYNC = "sync"
        ROLLBACK = "rollback"
        REFRESH = "refresh"
        RESTART = "restart"
        SUSPEND = "suspend"
        RESUME = "resume"

    class State(models.TextChoices):
        REQUESTED = "requested"
        APPLYING = "applying"
        ROLLING_OUT = "rolling-out"
        SUCCEEDED = "succeeded"
        FAILED = "failed"

    UNFINISHED: ClassVar = (State.REQUESTED, State.APPLYING, State.ROLLING_OUT)

    application = models.ForeignKey(Application, on_delete=models.CASCADE, related_name="operations")
    kind = models.CharField(max_length=16, choices=Kind)
    arguments = models.JSONField(default=dict)
    actor = models.CharField(max_length=255, blank=True, help_text="Empty when the controller acted by itself.")
    state = models.CharField(max_length=16, choices=State, default=State.REQUESTED)
    revision = models.CharField(max_length=64, blank=True)
    target = models.JSONField(default=dict, help_text="The source settings and images that it deploys.")
    progress = models.JSONField(default=list)
    error = models.TextField(blank=True)
    requested_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True)
    deadline = models.DateTimeField(null=True, help_text="When the barrier that it waits at times out.")
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = (models.Index(fields=("application", "state")),)

    def __str__(self) -> str:
        return f"{self.kind} {self.pk}"

    @property
    def outcome(self) -> dict[str, object]:
        """The fields that change after it has started."""
        return {
            name: getattr(self, name) for name in ("state", "revision", "progress", "error", "deadline", "finished_at")
        }


class Lease(models.Model):
    """The right to write one release on one swarm."""

    name = models.CharField(primary_key=True, max_length=512)
    holder = models.CharField(max_length=32)
    held_until = models.DateTimeField()

    def __str__(self) -> str:
        return self.name


class Worker(models.Model):
    """A worker process's heartbeat."""

    name = models.CharField(primary_key=True, max_length=255)
    seen_at = models.DateTimeField()
    seams = models.JSONField(default=dict)

    def __str__(self) -> str:
        return self.name
