"""Release records: one Docker config for each revision of a release, in the format of swarmcli's chart engine."""

import base64
import gzip
import hashlib
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any, Literal

import orjson

from reconcile import limits, yamlfile
from reconcile.desired import Json, KeyedDigest, Release, Stack
from reconcile.errors import ReconcileError
from reconcile.status import timestamp

NAME_PREFIX = "swarmcli.release."
TYPE_LABEL = "com.swarmcli.type"
RELEASE_LABEL = "com.swarmcli.release"
REVISION_LABEL = "com.swarmcli.revision"
STATUS_LABEL = "com.swarmcli.status"
WRITTEN_LABEL = "com.swarmcli.cd.written"
_OURS = "com.swarmcli.cd."
_SERVICE = "com.swarmcli.cd.service."

PENDING, DEPLOYED, FAILED, UNINSTALLED = "pending-install", "deployed", "failed", "uninstalled"


class RecordError(ReconcileError):
    """A record cannot be read, or would not fit."""


@dataclass(frozen=True)
class Owner:
    controller: str
    application: str

    def stamp(self, release: str) -> str:
        return f"cd/{self.controller}/{self.application}:release/{release}"


@dataclass(frozen=True)
class Progress:
    """How far one service got with the spec that we wanted. The service itself forgets: any write erases its status."""

    spec: str
    """A digest of the wanted spec."""
    state: Literal["writing", "correcting", "converged", "rejected"]
    before: int | None = None
    """The service's version before our write: 0 if we created it, None if it needed no write."""
    update: str = ""
    """When the service's last update before ours started, to tell a rollback of ours from an older one."""
    image: str = ""
    """The digest that the image was pinned to."""
    unpinned: bool = False
    """The registry could not be asked for a digest."""
    auth: str = ""
    """A keyed digest of the registry credential that the service holds."""
    operation: str = ""


@dataclass(frozen=True)
class Provenance:
    """Where a revision came from."""

    commit: str
    source: Json
    operation: str = ""
    actor: str = ""
    author: str = ""
    subject: str = ""
    replaces_unproven: bool = False
    """The revision before it never had its services up, so a rollback passes over that one."""


@dataclass(frozen=True)
class Record:
    id: str
    version: int
    created_at: datetime
    release: str
    revision: int
    labels: Mapping[str, str]
    data: str = field(repr=False)
    """The payload in base64, as the Engine gives it."""

    @property
    def name(self) -> str:
        return record_name(self.release, self.revision)

    @property
    def status(self) -> str:
        return self.labels.get(STATUS_LABEL, "")

    @property
    def stamp(self) -> str:
        return self.labels.get("com.swarmcli.owner", "")

    @cached_property
    def owner(self) -> Owner | None:
        """None unless a controller stamped it, and for this very release."""
        controller, _, application = self.stamp.removeprefix("cd/").partition(":")[0].rpartition("/")
        owner = Owner(controller, application)
        return owner if owner.stamp(self.release) == self.stamp else None

    @property
    def written(self) -> bool:
        """Every write of this revision happened."""
        return self.status == DEPLOYED or WRITTEN_LABEL in self.labels

    def note(self, name: str) -> str:
        """One of the labels that only we write, such as `commit`."""
        return self.labels.get(_OURS + name, "")

    @property
    def digest(self) -> str:
        return self.note("digest") or _stored_digest(self.name, self.data)

    @property
    def payload(self) -> Json:
        return decode(self.name, self.data)

    @property
    def manifest(self) -> str:
        return str(self.payload.get("manifest") or "")

    @cached_property
    def progress(self) -> dict[str, Progress]:
        """By the service's key in the manifest."""
        labels = self.labels.items()
        return {label[len(_SERVICE) :]: _progress(value) for label, value in labels if label.startswith(_SERVICE)}


def record_name(release: str, revision: int) -> str:
    return f"{NAME_PREFIX}{release}.v{revision}"


def content_digest(chart: str, version: str, manifest: str, values: Json, files: Mapping[str, str]) -> str:
    """Equal for two revisions that deploy the same, however their YAML was laid out."""
    parsed = yamlfile.load(manifest.encode(), "the manifest").value
    return digest_of(_whole_numbers([chart, version, parsed, values, dict(files)]))


def digest_of(value: object) -> str:
    return hashlib.sha256(orjson.dumps(value, option=orjson.OPT_SORT_KEYS)).hexdigest()[:32]


def spec_digests(stack: Stack, keyed: KeyedDigest) -> dict[str, str]:
    return {each.key: spec_digest(each.spec, keyed if stack.secret_values else None) for each in stack.services}


def spec_digest(spec: Json, keyed: KeyedDigest | None) -> str:
    return (keyed(orjson.dumps(spec, option=orjson.OPT_SORT_KEYS)) if keyed else digest_of(spec))[:20]


def encode_files(files: Mapping[str, bytes]) -> dict[str, str]:
    return {path: base64.b64encode(data).decode() for path, data in files.items()}


def new_record(
    release: Release, revision: int, owner: Owner, provenance: Provenance, networks: list[str], now: datetime
) -> Json:
    """The ConfigSpec of a pending revision. `networks` are the external ones that were created for the release."""
    chart, created, stamp = release.chart, timestamp(now), owner.stamp(release.name)
    optional = {"managedNetworks": networks, "files": encode_files(release.files), "actor": provenance.actor}
    payload = {
        "release": release.name,
        "namespace": release.name,
        "revision": revision,
        "status": PENDING,
        "created": created,
        "owner": stamp,
        "chart": {"name": chart.name, "version": chart.version, "appVersion": chart.app_version},
        "values": release.values,
        "manifest": release.stack.manifest,
        "commit": provenance.commit,
        "source": provenance.source,
    } | {key: value for key, value in optional.items() if value}
    text = yamlfile.dump(payload).encode()
    data = gzip.compress(text, compresslevel=6, mtime=0)
    if len(data) > limits.RECORD_BYTES or len(text) > limits.RECORD_INFLATED_BYTES:
        raise RecordError(
            f"release {release.name} is too large to record: the limits are {limits.RECORD_BYTES // limits.KIB} KiB "
            f"compressed and {limits.RECORD_INFLATED_BYTES // limits.MIB} MiB plain; split it into several releases"
        )
    notes = {
        "digest": release.digest,
        "inputs": release.inputs,
        "commit": provenance.commit,
        "operation": provenance.operation,
        "actor": provenance.actor,
        "author": provenance.author[:100],
        "subject": provenance.subject[:200],
        "replaces-unproven": "true" if provenance.replaces_unproven else "",
        "sensitive": "true" if release.stack.secret_values else "",
    }
    labels = {
        TYPE_LABEL: "release",
        RELEASE_LABEL: release.name,
        REVISION_LABEL: str(revision),
        STATUS_LABEL: PENDING,
        "com.swarmcli.chart": chart.name,
        "com.swarmcli.chart.version": chart.version,
        "com.swarmcli.created": created,
        "com.swarmcli.owner": stamp,
    } | {_OURS + name: value for name, value in notes.items() if value}
    return {"Name": record_name(release.name, revision), "Labels": labels, "Data": base64.b64encode(data).decode()}


def with_progress(labels: Mapping[str, str], progress: Mapping[str, Progress]) -> dict[str, str]:
    kept = {label: value for label, value in labels.items() if not label.startswith(_SERVICE)}
    for key, entry in progress.items():
        stated = {name: value for name, value in vars(entry).items() if value or (name, value) == ("before", 0)}
        kept[_SERVICE + key] = orjson.dumps(stated).decode()
    return kept


def _progress(label: str) -> Progress:
    stated = orjson.loads(label)
    return Progress(**{name: stated[name] for name in _PROGRESS_FIELDS if name in stated})


_PROGRESS_FIELDS = [each.name for each in fields(Progress)]


@lru_cache(maxsize=64)
def decode(name: str, data: str) -> Json:
    inflater = zlib.decompressobj(wbits=zlib.MAX_WBITS | 16)
    try:
        text = inflater.decompress(base64.b64decode(data), limits.RECORD_INFLATED_BYTES + 1)
        payload = yamlfile.load(text, name).value if inflater.eof else None
    except (zlib.error, ReconcileError):
        payload = None
    if not isinstance(payload, dict):
        raise RecordError(f"the release record {name} is damaged or too large; remove it: docker config rm {name}")
    return payload


@lru_cache(maxsize=limits.APPLICATIONS)
def _stored_digest(name: str, data: str) -> str:
    payload = decode(name, data)
    chart = payload.get("chart") or {}
    return content_digest(
        str(chart.get("name", "")),
        str(chart.get("version", "")),
        str(payload.get("manifest") or ""),
        payload.get("values") or {},
        payload.get("files") or {},
    )


def _whole_numbers(value: Any) -> Any:
    """Go writes the float 1.0 as 1."""
    if isinstance(value, dict):
        return {key: _whole_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_whole_numbers(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**63 else value
