"""Configs and secrets: which to create or relabel, and when a superseded version can go."""

import base64
from dataclasses import dataclass, field, replace

from reconcile.desired import NAMESPACE_LABEL, Content, Json, Service, Stack
from reconcile.observed import (
    CONTENT_LABEL,
    CREATED_LABEL,
    VERSION_OF_LABEL,
    LiveObject,
    LiveStack,
    Snapshot,
    container,
    keyed_digest,
)


@dataclass(frozen=True)
class ContentWrite:
    content: Content
    labels: dict[str, str]
    existing: LiveObject | None = field(default=None, repr=False)


def keep_adopted_names(stack: Stack, live: LiveStack) -> Stack:
    """A config that `docker stack deploy` made keeps its name for as long as its content is the same."""
    kept = {
        each.name: each.plain_name
        for each in stack.contents
        if each.kind == "config"
        and ("config", each.name) not in live.objects
        and (existing := live.objects.get(("config", each.plain_name)))
        and holds(existing, each)
    }
    if not kept:
        return stack
    contents = (
        replace(each, name=kept.get(each.name, each.name)) if each.kind == "config" else each for each in stack.contents
    )
    return replace(stack, contents=tuple(contents), services=tuple(_renamed(each, kept) for each in stack.services))


def holds(existing: LiveObject, content: Content, key: bytes = b"") -> bool:
    """False only where the content is known to differ. For a secret that we did not label, the Engine decides."""
    if existing.spec.get("Templating") != content.spec.get("Templating"):
        return False
    if content.kind == "config":
        return base64.b64decode(existing.spec.get("Data") or "") == content.data
    return existing.labels.get(CONTENT_LABEL) in (None, keyed_digest(key, content.data))


def writes(stack: Stack, snapshot: Snapshot) -> list[ContentWrite]:
    planned: dict[tuple[str, str], ContentWrite] = {}
    for content in stack.contents:
        existing = None if content.external else snapshot.find((content.kind, content.name), stack.name)
        if content.external or (existing and existing.namespace != stack.name):
            continue
        labels = dict(content.spec.get("Labels") or {})
        if not existing or CREATED_LABEL in existing.labels:
            labels[CREATED_LABEL] = existing.labels[CREATED_LABEL] if existing else "true"
        if content.name != content.plain_name:
            labels[VERSION_OF_LABEL] = content.plain_name
        elif content.kind == "secret" and content.data:
            labels[CONTENT_LABEL] = keyed_digest(snapshot.key, content.data)
        if not existing or labels != existing.labels:
            planned[content.kind, content.name] = ContentWrite(content, labels, existing)
    return list(planned.values())


def superseded(stack: Stack, live: LiveStack) -> list[LiveObject]:
    """Earlier versions, made by us, of the configs and secrets that the stack still declares."""
    current = {(each.kind, each.name) for each in stack.contents}
    versioned = {(each.kind, each.plain_name) for each in stack.contents if not each.external}
    return [
        each
        for name, each in live.objects.items()
        if CREATED_LABEL in each.labels
        and (each.kind, each.labels.get(VERSION_OF_LABEL)) in versioned
        and name not in current
    ]


def retired_labels(version: LiveObject) -> dict[str, str]:
    """Without the user's labels, by which other tools would go on discovering it."""
    return {label: version.labels[label] for label in (NAMESPACE_LABEL, CREATED_LABEL, VERSION_OF_LABEL)}


def _renamed(service: Service, names: dict[str, str]) -> Service:
    spec: Json = dict(container(service.spec))
    if not any(each["ConfigName"] in names for each in spec.get("Configs") or ()):
        return service
    spec["Configs"] = [
        each | {"ConfigName": names.get(each["ConfigName"], each["ConfigName"])} for each in spec["Configs"]
    ]
    if config := ((spec.get("Privileges") or {}).get("CredentialSpec") or {}).get("Config"):
        spec["Privileges"] = spec["Privileges"] | {"CredentialSpec": {"Config": names.get(config, config)}}
    template = service.spec["TaskTemplate"] | {"ContainerSpec": spec}
    return replace(service, spec=service.spec | {"TaskTemplate": template})
