"""Every write that we make to a swarm."""

import base64
from collections.abc import Callable, Collection, Mapping
from urllib.parse import quote

import orjson

from reconcile.desired import Json, Kind
from reconcile.observed import PREDEFINED_NETWORKS, LiveObject, LiveService, Name, Snapshot, container
from reconcile.records import Record
from reconcile.redaction import redact
from reconcile.swarm.cluster import Cluster
from reconcile.swarm.engine import Engine, RefusedError


class Writer:
    """Updates name the version that was read, so the Engine refuses any that something else overtook."""

    def __init__(
        self,
        cluster: Cluster,
        snapshot: Snapshot,
        before_each: Callable[[Name], None],
        secret_values: Collection[str] = (),
    ) -> None:
        self._cluster, self._snapshot = cluster, snapshot
        self._before_each, self._secret_values = before_each, secret_values
        self._created: dict[Name, str] = {}

    def create(self, kind: Kind, spec: Json, data: bytes = b"") -> str:
        """Returns its id."""
        reply = self._call("create", (kind, spec["Name"]), "create", _with_data(spec, data))
        self._created[kind, spec["Name"]] = reply.get("ID") or reply["Id"]
        return self._created[kind, spec["Name"]]

    def relabel(self, existing: LiveObject, labels: Mapping[str, str], data: bytes = b"") -> None:
        """Given the data, the Engine refuses unless that is what the object holds."""
        body = _with_data(existing.spec | {"Labels": labels}, data)
        self._call("relabel", (existing.kind, existing.name), f"{existing.id}/update", body, version=existing.version)

    def relabel_record(self, record: Record, labels: Mapping[str, str]) -> None:
        body = {"Name": record.name, "Labels": labels}
        self._call("relabel", ("config", record.name), f"{record.id}/update", body, version=record.version)

    def write_service(self, spec: Json, live: LiveService | None, namespace: str, auth: str | None) -> None:
        """With no `auth`, the Engine keeps whatever credential the service has."""
        verb, path, version = ("update", f"{live.id}/update", live.version) if live else ("create", "create", None)
        name, body = spec["Name"], self._with_ids(spec, namespace)
        self._cluster.written_at[name] = self._cluster.engine.now()
        self._call(verb, ("service", name), path, body, version=version, auth=auth)

    def delete(self, kind: Kind, object_id: str, name: str, engine: Engine | None = None) -> None:
        try:
            self._call("delete", (kind, name), quote(object_id), None, engine=engine)
        except RefusedError as error:
            if error.status != 404:
                raise

    def _with_ids(self, spec: Json, namespace: str) -> Json:
        def id_of(kind: Kind, name: str) -> str:
            found = self._snapshot.find((kind, name), namespace)
            if object_id := self._created.get((kind, name)) or (found and found.id):
                return object_id
            raise RefusedError(404, f"the {kind} {name} was not found")

        spec = dict(orjson.loads(orjson.dumps(spec)))
        for attachment in spec["TaskTemplate"].get("Networks") or ():
            if attachment["Target"] not in PREDEFINED_NETWORKS:
                attachment["Target"] = id_of("network", attachment["Target"])
        for secret in container(spec).get("Secrets") or ():
            secret["SecretID"] = id_of("secret", secret["SecretName"])
        for config in container(spec).get("Configs") or ():
            config["ConfigID"] = id_of("config", config["ConfigName"])
        if (credential := (container(spec).get("Privileges") or {}).get("CredentialSpec")) and credential.get("Config"):
            credential["Config"] = id_of("config", credential["Config"])
        return spec

    def _call(
        self,
        verb: str,
        name: Name,
        path: str,
        body: Json | None,
        *,
        version: int | None = None,
        auth: str | None = None,
        engine: Engine | None = None,
    ) -> Json:
        self._before_each(name)
        (kind, text), engine = name, engine or self._cluster.engine
        query, headers = {"version": version} if version else None, {"X-Registry-Auth": auth} if auth else None
        try:
            return (
                engine.call("POST" if body else "DELETE", f"/{kind}s/{path}", body, query=query, headers=headers) or {}
            )
        except RefusedError as error:
            error.args = (f"cannot {verb} the {kind} {text}: {redact(str(error), self._secret_values)}",)
            raise error from None


def _with_data(spec: Json, data: bytes) -> Json:
    return spec | {"Data": base64.b64encode(data).decode()} if data else spec
