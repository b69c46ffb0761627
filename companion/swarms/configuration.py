"""The file that says where each swarm, and each node, is reached."""

import os
import re
import shutil
import ssl
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, FilePath, field_validator, model_validator

from companion.configured import as_settings
from companion.inputs import Section, read_file, refuse_repeats
from reconcile.appset.values import DockerName, Text
from reconcile.swarm.local import LocalRegistry
from seams.companions import Additions
from seams.swarms import Target

VARIABLE = "SWARMCLI_CD_SWARMS_FILE"
_ADDRESS = r"(?:\w[\w.-]*|\[[0-9a-fA-F:]+\])"
_HOST = re.compile(rf"unix:///.+|tcp://{_ADDRESS}:\d{{1,5}}|ssh://(?:\w[\w.-]*@)?\w[\w.-]*(?::\d{{1,5}})?")
_CREDENTIALS = {"tcp://": ("tls", "`ca`, `cert` and `key`"), "ssh://": ("ssh", "`key` and `knownHosts`")}


def _host(text: str) -> str:
    if not _HOST.fullmatch(text := text.rstrip("/")):
        raise ValueError("must be unix:///PATH, tcp://HOST:PORT or ssh://[USER@]HOST[:PORT]")
    return text


class Certificates(Section):
    ca: FilePath
    cert: FilePath
    key: FilePath

    @model_validator(mode="after")
    def _usable(self) -> Self:
        try:
            ssl.create_default_context(cafile=self.ca).load_cert_chain(self.cert, self.key, password="")
        except OSError:
            raise ValueError("must be readable PEM files, and `key` the unencrypted key of `cert`") from None
        return self


class Keys(Section):
    key: FilePath
    known_hosts: FilePath = Field(alias="knownHosts")

    @field_validator("key")
    @classmethod
    def _private(cls, key: Path) -> Path:
        if key.stat().st_mode & 0o077 and key.stat().st_uid == os.getuid():
            raise ValueError("can be read by others, so ssh would refuse it; mount it with `mode: 0400`")
        return key


class Entry(Section):
    name: Text
    host: Annotated[str, AfterValidator(_host)]
    tls: Certificates | None = None
    ssh: Keys | None = None

    @model_validator(mode="after")
    def _credentials_fit_the_host(self) -> Self:
        for scheme, (section, keys) in _CREDENTIALS.items():
            if self.host.startswith(scheme) and not getattr(self, section):
                raise ValueError(f"has a {scheme} host, so it needs `{section}` with {keys}")
            if getattr(self, section) and not self.host.startswith(scheme):
                raise ValueError(f"has `{section}`, which only a {scheme} host uses; remove it")
        if self.ssh and not shutil.which("ssh"):
            raise ValueError("needs the ssh program, which is not on PATH")
        return self


def _distinct(entries: tuple[Entry, ...]) -> tuple[Entry, ...]:
    refuse_repeats("name", (each.name for each in entries))
    refuse_repeats("host", (each.host for each in entries))
    return entries


Nodes = Annotated[tuple[Entry, ...], AfterValidator(_distinct)]


class Swarm(Entry):
    name: DockerName
    nodes: Nodes = ()

    @field_validator("host")
    @classmethod
    def _not_our_own(cls, host: str) -> str:
        if host == LocalRegistry().endpoint(Target("")).host:
            raise ValueError("is the controller's own swarm, which has no name; leave `destination.swarm` empty for it")
        return host


class Swarms(Section):
    swarms: Annotated[tuple[Swarm, ...], AfterValidator(_distinct)] = ()
    nodes: Nodes = ()
    """Those of the controller's own swarm."""

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not (self.swarms or self.nodes):
            raise ValueError(f"lists neither `swarms` nor `nodes`; add one, or unset {VARIABLE}")
        return self


def additions(environment: Mapping[str, str]) -> Additions:
    if VARIABLE not in environment:
        return Additions()
    swarms = read_file(VARIABLE, environment, Swarms)
    return Additions(apps=("companion.swarms",), settings=as_settings(swarms))
