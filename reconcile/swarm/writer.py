"""Every write that we make to a swarm."""

import base64
from collections.abc import Callable, Collection, Mapping
from copy import deepcopy
from urllib.parse import quote

from reconcile.desired import Json, Kind
from reconcile.observed import PREDEFINED_NETWORKS, LiveObject, LiveService, Name, Snapshot, container
from reconcile.records import Record
from reconcile.redaction import redact
from reconcile.swarm.cluster import Cluster
from reconcile.swarm.engine import Engine, RefusedError


class Writer:
    """Updates name the version that was read, so the Engine refuses any that something else overtook."""

    def __init__(
        self, cluster: Cluster, snapshot: Snapshot, before_each: Callable[[], None], secret_values: Collection[str] = ()
    ) -> None:
        self._cluster, self._snapshot = cluster, snapshot
        self._before_each, self._secret_values = before_each, secret_values
        self._created: dict[Name, str] = {}

    def create(self, kind: Kind, spec: Json, data: bytes = b"") -> str:
        body = spec | {"Data": base64.b64encode(data).decode()} if data else spec
        reply = self._call("POST", f"/{kind}s/create", f"create the {kind} {spec['Name']}", body)
        created_id: str = reply.get("ID") or reply["Id"]
        self._created[kind, spec["Name"]] = created_id
        return created_id

    def relabel(self, existing: LiveObject, labels: Mapping[str, str], data: bytes = b"") -> None:
        """Given the data, the Engine refuses unless that is what the object holds."""
        body = existing.spec | {"Labels": labels} | ({"Data": base64.b64encode(data).decode()} if data else {})
        action = f"relabel the {existing.kind} {existing.name}"
        self._call("POST", f"/{existing.kind}s/{existing.id}/update", action, body, version=existing.version)

    def relabel_record(self, record: Record, labels: Mapping[str, str]) -> None:
        body = {"Name": record.name, "Labels": labels}
        self._call("POST", f"/configs/{record.id}/update", f"relabel {record.name}", body, version=record.version)

    def write_service(self, spec: Json, live: LiveService | None, namespace: str, auth: str | None) -> None:
        """With no `auth`, the Engine keeps whatever credential the service has."""
        path, verb = (f"/services/{live.id}/update", "update") if live else ("/services/create", "create")
        name, body = spec["Name"], self._with_ids(spec, namespace)
        self._cluster.own_writes[name] += 1
        try:
            self._call(
                "POST", path, f"{verb} the service {name}", body, version=live.version if live else None, auth=auth
            )
        except BaseException:
            self._cluster.own_writes.pop(name, None)
            raise

    def delete(self, kind: Kind, object_id: str, name: str, engine: Engine | None = None) -> None:
        try:
            self._call("DELETE", f"/{kind}s/{quote(object_id)}", f"delete the {kind} {name}", engine=engine)
        except RefusedError as error:
            if error.status != 404:
                raise

    def _with_ids(self, spec: Json, namespace: str) -> Json:
        def id_of(kind: Kind, name: str) -> str:
            found = self._snapshot.find((kind, name), namespace)
            if object_id := self._created.get((kind, name)) or (found and found.id):
                return object_id
            raise RefusedError(404, f"the {kind} {name} was not found")

        spec = deepcopy(spec)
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
        method: str,
        path: str,
        action: str,
        body: Json | None = None,
        *,
        version: int | None = None,
        auth: str | None = None,
        engine: Engine | None = None,
    ) -> Json:
        self._before_each()
        query, headers = {"version": version} if version else None, {"X-Registry-Auth": auth} if auth else None
        try:
            return (engine or self._cluster.engine).call(method, path, body, query=query, headers=headers) or {}
        except RefusedError as error:
            error.args = (f"cannot {action}: {redact(str(error), self._secret_values)}",)
            raise error from None
