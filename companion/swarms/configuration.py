"""The file that says where each swarm, and each node, is reached."""

import re
import ssl
from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import AfterValidator, FilePath, field_validator, model_validator

from companion.inputs import Section, read_file, refuse_repeats
from reconcile.appset.values import DockerName, Text
from reconcile.swarm.local import LocalRegistry
from seams.companions import Additions
from seams.swarms import Endpoint, Target, Tls

VARIABLE = "SWARMCLI_CD_SWARMS_FILE"
_ADDRESS = r"(?:\w[\w.-]*|\[[0-9a-fA-F:]+\])"
_HOST = re.compile(rf"unix:///.+|tcp://{_ADDRESS}:\d{{1,5}}|ssh://(?:\w[\w.-]*@)?\w[\w.-]*(?::\d{{1,5}})?")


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


class Engine(Section):
    name: Text
    host: Annotated[str, AfterValidator(_host)]
    tls: Certificates | None = None

    @model_validator(mode="after")
    def _tls_with_tcp_alone(self) -> Self:
        if self.host.startswith("tcp://") and not self.tls:
            raise ValueError("has a tcp:// host, so it needs `tls` with `ca`, `cert` and `key`")
        if self.tls and not self.host.startswith("tcp://"):
            raise ValueError("has `tls`, which only a tcp:// host uses; remove it")
        return self

    def endpoint(self) -> Endpoint:
        return Endpoint(self.host, self.tls and Tls(str(self.tls.ca), str(self.tls.cert), str(self.tls.key)))


def _distinct(engines: tuple[Engine, ...]) -> tuple[Engine, ...]:
    refuse_repeats("name", (each.name for each in engines))
    refuse_repeats("host", (each.host for each in engines))
    return engines


Nodes = Annotated[tuple[Engine, ...], AfterValidator(_distinct)]


class Swarm(Engine):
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
    return Additions(apps=("companion.swarms",), settings={"COMPANION_SWARMS": swarms})
