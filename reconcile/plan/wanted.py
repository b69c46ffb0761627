"""The spec that a service should have: the manifest's, with its image's digest and its ignored fields settled."""

from dataclasses import dataclass

from reconcile.desired import Json, Service
from reconcile.observed import LiveService, container
from reconcile.plan import fields, images
from reconcile.plan.situation import Situation
from reconcile.records import Progress


@dataclass(frozen=True)
class Subject:
    """One declared service, beside what the swarm and the current record say of it."""

    release: str
    service: Service
    digest: str
    live: LiveService | None
    recorded: Progress | None
    settled: bool
    """The record is of this very manifest, and all its writes happened."""
    comparable: bool
    """False if its spec differs from what was deployed by chance alone."""
    awaited_to_complete: bool
    is_controller: bool = False
    """This process runs in it."""

    @property
    def progress(self) -> Progress | None:
        """What the record says of the spec that is wanted now."""
        recorded = self.recorded
        return recorded if recorded and (self.settled or recorded.spec == self.digest) else None

    @property
    def is_owed(self) -> bool:
        """The record announced a write, and the service has not changed since."""
        progress = self.progress
        unfinished = progress and progress.state in ("writing", "correcting")
        return bool(progress and unfinished and self.live and self.live.version == progress.before)


def wanted_spec(subject: Subject, situation: Situation) -> Json:
    spec, live = subject.service.spec, subject.live
    reference = images.image(spec)
    resolution = situation.resolved.get(reference)
    digest = _pin(subject, situation) or _kept_digest(subject)
    if digest is None:
        digest = resolution.digest if resolution else ""
    image = images.pinned(reference, digest)
    platforms = list(resolution.platforms) if resolution and resolution.digest == images.digest(image) else None
    if live and images.same(images.image(live.spec), image):
        image = images.image(live.spec)
        platforms = (live.spec["TaskTemplate"].get("Placement") or {}).get("Platforms")
    template = spec["TaskTemplate"] | {"ContainerSpec": container(spec) | {"Image": image}}
    if platforms:
        template["Placement"] = (template.get("Placement") or {}) | {"Platforms": platforms}
    wanted = spec | {"TaskTemplate": template}
    return fields.keep_live(wanted, live.spec, _ignored(subject, situation)) if live else wanted


def image_moved(subject: Subject, situation: Situation) -> bool:
    pin = _pin(subject, situation)
    return bool(pin) and pin != _kept_digest(subject)


def needs_resolving(subject: Subject, situation: Situation) -> bool:
    return _kept_digest(subject) is None and not _pin(subject, situation)


def _ignored(subject: Subject, situation: Situation) -> list[str]:
    rules = situation.application.ignore_differences
    return [name for rule in rules if rule.service in (None, subject.service.key) for name in rule.fields]


def _pin(subject: Subject, situation: Situation) -> str:
    """No digest can be forced on an image that is someone else's, or that the manifest pins itself."""
    pin = situation.intent.pins.get(subject.service.name, "")
    theirs = pin and subject.live and "image" in _ignored(subject, situation)
    return "" if theirs or (pin and images.digest(images.image(subject.service.spec))) else pin


def _kept_digest(subject: Subject) -> str | None:
    """The digest that an unchanged reference stays on: empty if it runs by tag, None if it has to be resolved."""
    progress, live = subject.progress, subject.live
    running = live and images.runs(live.spec, images.image(subject.service.spec))
    if progress and (not running or (progress.image and progress.state != "converged")):
        return progress.image
    return images.digest(images.image(live.spec)) if live and running else None
