"""The swarms seam: the controller's own swarm, and those in the file."""

import logging

from companion.swarms.configuration import VARIABLE, Entry, Swarms
from companion.swarms.tunnel import tunnel
from reconcile.swarm.engine import Engine
from reconcile.swarm.local import LocalRegistry
from seams.swarms import Endpoint, Node, Target, Tls, UnknownSwarmError

log = logging.getLogger(__name__)


class FileRegistry:
    def __init__(self, file: Swarms) -> None:
        self._swarms = {swarm.name: swarm for swarm in file.swarms}
        self._nodes = {"": file.nodes} | {swarm.name: swarm.nodes for swarm in file.swarms}

    def endpoint(self, target: Target) -> Endpoint:
        if not target.swarm:
            return LocalRegistry().endpoint(target)
        if target.swarm not in self._swarms:
            raise UnknownSwarmError(
                f"destination.swarm is {target.swarm}, which {VARIABLE} does not list; correct it, or add that swarm"
            )
        return _endpoint(self._swarms[target.swarm])

    def swarms(self) -> list[Target]:
        return [Target(name) for name in self._nodes]

    def node_endpoint(self, node: Node) -> Endpoint | None:
        listed = {each.name: each for each in self._nodes.get(node.swarm, ())}
        if not (entry := listed.get(node.id) or listed.get(node.hostname)):
            return None
        # Volumes are deleted there by their stack's name, which a stack on another swarm may share.
        if Engine(_endpoint(entry)).call("GET", "/info")["Swarm"]["NodeID"] != node.id:
            log.error("a node's endpoint leads to another node", extra={"node": entry.name, "host": entry.host})
            return None
        return _endpoint(entry)


def _endpoint(entry: Entry) -> Endpoint:
    if entry.ssh:
        return tunnel(entry.host, entry.ssh).endpoint
    tls = entry.tls
    return Endpoint(entry.host, Tls(str(tls.ca), str(tls.cert), str(tls.key)) if tls else None)
