"""The configs, besides records, in which the swarm holds our state: the digest key and suspensions."""

import base64
from collections.abc import Iterable

from reconcile.desired import NAMESPACE_LABEL, Json
from reconcile.records import Owner, digest_of

NAME_PREFIX = "swarmcli.cd."
KEY_NAME = f"{NAME_PREFIX}key"
_CONTROLLER_LABEL, _APPLICATION_LABEL = "com.swarmcli.cd.controller", "com.swarmcli.cd.suspended"


def key_config(key: bytes) -> Json:
    return {"Name": KEY_NAME, "Data": base64.b64encode(key).decode()}


def suspension_config(owner: Owner, actor: str) -> Json:
    return {
        "Name": f"{NAME_PREFIX}suspended.{digest_of([owner.controller, owner.application])[:16]}",
        "Labels": {_CONTROLLER_LABEL: owner.controller, _APPLICATION_LABEL: owner.application},
        "Data": base64.b64encode(f"{owner.application} was suspended by {actor}\n".encode()).decode(),
    }


def is_control(config: Json) -> bool:
    spec = config["Spec"]
    return spec["Name"].startswith(NAME_PREFIX) and NAMESPACE_LABEL not in (spec.get("Labels") or {})


def stored_key(controls: Iterable[Json]) -> bytes | None:
    return next((base64.b64decode(each["Spec"]["Data"]) for each in controls if each["Spec"]["Name"] == KEY_NAME), None)


def suspensions(controls: Iterable[Json]) -> dict[Owner, str]:
    labelled = ((each["Spec"].get("Labels") or {}, each["ID"]) for each in controls)
    return {
        Owner(labels.get(_CONTROLLER_LABEL, ""), labels[_APPLICATION_LABEL]): config_id
        for labels, config_id in labelled
        if _APPLICATION_LABEL in labels
    }
