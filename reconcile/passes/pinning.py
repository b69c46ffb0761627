"""Asking registries which digests to run."""

from collections.abc import Collection
from datetime import datetime

import orjson
from django.utils import timezone

from reconcile.desired import Release
from reconcile.observed import keyed_digest
from reconcile.passes.context import Pass
from reconcile.plan import images
from reconcile.plan.application import Plan
from reconcile.plan.situation import Resolution
from reconcile.plan.wanted import needs_resolving
from reconcile.redaction import redact
from reconcile.swarm.registries import RegistryError


def resolve_new(run: Pass, plan: Plan) -> None:
    """Resolve every reference that the plan deploys for the first time, in any wave."""
    situation = plan.situation
    writes = (each for release in plan.releases for each in release.writes)
    wanted = {images.image(each.subject.service.spec) for each in writes if needs_resolving(each.subject, situation)}
    _require(plan.rendered, _ask(run, wanted - run.resolved.keys()))


def pull(run: Pass, releases: Collection[Release]) -> dict[str, str]:
    """The digest that each service's tag stands for now."""
    references = _references(releases)
    answers = _ask(run, set(references.values()))
    _require(releases, answers)
    if answers and not any(answer and answer.digest for answer in answers.values()):
        raise RegistryError("no registry gave a digest for any image; check the registry and registryAuth")
    run.memo.pop("tracked", None)
    return {name: digest for name, image in references.items() if (digest := run.resolved[image].digest)}


def track(run: Pass, releases: Collection[Release]) -> None:
    """Once an interval, ask again about tracked tags. With no answer, a service stays on the digest that it has."""
    chosen, last = run.policy.track_images, run.memo.pop("tracked", None)
    references = _references(releases, None if chosen is True else chosen or ())
    if not references:
        return
    asked = keyed_digest(run.snapshot.key, orjson.dumps(references))[:16]
    if last and last["asked"] == asked and timezone.now() < datetime.fromisoformat(last["next"]):
        run.memo["tracked"] = last
    else:
        answers = _ask(run, set(references.values()))
        pins = {
            name: answer.digest for name, image in references.items() if (answer := answers[image]) and answer.digest
        }
        run.memo["tracked"] = {"asked": asked, "pins": pins, "next": (timezone.now() + run.row.interval).isoformat()}
    run.wake(datetime.fromisoformat(run.memo["tracked"]["next"]))


def _references(releases: Collection[Release], keys: Collection[str] | None = None) -> dict[str, str]:
    services = (each for release in releases for each in release.stack.services)
    chosen = (each for each in services if keys is None or each.key in keys or each.name in keys)
    return {each.name: image for each in chosen if not images.digest(image := images.image(each.spec))}


def _ask(run: Pass, references: Collection[str]) -> dict[str, Resolution | None]:
    resolver, credentials = run.runtime.resolver(run.swarm), run.credentials
    asked = {image: resolver.resolve(image, credentials.header(image), run.row.triggered_at) for image in references}
    answers = {image: answer.result() for image, answer in asked.items()}
    run.resolved |= {image: answer for image, answer in answers.items() if answer}
    return answers


def _require(releases: Collection[Release], answers: dict[str, Resolution | None]) -> None:
    if absent := sorted(image for image, answer in answers.items() if answer is None):
        lines = "\n".join(f"the registry has no image {image}; push it, or correct the tag" for image in absent)
        raise RegistryError(redact(lines, {value for release in releases for value in release.stack.secret_values}))
