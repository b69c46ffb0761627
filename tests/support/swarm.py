"""A real swarm, as tests look at it and meddle with it."""

import os
import subprocess

from devtools.sandbox import Sandbox

NAMESPACE = "com.docker.stack.namespace"


class Swarm(Sandbox):
    @property
    def api(self):
        return self.manager.api

    def docker(self, *arguments, check=True, **options):
        """Run the Docker CLI against this swarm, with none of the caller's environment."""
        environment = {"PATH": os.environ["PATH"], "DOCKER_HOST": self.host, "DOCKER_CONFIG": str(self.folder / "cli")}
        environment |= options.pop("env", {})
        done = subprocess.run(
            ["docker", *map(str, arguments)], env=environment, capture_output=True, text=True, timeout=120, **options
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    def services(self, stack):
        """A stack's services by their key in the stack file."""
        found = self.api.services(filters={"label": f"{NAMESPACE}={stack}"})
        return {service["Spec"]["Name"].removeprefix(f"{stack}_"): service for service in found}

    def running(self, stack):
        """The ids of a stack's running tasks."""
        found = self.api.tasks(filters={"label": f"{NAMESPACE}={stack}", "desired-state": "running"})
        return {task["ID"] for task in found if task["Status"]["State"] == "running"}
