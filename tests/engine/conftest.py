import pytest

from tests.support.controller import Controller, application
from tests.support.swarm import Swarm


@pytest.fixture
def deploy(controller, repository, name):
    """Commit a stack file, declare the test's application, and wait for the outcome of a pass over it."""

    def deploy(text, files=None, **keys):
        repository.commit({"stack.yml": text, **(files or {})})
        if keys or name not in controller.applications:
            controller.declare(application(name, repository, **keys))
        return controller.refresh(name)

    return deploy


@pytest.fixture
def alone(tmp_path):
    """A swarm and a controller that no other test shares."""
    with Swarm() as swarm, Controller(tmp_path / "alone", swarm.host, "alone") as controller:
        yield swarm, controller
