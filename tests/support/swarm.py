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

    def versions(self, stack):
        """What any write to the stack or its records would change."""
        found = [*self.services(stack).values(), *self.configs(stack), *self.secrets(stack), *self.records(stack)]
        return {each["ID"]: each["Version"]["Index"] for each in found} | {
            each["Id"]: 0 for each in self.networks(stack)
        }

    def configs(self, stack):
        return self.api.configs(filters={"label": f"{NAMESPACE}={stack}"})

    def secrets(self, stack):
        return self.api.secrets(filters={"label": f"{NAMESPACE}={stack}"})

    def networks(self, stack):
        return self.api.networks(filters={"label": f"{NAMESPACE}={stack}"})

    def records(self, release):
        found = self.api.configs(filters={"label": f"com.swarmcli.release={release}"})
        return sorted(found, key=lambda record: int(record["Spec"]["Labels"]["com.swarmcli.revision"]))

    def remove_services(self, prefix=""):
        for service in self.api.services():
            if service["Spec"]["Name"].startswith(prefix):
                self.api.remove_service(service["ID"])

    def running(self, stack):
        """The ids of a stack's running tasks."""
        found = self.api.tasks(filters={"label": f"{NAMESPACE}={stack}"})
        return {task["ID"] for task in found if task["Status"]["State"] == "running"}
