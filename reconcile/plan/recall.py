"""A chart that renders differently every time stays as it was deployed until its inputs change or a person syncs."""

import base64
import posixpath
from dataclasses import replace
from functools import lru_cache, partial

from reconcile import yamlfile
from reconcile.desired import Release, Stack
from reconcile.files import File, MissingFileError
from reconcile.observed import keyed_digest
from reconcile.plan.situation import Situation
from reconcile.records import Record, decode, spec_digests
from reconcile.stacks.manifest import convert_manifest


def differs_by_chance(release: Release, situation: Situation) -> Record | None:
    """The current record, if the release may differ from it only by what a clock or chance put in."""
    record, intent = situation.snapshot.stack(release.name).record, situation.intent
    if release.reproducible or not record or not record.owner or record.owner.controller != situation.owner.controller:
        return None
    asked_again = intent.requested and record.note("operation") != intent.operation
    same = record.digest in (release.digest, release.unmasked_digest)
    # The Go controller kept no digest of the inputs, so for its records we cannot tell.
    return None if asked_again or same or record.note("inputs") not in ("", release.inputs) else record


def as_deployed(release: Release, situation: Situation) -> Release:
    """The release as its record has it. A record that masks secret material cannot be deployed from."""
    record = differs_by_chance(release, situation)
    if not record or not record.note("inputs") or record.note("sensitive"):
        return release
    digest = partial(keyed_digest, situation.snapshot.key)
    stack, files = _recorded_stack(release.name, record.name, record.data)
    return replace(
        release,
        stack=replace(stack, warnings=release.stack.warnings),
        values=record.payload.get("values") or {},
        files=files,
        digest=record.digest,
        spec_digests=spec_digests(stack, digest),
    )


class _RecordedFiles(dict[str, bytes]):
    def read(self, path: str) -> File:
        if (data := self.get(posixpath.normpath(path), self.get(path))) is None:
            raise MissingFileError(f"{path} is not in the release record")
        return File(path, data)

    def walk(self, path: str) -> list[str]:
        return sorted(name for name in self if name.startswith(f"{path}/"))


@lru_cache(maxsize=256)
def _recorded_stack(release: str, name: str, data: str) -> tuple[Stack, dict[str, bytes]]:
    payload = decode(name, data)
    files = _RecordedFiles({path: base64.b64decode(text) for path, text in (payload.get("files") or {}).items()})
    document = yamlfile.load(payload["manifest"].encode(), name).value
    return convert_manifest(release, document, origin=name, files=files, digest=bytes.hex), dict(files)
