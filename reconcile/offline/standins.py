"""Made-up values for what only the controller can know, so that the rest of an application still renders."""

import re
from collections.abc import Mapping

import orjson

from reconcile.sources.plaintext import encrypted_with
from reconcile.sources.provider import PlaintextProvider
from seams.secrets import Material, Request

PATH = "/{0}"
FORMS = ("{0}", PATH, "{0}m", "true", "node.id=={0}", "s{0}-long-enough-to-pass-for-a-password-or-a-key")
"""A number is also a port, a name and a tag. Then come a path, a duration or size, a switch, a constraint, a key."""
_FIRST_NUMBER = 47_101
_VALUE = re.compile(r'(- )?("?)ENC\[AES256_GCM,(data:[^\]]*),type:(\w+)\]\2')
_METADATA = re.compile(r"^(?:sops_.*\n?|sops:.*\n(?:[ \t].*\n?)*|\[sops\](?s:.*))", re.MULTILINE)
_KEY_VALUE_LINES = re.compile(r"^(?:sops_mac=|\[sops\])", re.MULTILINE)


class StandIns:
    """Unknowns are numbered as they are met. So a stand-in tells nothing, yet two renders agree on what is the same."""

    def __init__(self) -> None:
        self.forms: dict[str, str] = {}
        self.asked: dict[str, None] = {}
        """The unknowns that the latest render met."""
        self.switches: set[str] = set()
        """The encrypted booleans that it met, which all stand as true."""
        self._numbers: dict[str, int] = {}
        self._digests: dict[bytes, int] = {}

    def value(self, unknown: str) -> str:
        self.asked[unknown] = None
        number = self._numbers.setdefault(unknown, _FIRST_NUMBER + len(self._numbers))
        return self.forms.get(unknown, FORMS[0]).format(number)

    def appear_in(self, text: str) -> bool:
        return any(str(number) in text for number in self._numbers.values())

    def digest(self, material: bytes) -> str:
        """In place of a keyed digest, and as long as one."""
        return f"{self._digests.setdefault(material, len(self._digests) + 1):012}".ljust(64, "0")

    def resolve(self, request: Request) -> Material:
        """The secrets seam with no key: a SOPS file keeps its structure, with a stand-in for each ciphertext."""
        if encrypted_with(request.data) != "SOPS":
            return PlaintextProvider().resolve(request)
        text = request.data.decode("utf-8-sig", errors="replace")
        quotes = not _KEY_VALUE_LINES.search(text)
        text = _VALUE.sub(lambda found: self._decrypted(found, quotes), _without_metadata(text))
        return Material(text.encode(), sensitive=True)

    def _decrypted(self, found: re.Match[str], quotes: bool) -> str:
        dash, _, ciphertext, kind = found.groups("")
        if kind == "bool":
            self.switches.add(ciphertext)
            return f"{dash}true"
        value = self.value(ciphertext)
        if kind == "comment":
            return f"#{value}"
        return f'{dash}"{value}"' if quotes and kind not in ("int", "float") else dash + value


def _without_metadata(text: str) -> str:
    try:
        document = orjson.loads(text)
    except orjson.JSONDecodeError:
        return _METADATA.sub("", text)
    if isinstance(document, dict):
        document.pop("sops", None)
    return orjson.dumps(document, option=orjson.OPT_INDENT_2).decode()


def dotenv(values: Mapping[str, str]) -> bytes:
    """A file for `envSecrets` that reads back as exactly these values."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "$": "\\$", "\n": "\\n", "\r": "\\r"})
    return "".join(f'{name}="{value.translate(escapes)}"\n' for name, value in values.items()).encode()
