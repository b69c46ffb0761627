"""Tells encrypted files from plain ones, so that ciphertext is never deployed as if it were the secret."""

import re

from reconcile.files import File, FileError

_START = rb"\A(?:\xef\xbb\xbf)?\s*"
_BY_HEADER = {
    "age": re.compile(_START + rb"(?:age-encryption\.org/v1\r?\n->|-----BEGIN AGE ENCRYPTED FILE-----)"),
    "PGP": re.compile(_START + rb"-----BEGIN PGP MESSAGE-----"),
    "git-crypt": re.compile(rb"\A\0GITCRYPT\0"),
    "Ansible Vault": re.compile(_START + rb"\$ANSIBLE_VAULT;\d\.\d;AES"),
}
_SOPS_VALUE = b"ENC[AES256_GCM,data:"
# The MAC that SOPS adds to every file, as YAML, JSON (which binary files become), dotenv and INI spell it.
_SOPS_MAC = re.compile(
    rb"""(?:^[ \t]*mac[ \t]*[:=]|^sops_mac=|"mac"[ \t]*:)[ \t]*["']?ENC\[AES256_GCM,data:[\w+/=]+,iv:""", re.MULTILINE
)
_SOPS_SECTION = re.compile(rb"""^(?:\xef\xbb\xbf)?(?:sops:|\[sops\]|sops_mac=)|"sops"[ \t]*:\s*\{""", re.MULTILINE)
_VAULT_VALUE = re.compile(rb"[:-] +!vault +\|[-+]?[ \r]*\n +\$ANSIBLE_VAULT;\d\.\d;AES[^\n]{0,100}\n +[0-9a-f]{32}")
# A session key packet (RFC 9580, 5.1 and 5.3) by its header, version and algorithm.
_PGP_PACKET = re.compile(
    rb"(?:[\x84\xc1].|[\x85\xc1]..)(?:\x03.{8}[\x01\x02\x10\x12\x19\x1a]|\x06(?:\x00|\x15\x04|\x21\x06))"
    rb"|[\x8c\xc3].(?:\x04[\x01-\x0d][\x00\x01\x03\x04]|\x05[\x07-\x0d][\x01-\x03]|\x06.[\x07-\x0d][\x01-\x03])",
    re.DOTALL,
)


def refuse_ciphertext(file: File) -> None:
    if tool := encrypted_with(file.data):
        remedy = (
            "give the controller its key, such as with SOPS_AGE_KEY_FILE"
            if tool == "SOPS"
            else "encrypt it with SOPS instead, or use a Docker secret that you create yourself"
        )
        raise FileError(f"{file.path} is encrypted with {tool}, which this controller cannot decrypt; {remedy}")


def encrypted_with(data: bytes) -> str | None:
    """The name of the tool whose ciphertext this is."""
    if _SOPS_VALUE in data and _SOPS_MAC.search(data) and _SOPS_SECTION.search(data):
        return "SOPS"
    if b"!vault" in data and _VAULT_VALUE.search(data):
        return "Ansible Vault"
    if _PGP_PACKET.match(data):
        return "PGP"
    return next((tool for tool, header in _BY_HEADER.items() if header.match(data)), None)
