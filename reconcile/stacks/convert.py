"""The one converter: a merged Compose document to a stack's specs."""

from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any, TypeVar

from reconcile.desired import Content, KeyedDigest, Network, Service, Stack, Volume
from reconcile.stacks import schema
from reconcile.stacks.deploy import check_port_clashes
from reconcile.stacks.inputs import Inputs
from reconcile.stacks.mounts import volume_key
from reconcile.stacks.objects import ContentKind, ContentReader, Namespace, identify, settle_external
from reconcile.stacks.places import Place, Section, holds_secret
from reconcile.stacks.report import Report
from reconcile.stacks.services import ServiceConverter, network_keys

CONTENT_KINDS: tuple[ContentKind, ...] = ("config", "secret")
_AWAITED = ("service_healthy", "service_completed_successfully")
_Object = TypeVar("_Object", Network, Content)


def convert(release: str, model: Section, inputs: Inputs, report: Report, *, digest: KeyedDigest | None) -> Stack:
    """The stack, still without its manifest. With a digest, configs and secrets are named after their content."""
    schema.MANIFEST.verify(model, model.place, report)
    for plural in schema.OBJECTS:
        for _, definition in definitions(model, plural):
            settle_external(definition, report, ("driver", "driver_opts", "labels") if plural == "volumes" else ())
    namespace = Namespace(release, report)
    services = dict(definitions(model, "services"))
    networks = _networks(model, services.values(), namespace)
    reader = ContentReader(namespace, inputs, digest)
    contents = {
        (kind, key): reader.read(kind, key, definition)
        for kind in CONTENT_KINDS
        for key, definition in definitions(model, f"{kind}s")
    }
    volumes = model.section("volumes")
    converter = ServiceConverter(namespace, networks, volumes, contents)
    awaits = _awaits(model.section("services"), report)
    converted = tuple(
        Service(key, f"{release}_{key}", converter.spec(key, service), awaits[key], _is_sensitive(service, volumes))
        for key, service in services.items()
    )
    check_port_clashes(services.items(), report)
    granted = {grant for service in services.values() for grant in granted_contents(service)}
    mounted = sorted({key for service in services.values() for key in _mounted(service)})
    distinct_networks = _distinct(
        ((each, model.section("networks").at(each.key)) for each in networks.values()), report
    )
    distinct_contents = _distinct(
        (
            (content, model.section(f"{kind}s").at(key))
            for (kind, key), content in contents.items()
            if not content.external or (kind, key) in granted
        ),
        report,
    )
    report.raise_errors()
    return Stack(
        name=release,
        manifest="",
        services=converted,
        networks=distinct_networks,
        volumes=tuple(Volume(key, *identify(release, key, volumes.section(key))) for key in mounted),
        contents=distinct_contents,
        warnings=report.warnings(),
        secret_values=frozenset(value for value in report.secret_values if value.strip()),
    )


def definitions(model: Section, plural: str) -> list[tuple[str, Section]]:
    """The services, networks, volumes, configs or secrets that could be read, sorted by key."""
    group = model.section(plural)
    return [(key, group.section(key)) for key in sorted(group)]


def granted_contents(service: Section) -> Iterator[tuple[ContentKind, str]]:
    for kind in CONTENT_KINDS:
        yield from ((kind, grant["source"]) for grant in service.get(f"{kind}s", ()))
    if key := service.section("credential_spec").get("config"):
        yield "config", key


def _networks(model: Section, services: Iterable[Section], namespace: Namespace) -> dict[str, Network]:
    declared = model.section("networks")
    joined = sorted({key for service in services for key in network_keys(service)})
    return {
        key: namespace.network(key, declared.section(key))
        for key in joined
        if key in declared.places or key == "default"
    }


def _mounted(service: Section) -> list[str]:
    return [key for mount in service.get("volumes", ()) if (key := volume_key(mount))]


def _distinct(objects: Iterable[tuple[_Object, Place]], report: Report) -> tuple[_Object, ...]:
    """One object for each name, as two keys may give the same one."""
    found: dict[tuple[str, str], _Object] = {}
    for each, place in objects:
        first = found.setdefault((getattr(each, "kind", ""), each.name), each)
        if (first.spec, getattr(first, "data", b"")) != (each.spec, getattr(each, "data", b"")):
            report.error(place, f"has the same name as {first.key!a}, which is defined differently; rename one")
    return tuple(found.values())


def _awaits(services: Section, report: Report) -> dict[str, dict[str, Any]]:
    awaits: dict[str, dict[str, Any]] = {}
    for key in services:
        dependencies = services.section(key).section("depends_on")
        awaits[key] = {}
        for other, dependency in sorted(dependencies.items()):
            if not dependency or dependency.get("condition") not in _AWAITED:
                continue
            if other in services.places:
                awaits[key][other] = dependency["condition"]
            elif dependency.get("required", True):
                message = "is no service of this stack, or its profile is off; correct it, or add `required: false`"
                report.error(dependencies.at(other), message)
    try:
        TopologicalSorter(awaits).prepare()
    except CycleError as error:
        circle = error.args[1][::-1]
        place = services.section(circle[0]).section("depends_on").at(circle[1])
        report.error(place, f"services wait for each other in a circle: {' -> '.join(map(ascii, circle))}")
    return awaits


def _is_sensitive(service: Section, volumes: Section) -> bool:
    environment = service.section("environment")
    return (
        any(place.hides(name) for name, place in environment.places.items())
        or any(holds_secret(value, service.at(key)) for key, value in service.items() if key != "environment")
        or any(holds_secret(volumes.get(key), volumes.at(key)) for key in _mounted(service))
    )
