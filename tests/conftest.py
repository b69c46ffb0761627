"""The fixtures that every part of the suite shares."""

import secrets

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")

from tests.support.controller import Controller  # noqa: E402
from tests.support.git import Repository  # noqa: E402
from tests.support.swarm import Swarm  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def drained_swarm():
    """A shared swarm on which no task starts."""
    with Swarm() as swarm:
        swarm.drain()
        yield swarm


@pytest.fixture(scope="session")
def shared_swarm():
    with Swarm() as swarm:
        yield swarm


@pytest.fixture(scope="session")
def shared_controller(shared_swarm, tmp_path_factory):
    with Controller(tmp_path_factory.mktemp("controller"), shared_swarm.host, "shared") as controller:
        yield controller


@pytest.fixture
def swarm(shared_swarm, name):
    """A shared one-node swarm. Name stacks after `name`: their services are removed after the test."""
    yield shared_swarm
    shared_swarm.remove_services(name)


@pytest.fixture
def controller(shared_controller, swarm):
    """A running controller on that swarm, with an empty app set."""
    yield shared_controller
    shared_controller.declare(without=list(shared_controller.applications))


@pytest.fixture
def own_controller(swarm, tmp_path, name):
    """One that is not started yet, for a test that restarts it or gives it flags."""
    controller = Controller(tmp_path / "controller", swarm.host, name)
    yield controller
    controller.__exit__()


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "repository")


@pytest.fixture
def name():
    """A name that no other test uses."""
    return f"t{secrets.token_hex(3)}"
