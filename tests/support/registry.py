"""A real image registry with a password, on a test swarm's network."""

import base64
import json
import re
import subprocess

import bcrypt
import yaml

from tests.support.waiting import eventually


class Registry:
    def __init__(self, swarm, folder, port=5000):
        self.swarm, self.folder = swarm, folder
        self.address = f"{swarm.manager.address}:{port}"
        self.process = None
        folder.mkdir()
        settings = {
            "version": 0.1,
            "storage": {"filesystem": {"rootdirectory": str(folder / "images")}},
            "http": {"addr": self.address},
            "auth": {"htpasswd": {"realm": "test", "path": str(folder / "htpasswd")}},
        }
        (folder / "config.yml").write_text(yaml.safe_dump(settings))

    def start(self, password="first-password"):
        self.password = password
        (self.folder / "htpasswd").write_bytes(b"deploy:" + bcrypt.hashpw(password.encode(), bcrypt.gensalt(4)))
        command = self.swarm.manager.inside("docker-registry", "serve", str(self.folder / "config.yml"))
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        eventually(lambda: "listening on" in (self.folder / "log").read_text())
        return self

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None

    def login(self):
        """A Docker config.json."""
        return json.dumps(
            {"auths": {self.address: {"auth": base64.b64encode(f"deploy:{self.password}".encode()).decode()}}}
        )

    def push(self, local, name):
        """Publish a local image under the name, leave no copy under it, and return its digest."""
        api, (repository, tag) = self.swarm.api, f"{self.address}/{name}".rsplit(":", 1)
        api.tag(local, repository, tag)
        login = {"username": "deploy", "password": self.password}
        lines = list(api.push(repository, tag, auth_config=login, stream=True, decode=True))
        api.remove_image(f"{repository}:{tag}")
        return re.search(r"digest: (sha256:\w+)", str(list(lines)))[1]
