"""Hands a token or an SSH key to one git process, through neither its arguments nor its mirror."""

import base64
import os
import re
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from reconcile.appset.urls import RepositoryURL
from reconcile.files import File
from reconcile.sources.git import GitError

DEFAULT_USER = "x-access-token"
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----")
_SSH_OPTIONS = (
    "BatchMode=yes",
    "StrictHostKeyChecking=yes",
    "GlobalKnownHostsFile=/dev/null",
    "UpdateHostKeys=no",
    "CheckHostIP=no",
    "IdentitiesOnly=yes",
    "IdentityAgent=none",
    "PreferredAuthentications=publickey",
)


@dataclass(frozen=True)
class Credential:
    """A token or a private key, and the one server that may be given it."""

    url: RepositoryURL
    secret: str = field(repr=False)
    user: str = field(default="", repr=False)

    @property
    def basic(self) -> str:
        return base64.b64encode(f"{self.user or DEFAULT_USER}:{self.secret}".encode()).decode()

    def mask(self, text: str) -> str:
        """A server's messages reach our errors, and may repeat what it was sent."""
        return text.replace(self.basic, "***").replace(self.secret, "***")


def read_credential(url: RepositoryURL, name: str, secret: File) -> Credential:
    text = secret.data.decode("utf-8-sig", errors="replace").strip()
    if url.scheme == "ssh":
        if not _PRIVATE_KEY.match(text):
            raise GitError(f"the secret {name} is not an SSH private key, which an SSH URL needs; a token needs HTTPS")
        return Credential(url, "".join(f"{line.strip()}\n" for line in text.splitlines()))
    if _PRIVATE_KEY.match(text):
        raise GitError(f"the secret {name} is an SSH private key; use the repository's SSH URL, or a token")
    user, token = text.split(":", 1) if ":" in text else ("", text)
    if not token or not text.isprintable() or "\N{REPLACEMENT CHARACTER}" in text:
        raise GitError(f"the secret {name} must be one line of UTF-8 text: a token, or USER:TOKEN")
    return Credential(url, token.strip(), user.strip())


@contextmanager
def access(url: RepositoryURL, credential: Credential | None, known_hosts: Path | None) -> Iterator[dict[str, str]]:
    """The variables with which git reaches the URL. Only the credential's own server is given it."""
    if credential and credential.url.origin != url.origin:
        credential = None
    variables = {"GIT_ALLOW_PROTOCOL": url.scheme}
    if url.scheme != "ssh":
        settings = {"http.extraHeader": f"Authorization: Basic {credential.basic}"} if credential else {}
        if url.is_on_this_machine:
            settings["http.proxy"] = ""
        for index, (key, value) in enumerate(settings.items()):
            variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        yield variables | {"GIT_CONFIG_COUNT": str(len(settings))}
    elif credential:
        # ssh refuses a key that others can read, as they can a mounted secret.
        with tempfile.NamedTemporaryFile("w", prefix="swarmcli-cd-") as key_file:
            key_file.write(credential.secret)
            key_file.flush()
            files = {"IdentityFile": key_file.name, "UserKnownHostsFile": known_hosts or os.devnull}
            options = [*_SSH_OPTIONS, *(f'{option}="{path}"'.replace("%", "%%") for option, path in files.items())]
            command = shlex.join(["ssh", "-F", os.devnull, *(f"-o{option}" for option in options)])
            yield variables | {"GIT_SSH_COMMAND": command, "GIT_SSH_VARIANT": "ssh"}
    else:
        raise GitError(
            f"cannot fetch {url.text}: no SSH key is meant for {url.host}; name a secret that holds one in "
            "`credentials` (it serves only the host of repoURL), or use an HTTPS URL"
        )
