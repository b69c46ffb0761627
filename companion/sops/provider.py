"""The secrets seam: a file that SOPS encrypted is decrypted, and any other is left to the default."""

import codecs
import json
import re
from contextlib import suppress

from companion.sops.program import Sops, SopsError
from reconcile.sources.provider import PlaintextProvider
from seams.secrets import Material, Request, UnreadableError

_VALUE = re.compile(rb"ENC\[AES256_GCM,data:[\w+/=]*,iv:[\w+/=]{44},tag:[\w+/=]{24},type:[a-z]+\]")
_METADATA = {
    "yaml": re.compile(rb"^sops:", re.MULTILINE),
    "dotenv": re.compile(rb"^sops_(?:mac|version)=", re.MULTILINE),
    "ini": re.compile(rb"^\[sops\]", re.MULTILINE),
}


class SopsProvider:
    def __init__(self, sops: Sops) -> None:
        self._sops = sops

    def resolve(self, request: Request) -> Material:
        if not _VALUE.search(request.data):
            return PlaintextProvider().resolve(request)
        data = _as_sops_wrote_it(request.data)
        try:
            return Material(self._sops.decrypt(data, _format(request.path, data)), sensitive=True)
        except SopsError as error:
            raise UnreadableError(f"{request.path} cannot be decrypted: {error}") from None


def _as_sops_wrote_it(data: bytes) -> bytes:
    """Before an editor or git on Windows had it. The MAC still decides whether it is the same file."""
    data = data.removeprefix(codecs.BOM_UTF8)
    return data.replace(b"\r\n", b"\n") if data.count(b"\r\n") == data.count(b"\n") else data


def _format(path: str, data: bytes) -> str:
    """By the content, since names such as `.env.prod` and `values.yaml.enc` tell sops nothing."""
    with suppress(ValueError, RecursionError):
        if isinstance(tree := json.loads(data), dict) and "sops" in tree:
            # A binary file is stored as JSON with one key, so only the name tells it from such a JSON file.
            return "binary" if tree.keys() == {"data", "sops"} and not path.endswith(".json") else "json"
    if form := next((form for form, metadata in _METADATA.items() if metadata.search(data)), None):
        return form
    raise SopsError("it has encrypted values, but the `sops` section is missing or damaged; restore it from git")
