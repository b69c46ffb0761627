"""A stack's top-level networks, volumes, configs and secrets."""

import hashlib
import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

from reconcile import limits
from reconcile.desired import NAMESPACE_LABEL, Content, Json, KeyedDigest, Network
from reconcile.stacks.inputs import Inputs
from reconcile.stacks.places import Place, Section
from reconcile.stacks.report import Report

ContentKind = Literal["config", "secret"]

BUILT_IN_NETWORKS = ("bridge", "default", "host", "none")
DIGEST_CHARACTERS = 12
_LONGEST_DNS_NAME = 63
_LONGEST_CONTENT_NAME = 64
_DNS_NAME = re.compile(r"[a-zA-Z0-9](?:[-_]*+[a-zA-Z0-9])*+")
_CONTENT_NAME = re.compile(r"[a-zA-Z0-9](?:[-_.]*+[a-zA-Z0-9])*+")
_CONTENT_BYTES = {"config": 1000 * limits.KIB, "secret": 500 * limits.KIB}
_LOCAL_DRIVERS = ("bridge", "host", "ipvlan", "macvlan", "null")
_OUR_LABELS = "com.swarmcli.cd."
_RECORD_LABEL = "com.swarmcli.type"
_OUR_CONFIGS = ("swarmcli.release.", "swarmcli.cd.")


def identify(release: str, key: str, definition: Json) -> tuple[str, bool]:
    """An object's name on the swarm, and whether it is external."""
    external = bool(definition.get("external"))
    return definition.get("name") or (key if external else f"{release}_{key}"), external


def compact(**fields: Any) -> Json:
    """Without the empty fields, which Go leaves out."""
    return {name: value for name, value in fields.items() if value}


def present(**fields: Any) -> Json:
    """Without the fields that are None. An empty object or a zero here means something to the Engine."""
    return {name: value for name, value in fields.items() if value is not None}


@dataclass(frozen=True)
class Namespace:
    """The release whose objects are being built."""

    release: str
    report: Report

    def labels(self, owner: Section, *, of_config: bool = False) -> dict[str, str]:
        labels = owner.section("labels")
        for name, value in labels.items():
            if name == NAMESPACE_LABEL and value != self.release:
                self.report.error(labels.at(name), "this label says which stack an object belongs to; remove it")
            elif name.startswith(_OUR_LABELS) or (of_config and name == _RECORD_LABEL):
                self.report.error(labels.at(name), "this label is kept for the controller's own use; remove it")
        return {**labels, NAMESPACE_LABEL: self.release}

    def check_dns_name(self, name: str, place: Place) -> None:
        if not _DNS_NAME.fullmatch(name):
            self.report.error(place, f"{name!a} is no valid name; use letters and digits, with - or _ between them")
        elif len(name) > _LONGEST_DNS_NAME:
            self.report.error(place, f"the name {name} is longer than {_LONGEST_DNS_NAME} characters; shorten it")

    def network(self, key: str, definition: Section) -> Network:
        name, external = identify(self.release, key, definition)
        self.check_dns_name(name, definition.at("name"))
        if external:
            return Network(key, name, external)
        if name in (*BUILT_IN_NETWORKS, "docker_gwbridge", "ingress"):
            self.report.error(definition.at("name"), f"every swarm has a network {name}; use `external: true`")
        if definition.get("driver") in _LOCAL_DRIVERS:
            self.report.error(
                definition.at("driver"),
                "makes a network on one node, which services cannot use; use overlay, or an external network",
            )
        ipam = definition.section("ipam")
        pools = [compact(Subnet=pool.get("subnet")) for pool in ipam.get("config", ())]
        spec = compact(
            Name=name,
            Driver=definition.get("driver") or "overlay",
            Options=dict(definition.section("driver_opts")),
            IPAM=compact(Driver=ipam.get("driver"), Config=pools),
            Internal=definition.get("internal"),
            Attachable=definition.get("attachable"),
            Labels=self.labels(definition),
        )
        return Network(key, name, external, spec)


def settle_external(definition: Section, report: Report, conflicting: Collection[str] = ()) -> None:
    """Reduce both spellings of `external` to a boolean beside `name`."""
    written = definition.pop("external", False)
    if written is False:
        return
    definition["external"] = True
    if written is not True and written.get("name"):
        if definition.get("name"):
            report.error(written.at("name"), "repeats name; keep name, with `external: true`")
        definition.put("name", written["name"], written.at("name"))
    for key in conflicting:
        if definition.get(key):
            report.error(definition.at(key), "cannot be set on something external, which is made elsewhere; remove one")


@dataclass(frozen=True)
class ContentReader:
    namespace: Namespace
    inputs: Inputs
    digest: KeyedDigest | None
    """Names objects after their content. Without it, names stay as written."""

    def read(self, kind: ContentKind, key: str, definition: Section) -> Content:
        """Also writes a name that it derives into the definition, so that the manifest shows it."""
        report = self.namespace.report
        plain_name, external = identify(self.namespace.release, key, definition)
        if kind == "config" and plain_name.startswith(_OUR_CONFIGS):
            report.error(definition.at("name"), "names that start like this are kept for the controller's records")
        if external:
            return Content(kind, key, plain_name, external, plain_name)
        spec = compact(
            Labels=self.namespace.labels(definition, of_config=kind == "config"),
            Templating=compact(Name=definition.get("template_driver")),
        )
        if definition.get("driver"):
            spec["Driver"] = compact(Name=definition["driver"], Options=dict(definition.section("driver_opts")))
        data, sensitive = self._data(kind, definition)
        name = plain_name
        if self.digest and "Driver" not in spec:
            keyed = sensitive or definition.at("template_driver").secret
            name = self._versioned(plain_name, spec, data, self.digest if keyed else _sha256)
            definition.put("name", name, definition.at("name"))
        if not _CONTENT_NAME.fullmatch(name) or len(name) > _LONGEST_CONTENT_NAME:
            report.error(
                definition.at("name"),
                f"{plain_name!a} is no valid name; use up to 64 letters and digits, with -, _ or . between them",
            )
        return Content(kind, key, name, external, plain_name, {"Name": name, **spec}, data)

    def _versioned(self, name: str, spec: Json, data: bytes, digest: KeyedDigest) -> str:
        """The digest covers the whole name, so neither shortened names nor two releases' can be alike."""
        heading = json.dumps([self.namespace.release, name, spec.get("Templating")]).encode()
        return f"{name[: _LONGEST_CONTENT_NAME - DIGEST_CHARACTERS - 1]}-{digest(heading + data)[:DIGEST_CHARACTERS]}"

    def _data(self, kind: ContentKind, definition: Section) -> tuple[bytes, bool]:
        """The content, and whether it is secret material."""
        report = self.namespace.report
        given = [key for key in ("file", "content", "environment", "driver") if key in definition.places]
        given = [key for key in given if key == "content" or definition.get(key) != ""]
        if len(given) != 1:
            report.error(definition.place, "needs exactly one of file, content and `external: true`")
            return b"", False
        place = definition.at(given[0])
        if "content" in definition:
            data, sensitive = definition["content"].encode(), place.secret
        elif "file" in definition and (file := self.inputs.read(definition["file"], place)):
            data, sensitive = file.data, file.sensitive
        else:
            return b"", False
        if not data:
            report.error(place, f"is empty, and Swarm refuses an empty {kind}; put at least a line break in it")
        elif len(data) >= _CONTENT_BYTES[kind]:
            report.error(place, f"is too large: Swarm takes a {kind} of under {_CONTENT_BYTES[kind] // limits.KIB} KiB")
        sensitive = sensitive or kind == "secret"
        if sensitive:
            report.secret_values.add(data.decode(errors="replace").strip())
        return data, sensitive


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
