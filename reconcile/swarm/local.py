"""The default swarms seam: the one swarm that the Docker variables lead to."""

import os
from pathlib import Path

from seams.swarms import Endpoint, Target, Tls, UnknownSwarmError


class LocalRegistry:
    def endpoint(self, target: Target) -> Endpoint:
        if target.swarm:
            raise UnknownSwarmError(
                f"destination.swarm is {target.swarm}, but this controller knows only its own swarm; leave it empty"
            )
        host = os.environ.get("DOCKER_HOST") or "unix:///var/run/docker.sock"
        verify = bool(os.environ.get("DOCKER_TLS_VERIFY"))
        if not host.startswith("tcp://") or not (verify or os.environ.get("DOCKER_TLS")):
            return Endpoint(host)
        folder = Path(os.environ.get("DOCKER_CERT_PATH") or os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker")
        ca, cert, key = (
            str(path) if path.exists() else None for path in (folder / f"{name}.pem" for name in ("ca", "cert", "key"))
        )
        return Endpoint(host, Tls(ca, cert, key, verify))
