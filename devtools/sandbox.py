"""A real, throwaway swarm whose engines have no route out and leave the host's network alone."""

import io
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

import docker
import requests

PROGRAMS = ("dockerd", "busybox", "ip", "iptables", "nsenter", "unshare")
SUBNET = "192.168.88"
START_SECONDS = 60


class Node:
    """One engine. Its network namespace lives as long as a placeholder process, so the engine can restart in it."""

    def __init__(self, folder: Path, number: int) -> None:
        self.name = f"node{number}"
        self.address = f"{SUBNET}.{number}"
        self.folder = folder / self.name
        self.host = f"unix://{self.folder}/docker.sock"
        self.api = docker.APIClient(self.host, version="1.41")
        self._engine: subprocess.Popen[bytes] | None = None
        self.folder.mkdir()
        # The placeholder ends when its input closes, so it cannot outlive us.
        self._placeholder = subprocess.Popen(
            ["unshare", "--net", "--uts", "sh", "-c", f"hostname {self.name}; echo; exec cat"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        if not (self._placeholder.stdout and self._placeholder.stdout.readline()):
            raise RuntimeError("cannot make a network namespace; a sandbox needs root on Linux")
        self.pid = self._placeholder.pid

    def inside(self, *command: str) -> list[str]:
        """The command line that runs a command on this node's network."""
        return ["nsenter", "--target", str(self.pid), "--net", "--uts", *command]

    def ip(self, arguments: str) -> None:
        subprocess.run(self.inside("ip", *arguments.split()), check=True)

    def start(self) -> None:
        settings = {
            "hosts": [self.host],
            "data-root": str(self.folder / "data"),
            "exec-root": str(self.folder / "run"),
            "pidfile": str(self.folder / "pid"),
            "insecure-registries": [f"{SUBNET}.0/24"],
            "shutdown-timeout": 1,
        }
        (self.folder / "daemon.json").write_text(json.dumps(settings))
        command = self.inside("dockerd", "--config-file", str(self.folder / "daemon.json"))
        with (self.folder / "log").open("ab") as log:
            self._engine = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        deadline = time.monotonic() + START_SECONDS
        while self._engine.poll() is None and time.monotonic() < deadline:
            with suppress(requests.ConnectionError):
                # Some engines refuse the oldest version that we speak.
                self.api = docker.APIClient(self.host, version=self.api.version(api_version=False)["ApiVersion"])
                return
            time.sleep(0.05)
        raise RuntimeError(f"the engine did not start:\n{(self.folder / 'log').read_text()[-2000:]}")

    def stop(self) -> None:
        if self._engine is None:
            return
        # A container's first process ignores SIGTERM, and the engine would wait ten seconds for it.
        with suppress(requests.RequestException):
            for container in self.api.containers(quiet=True):
                with suppress(requests.HTTPError):
                    self.api.kill(container["Id"])
        self._engine.terminate()
        self._engine.wait()
        self._engine = None

    def close(self) -> None:
        self.stop()
        self.api.close()
        self._placeholder.communicate()


class Sandbox:
    """A swarm with one manager. Every node has the busybox images tiny:1 and tiny:2."""

    def __init__(self, nodes: int = 1) -> None:
        self._size = nodes
        self.nodes: list[Node] = []

    @property
    def manager(self) -> Node:
        return self.nodes[0]

    @property
    def host(self) -> str:
        """The manager's DOCKER_HOST."""
        return self.manager.host

    def __enter__(self) -> Self:
        # Not under TMPDIR: the engine's socket paths must fit in 108 bytes.
        self.folder = Path(tempfile.mkdtemp(prefix="swarm-", dir="/tmp"))
        try:
            for number in range(1, self._size + 1):
                self.nodes.append(Node(self.folder, number))
                self._join(self.nodes[-1])
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for node in reversed(self.nodes):
            node.close()
        mounts = [line.split()[1] for line in Path("/proc/mounts").read_text().splitlines()]
        for mount in sorted((mount for mount in mounts if mount.startswith(f"{self.folder}/")), reverse=True):
            subprocess.run(["umount", "--lazy", mount], check=False)
        shutil.rmtree(self.folder, ignore_errors=True)

    def drain(self) -> None:
        """Keep tasks from starting, for when only specs matter."""
        for node in self.manager.api.nodes():
            self.manager.api.update_node(node["ID"], node["Version"]["Index"], node["Spec"] | {"Availability": "drain"})

    def _join(self, node: Node) -> None:
        node.ip("link set lo up")
        if node is self.manager:
            node.ip("link add lan type bridge")
        else:
            self.manager.ip(f"link add {node.name} type veth peer name lan netns {node.pid}")
            self.manager.ip(f"link set {node.name} master lan up")
        node.ip(f"address add {node.address}/24 dev lan")
        node.ip("link set lan up")
        node.start()
        for tag in ("1", "2"):
            node.api.import_image_from_data(busybox_image(tag), "tiny", tag, changes=['CMD ["sleep", "86400"]'])
        if node is self.manager:
            node.api.init_swarm(advertise_addr=node.address)
        else:
            token = self.manager.api.inspect_swarm()["JoinTokens"]["Worker"]
            node.api.join_swarm([self.manager.address], token, advertise_addr=node.address)


def busybox_image(version: str) -> bytes:
    """A root file system as a tar archive: busybox, and the given text in /version."""
    busybox = shutil.which("busybox") or "busybox"
    applets = subprocess.run([busybox, "--list"], check=True, capture_output=True, text=True).stdout.split()
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", dereference=True) as tar:
        tar.add(busybox, "bin/busybox")
        # Most machines have a busybox for their boot image, and that one is not static.
        for library in re.findall(r"/\S+", subprocess.run(["ldd", busybox], capture_output=True, text=True).stdout):
            tar.add(library)
        for applet in sorted(set(applets) - {"busybox"}):
            link = tarfile.TarInfo(f"bin/{applet}")
            link.type, link.linkname = tarfile.SYMTYPE, "busybox"
            tar.addfile(link)
        scratch = tarfile.TarInfo("tmp")
        scratch.type, scratch.mode = tarfile.DIRTYPE, 0o1777
        tar.addfile(scratch)
        marker = tarfile.TarInfo("version")
        marker.size = len(version)
        tar.addfile(marker, io.BytesIO(version.encode()))
    return archive.getvalue()


def obstacle() -> str:
    """Why no sandbox can start here, or nothing if one can."""
    if sys.platform != "linux":
        return "that needs Linux."
    if os.geteuid() != 0:
        return "that needs root, so run make with sudo."
    if missing := [program for program in PROGRAMS if not shutil.which(program)]:
        return f"that needs {', '.join(missing)}."
    if subprocess.run(["unshare", "--net", "--uts", "true"], capture_output=True).returncode:
        return "that needs a network namespace, which a container may make only if it is privileged."
    return ""


if __name__ == "__main__" and (reason := obstacle()):
    sys.exit(f"Cannot start a throwaway swarm: {reason}")
