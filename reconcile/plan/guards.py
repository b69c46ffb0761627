"""What a release reaches outside itself, and whether `allow` grants it."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from reconcile import yamlfile
from reconcile.appset.types import Allow
from reconcile.desired import Content, Json, Network, Service, Stack, Volume
from reconcile.observed import Name, Snapshot, container, is_volume, references
from reconcile.records import NAME_PREFIX, TYPE_LABEL

OUR_CONFIGS = (NAME_PREFIX, "swarmcli.cd.")
ROOT_CAPABILITIES = frozenset({"ALL", "SYS_ADMIN", "SYS_MODULE", "SYS_RAWIO", "DAC_READ_SEARCH"})

_REMOTE_FILE_SYSTEMS = frozenset({"nfs", "nfs4", "cifs", "smb3", "ceph", "glusterfs", "9p", "virtiofs", "tmpfs"})
_DISK_FILE_SYSTEMS = frozenset({"ext2", "ext3", "ext4", "xfs", "btrfs", "f2fs", "vfat", "exfat", "ntfs", "ntfs3"})
# Swarm expands templates in mounts. These can hold no slash; any other, such as a label, could hold a path.
_HARMLESS_TEMPLATE = re.compile(r"\{\{\s*\.(Task\.(?:Slot|ID|Name)|Node\.(?:ID|Hostname)|Service\.(?:ID|Name))\s*\}\}")


def refusals(
    stack: Stack, allow: Allow, snapshot: Snapshot, *, is_self: bool = False
) -> tuple[list[str], dict[str, set[str]]]:
    """What no `allow` can grant, and the entries that this one lacks, by their key under `allow`."""
    used = {(kind, _expanded(name, each)) for each in stack.services for kind, name in references(each.spec)}
    used |= {(each.kind, each.name) for each in stack.contents if not each.external}
    protected, paths = _controller_resources(snapshot), set(allow.host_paths)
    forbidden = []
    if stack.name == controller_stack(snapshot) and is_self:
        # What the controller already has is not outside its own release.
        running = snapshot.stack(stack.name).services.values()
        used -= protected.union(*(each.needs for each in running))
        paths |= {path for each in running for path in _host_paths(each.spec)}
    elif stack.name == controller_stack(snapshot):
        forbidden.append(f"{stack.name} is the controller's own stack; choose another release name, or set self: true")
    forbidden += _forbidden(used, protected, snapshot)
    declared: dict[Name, Network | Volume | Content] = {("network", each.name): each for each in stack.networks}
    declared |= {("volume", each.name): each for each in stack.volumes}
    declared |= {(each.kind, each.name): each for each in stack.contents}
    lacking: dict[str, set[str]] = {}
    for kind, name in used:
        if name not in getattr(allow, f"{kind}s") and not _is_own(
            (kind, name), declared.get((kind, name)), stack.name, snapshot
        ):
            lacking.setdefault(f"{kind}s", set()).add(name)
    granted = {name.upper().removeprefix("CAP_") for name in allow.capabilities}
    for service in stack.services:
        added = {name.upper().removeprefix("CAP_") for name in container(service.spec).get("CapabilityAdd") or ()}
        if "ALL" not in granted and (needed := added & ROOT_CAPABILITIES - granted):
            lacking.setdefault("capabilities", set()).update(needed)
        for path in _host_paths(service.spec):
            if not any(PurePosixPath(path).is_relative_to(entry) for entry in paths):
                lacking.setdefault("hostPaths", set()).add(path)
    return forbidden, lacking


def ask_for(lacking: dict[str, set[str]]) -> str:
    entries = yamlfile.dump({"allow": {key: sorted(names) for key, names in lacking.items()}})
    return f"the manifest reaches outside its release; if that is intended, add to the application:\n{entries}".rstrip()


def controller_stack(snapshot: Snapshot) -> str:
    """The name of the stack that this controller runs in, if it runs in one."""
    services = snapshot.services() if snapshot.own_service else ()
    return next((service.namespace for service in services if service.id == snapshot.own_service), "")


def _forbidden(used: set[Name], protected: set[Name], snapshot: Snapshot) -> Iterator[str]:
    for kind, name in sorted(used):
        if kind == "config" and (name.startswith(OUR_CONFIGS) or _is_record(name, snapshot)):
            yield f"the config {name} is one of the controller's records, which no application may use"
        elif (kind, name) in protected:
            yield f"the {kind} {name} is the controller's own, which no application may use"
        elif kind == "volume" and "{{" in name:
            yield f"the volume name {name} could expand to any volume; use only task, node and service names in it"


def _is_record(config: str, snapshot: Snapshot) -> bool:
    found = snapshot.stack("").objects.get(("config", config))
    return bool(found and TYPE_LABEL in found.labels)


def _controller_resources(snapshot: Snapshot) -> set[Name]:
    if not snapshot.own_service:
        return set()
    home = snapshot.stack(controller_stack(snapshot))
    services = [each for each in home.services.values() if home.name or each.id == snapshot.own_service]
    mounted = {name for service in services for name in service.needs if name[0] != "network"}
    return mounted | {name for name in home.objects if home.name and name[0] == "network"}


def _is_own(name: Name, declared: Network | Volume | Content | None, release: str, snapshot: Snapshot) -> bool:
    kind, text = name
    scoped, external = text.startswith(f"{release}_"), declared is not None and declared.external
    if kind == "volume":
        return scoped and (
            text in snapshot.stack(release).own_volumes or not (external or _has_rival(text, release, snapshot))
        )
    ours_by_name = scoped or (isinstance(declared, Content) and declared.name != declared.plain_name)
    if existing := snapshot.find(name, release):
        return ours_by_name and existing.namespace == release
    return ours_by_name and declared is not None and not external


def _has_rival(volume: str, release: str, snapshot: Snapshot) -> bool:
    """Volumes live on the nodes, so the evidence is who mounts one as their own and whose name it starts with."""
    # Only a stack whose name is a prefix of the volume's can have made it without an `allow` entry.
    rivals = {volume[: found.start()] for found in re.finditer("_", volume)} - {release, ""}
    if volume in snapshot.volumes and snapshot.volumes[volume].namespace in rivals:
        return True
    stacks = map(snapshot.stack, rivals)
    return any(
        volume in each.own_volumes or (len(each.name) > len(release) and (each.services or each.records))
        for each in stacks
    )


def _host_paths(spec: Json) -> Iterator[str]:
    for mount in container(spec).get("Mounts") or ():
        if mount.get("Type") in ("bind", "npipe"):
            yield _normal_path(mount.get("Source", ""))
        elif is_volume(mount):
            yield from _driver_paths((mount.get("VolumeOptions") or {}).get("DriverConfig") or {})


def _driver_paths(driver: Json) -> Iterator[str]:
    options = driver.get("Options") or {}
    device, file_system, flags = (options.get(key, "") for key in ("device", "type", "o"))
    if "mountpoint" in options:
        yield _normal_path(options["mountpoint"])
    if "{{" in _HARMLESS_TEMPLATE.sub("", flags + file_system):
        yield "/"
    elif {"bind", "rbind"} & {flag.strip() for flag in flags.split(",")}:
        yield _normal_path(device)
    elif driver.get("Name") in (None, "", "local") and device and file_system not in _REMOTE_FILE_SYSTEMS:
        # Such as overlay or proc: a mount of these shows the node itself, whatever the device is called.
        yield _normal_path(device) if file_system in _DISK_FILE_SYSTEMS else "/"


def _normal_path(path: str) -> str:
    """The narrowest folder that is certain to hold the path."""
    if not path.startswith("/") or "{{" in _HARMLESS_TEMPLATE.sub("", path):
        return "/"
    normal = posixpath.normpath("/" + path.lstrip("/"))
    return posixpath.dirname(normal.partition("{{")[0]) if "{{" in normal else normal


def _expanded(name: str, service: Service) -> str:
    """A volume's name as `allow` spells it: `data-{{.Task.Slot}}` is `data-Task.Slot`."""
    starts = {"Service.Name": service.name, "Task.Name": f"{service.name}.Task"}
    return _HARMLESS_TEMPLATE.sub(lambda found: starts.get(found[1], found[1]), name)
