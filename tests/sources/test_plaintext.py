import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconcile.files import File, FileError
from reconcile.sources.plaintext import encrypted_with, refuse_ciphertext

ENC = "ENC[AES256_GCM,data:cu//Yfu+1Q5E/Q==,iv:4gi0VeBF=,tag:MEfABfw6==,type:str]"
VAULT = "$ANSIBLE_VAULT;1.1;AES256"
TEXT = [
    ("SOPS", f"password: {ENC}\nsops:\n    mac: {ENC}\n    version: 3.9.0\n"),
    ("SOPS", f'{{\n\t"data": "{ENC}",\n\t"sops": {{\n\t\t"mac": "{ENC}"\n\t}}\n}}\n'),
    ("SOPS", f'{{"a":"{ENC}","sops":{{"mac":"{ENC}"}}}}'),
    ("SOPS", f"PASSWORD={ENC}\nsops_mac={ENC}\n"),
    ("SOPS", f"[main]\npassword = {ENC}\n\n[sops]\nmac         = {ENC}\n"),
    ("age", "age-encryption.org/v1\n-> X25519 c2hhcmU\n"),
    ("age", "-----BEGIN AGE ENCRYPTED FILE-----\nYWdl\n"),
    ("PGP", "\n-----BEGIN PGP MESSAGE-----\n\nhF4D\n"),
    ("Ansible Vault", f"{VAULT}\n{'36' * 40}\n"),
    ("Ansible Vault", f"user: admin\npassword: !vault |\n  {VAULT}\n  {'36' * 40}\n"),
]
BINARY = [
    ("git-crypt", b"\0GITCRYPT\0" + bytes(20)),
    ("PGP", bytes.fromhex("845e03f675165e1ff448c8120107")),
    ("PGP", bytes.fromhex("85018c03ac453ad55ff9114f010b")),
    ("PGP", bytes.fromhex("8c0d04090302331391447ec391be")),
]
AS_SAVED = [(tool, saved.encode()) for tool, text in TEXT for saved in (text, "\ufeff" + text.replace("\n", "\r\n"))]


@pytest.mark.parametrize(("tool", "data"), AS_SAVED + BINARY)
def test_ciphertext_is_refused_by_file_and_tool(tool, data):
    with pytest.raises(FileError, match=f"^db/password is encrypted with {tool},"):
        refuse_ciphertext(File("db/password", data))


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"sops:\n  version: 3.9.0\n  mac: 00:11:22:33:44:55\n",
        f"# SOPS writes values such as {ENC}\n# mac: {ENC}\nsops: true\n".encode(),
        b"#!/bin/sh\ngrep -q -- '-----BEGIN PGP MESSAGE-----' $1 || grep '$ANSIBLE_VAULT;1.1;AES256' $1\n",
        b"Files that start with age-encryption.org/v1 or GITCRYPT, or that use !vault, are encrypted.",
        b"-----BEGIN PGP PUBLIC KEY BLOCK-----\n\nmDME\n",
        b"-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n",
        bytes.fromhex("9833046b38d48c16092b06010401"),
    ],
)
def test_a_mention_a_key_or_a_signature_is_no_ciphertext(data):
    assert encrypted_with(data) is None


@given(st.text(st.characters(exclude_categories=["C"])))
def test_ordinary_text_in_any_script_passes(text):
    assert refuse_ciphertext(File("a", text.encode())) is None
