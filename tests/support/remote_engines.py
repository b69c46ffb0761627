"""A test swarm's engine as a controller on another machine reaches it: over mutual TLS, or SSH."""

import json
import shlex
import shutil
import socketserver
import subprocess
from contextlib import contextmanager

import trustme

from tests.support.git_servers import SshServer, _Server

PORT = "2376"


def certificates(folder):
    """A new authority's files: `tls` as the swarms file takes it, and the settings for an engine."""
    folder.mkdir()
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    for name, issued in (("client", authority.issue_cert("client")), ("engine", authority.issue_cert("127.0.0.1"))):
        issued.cert_chain_pems[0].write_to_path(folder / f"{name}.pem")
        issued.private_key_pem.write_to_path(folder / f"{name}.key")
    tls = {"ca": f"{folder}/ca.pem", "cert": f"{folder}/client.pem", "key": f"{folder}/client.key"}
    return tls, {"tlscacert": tls["ca"], "tlscert": f"{folder}/engine.pem", "tlskey": f"{folder}/engine.key"}


@contextmanager
def over_tls(node, folder):
    """Restart the engine with a TLS port. Its bytes are carried, unread, out of the node's network to loopback."""
    tls, settings = certificates(folder)
    settings |= {"tlsverify": True, "hosts": [node.host, f"tcp://127.0.0.1:{PORT}"]}
    inside, file = node.inside, node.folder / "daemon.json"

    def with_tls(*command):
        if command[0] == "dockerd":
            file.write_text(json.dumps(json.loads(file.read_text()) | settings))
        return inside(*command)

    class Carry(socketserver.BaseRequestHandler):
        def handle(self):
            command = inside("busybox", "nc", "127.0.0.1", PORT)
            subprocess.run(command, stdin=self.request, stdout=self.request, stderr=subprocess.DEVNULL)

    node.inside = with_tls
    node.stop()
    node.start()
    with _Server(Carry) as relay:
        yield {"host": f"tcp://127.0.0.1:{relay.port}", "tls": tls}


@contextmanager
def over_ssh(node, folder):
    with SshServer(folder, folder) as server:
        docker = shlex.join([shutil.which("docker"), "--host", node.host, "system", "dial-stdio"])
        server.command = [each for each in server.command if "ForceCommand" not in each] + [f"-oForceCommand={docker}"]
        keys = {"key": str(server.key), "knownHosts": str(server.known_hosts)}
        yield {"host": server.url("").removesuffix(str(folder)), "ssh": keys}
