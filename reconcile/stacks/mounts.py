"""A service's volumes, bind mounts and other mounts."""

import re

from reconcile.desired import Json
from reconcile.stacks.objects import Namespace, compact, identify
from reconcile.stacks.places import Section
from reconcile.stacks.scalars import WINDOWS_PATH
from reconcile.stacks.shapes import SECRET_NAME
from reconcile.stacks.templates import check_templates

_OPTIONS_BY_TYPE = {"volume": "volume", "bind": "bind", "npipe": "bind", "tmpfs": "tmpfs"}


def volume_key(mount: Section) -> str | None:
    """The top-level volume that a mount refers to."""
    source: str = mount.get("source", "")
    refers = mount["type"] in ("volume", "") or (mount["type"] == "cluster" and not source.startswith("group:"))
    return source if refers and source else None


def convert_mounts(service: Section, volumes: Section, namespace: Namespace) -> list[Json]:
    mounts: dict[str, Json] = {}
    for mount, place in service.placed("volumes"):
        target = mount.get("target", "")
        if target in mounts:
            namespace.report.error(place, "has the same target as an earlier mount; remove one")
        elif not target.startswith(("/", "{{")) and not WINDOWS_PATH.match(target):
            namespace.report.warn(place, "no task can start until the target is an absolute path")
        elif target[1:2] == ":" and target[0] in volumes:
            namespace.report.warn(place, "one letter before a colon is read as a Windows drive; use a longer name")
        try:
            mounts[target] = _mount(mount, volumes, namespace)
        except ValueError as error:
            namespace.report.error(mount.at("source"), str(error))
    return list(mounts.values())


def _mount(mount: Section, volumes: Section, namespace: Namespace) -> Json:
    kind, source = mount["type"] or "volume", mount.get("source", "")
    for options in ("volume", "bind", "tmpfs"):
        if options in mount and options != _OPTIONS_BY_TYPE.get(kind):
            namespace.report.error(mount.at(options), f"{options} options do not apply to this type of mount")
    check_templates(mount, ("source", "target"), namespace.report)
    spec = compact(
        Type=kind,
        Source=source,
        Target=mount.get("target"),
        ReadOnly=mount.get("read_only"),
        Consistency=mount.get("consistency"),
    )
    if key := volume_key(mount):
        spec |= _named_volume(mount, key, volumes, namespace)
    elif kind != "volume" and not mount.was_refused("source"):
        _check_source(kind, source)
    if "bind" in mount:
        spec["BindOptions"] = compact(Propagation=mount["bind"].get("propagation"))
    if "tmpfs" in mount:
        spec["TmpfsOptions"] = compact(SizeBytes=mount["tmpfs"].get("size"))
    if kind == "cluster":
        spec["ClusterOptions"] = {}
    return spec


def _check_source(kind: str, source: str) -> None:
    if kind == "tmpfs" and source:
        raise ValueError("a tmpfs mount takes no source")
    if kind != "tmpfs" and not source:
        raise ValueError("this type of mount needs a source")
    if kind == "bind" and not source.startswith("/") and not WINDOWS_PATH.match(source):
        raise ValueError(
            "a bind mount cannot have a relative or ~ source, since the repository is not on the nodes; "
            "use a config for a file, a named volume for data, or an absolute path on the node"
        )


def _named_volume(mount: Section, key: str, volumes: Section, namespace: Namespace) -> Json:
    place = mount.at("source")
    if place.hides(key):
        raise ValueError(SECRET_NAME)
    if key not in volumes.places:
        named = "this volume" if place.secret else f"the volume {key!a}"
        raise ValueError(f"{named} is not declared; add it to the top-level volumes, or give an absolute path")
    if not re.fullmatch(r"[\w.-]+", key, re.ASCII):
        raise ValueError("a volume's key takes only letters, digits and the characters -, _ and .")
    volume = volumes.section(key)
    name, external = identify(namespace.release, key, volume)
    if mount["type"] == "cluster":
        return {"Source": name}
    written = mount.section("volume")
    options = compact(NoCopy=written.get("nocopy"), Subpath=written.get("subpath"))
    check_templates(volume, ("name",), namespace.report)
    if not external:
        options["Labels"] = namespace.labels(volume)
        if volume.get("driver") or "driver_opts" in volume:
            options["DriverConfig"] = compact(Name=volume.get("driver"), Options=dict(volume.section("driver_opts")))
        for texts in (volume.section("labels"), volume.section("driver_opts")):
            namespace.report.spend(place, len(texts), sum(map(len, texts.values())))
            check_templates(texts, texts, namespace.report)
    return {"Source": name, "VolumeOptions": options}
