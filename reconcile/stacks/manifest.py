"""Manifests: converting a rendered chart's, writing that of plain stack files, and reading a stored one."""

import json
from dataclasses import replace
from typing import Any

from reconcile import yamlfile
from reconcile.desired import Json, KeyedDigest, Kind, Stack
from reconcile.files import Files
from reconcile.stacks import schema
from reconcile.stacks.convert import convert, definitions
from reconcile.stacks.environment import resolve_environment
from reconcile.stacks.inputs import Inputs
from reconcile.stacks.objects import DIGEST_CHARACTERS, identify
from reconcile.stacks.places import Origin, Place, Section
from reconcile.stacks.report import Report
from reconcile.stacks.scalars import parse_boolean
from reconcile.stacks.shapes import Mask, Scope
from reconcile.stacks.variables import Variables

_KINDS: tuple[Kind, ...] = ("network", "volume", "config", "secret")


def convert_manifest(release: str, document: Json, *, origin: str, files: Files, digest: KeyedDigest) -> Stack:
    """Convert a rendered chart: `$$` becomes `$`, nothing else is interpolated, and names stay as they are."""
    report = Report()
    inputs = Inputs(files, report)
    model, _ = schema.MANIFEST.read(document, Place(Origin(origin)), Scope(report))
    for _, service in definitions(model, "services"):
        resolve_environment(service, Variables(report), inputs, report)
    for _, content in definitions(model, "configs") + definitions(model, "secrets"):
        if "environment" in content:
            report.error(content.at("environment"), "a chart has no variables; use file")
    stack = convert(release, model, inputs, report, digest=None)
    mask = _mask(release, digest)
    inline = {key: secret for key, secret in (document.get("secrets") or {}).items() if "content" in (secret or {})}
    if inline:
        masked = {key: secret | {"content": mask(secret["content"])} for key, secret in inline.items()}
        document = document | {"secrets": document["secrets"] | masked}
    return replace(stack, manifest=yamlfile.dump(document))


def write_manifest(release: str, model: Section, digest: KeyedDigest) -> str:
    """A converted document in its long form, with keyed digests in place of secret material."""
    for _, secret in definitions(model, "secrets"):
        if "content" in secret:
            secret.places["content"] = secret.at("content").wholly_secret()
    document = schema.MANIFEST.write(model, _mask(release, digest))
    return yamlfile.dump({plural: group for plural, group in document.items() if group or plural == "services"})


def declared_names(release: str, manifest: str) -> dict[Kind, frozenset[str]]:
    """The swarm names of everything but the external objects in a stored manifest. Raises InputError."""
    document = _mapping(yamlfile.load(manifest.encode(), f"the manifest of {release}", first_only=True).value)
    services = _mapping(document.get("services"))
    groups = {kind: _mapping(document.get(f"{kind}s")) for kind in _KINDS}
    if any("default" in (_mapping(service).get("networks") or ["default"]) for service in services.values()):
        groups["network"].setdefault("default", None)
    names: dict[Kind, frozenset[str]] = {"service": frozenset(f"{release}_{key}" for key in services)}
    for kind, group in groups.items():
        identities = (identify(release, key, _identity(_mapping(definition))) for key, definition in group.items())
        names[kind] = frozenset(name for name, external in identities if not external)
    return names


def _identity(definition: Json) -> Json:
    """What is not plainly the stack's own counts as external, since the answer is taken as leave to delete."""
    try:
        external = definition.get("external") is not None and parse_boolean(str(definition["external"]))
    except ValueError:
        external = True
    return {"name": str(definition.get("name") or "").replace("$$", "$"), "external": external}


def _mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _mask(release: str, digest: KeyedDigest) -> Mask:
    return lambda value: f"(secret {digest(json.dumps([release, value], sort_keys=True).encode())[:DIGEST_CHARACTERS]})"
