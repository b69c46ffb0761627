"""The fixtures that every part of the suite shares."""

import secrets

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")

from tests.support.swarm import Swarm  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def drained_swarm():
    """A shared swarm on which no task starts."""
    with Swarm() as swarm:
        swarm.drain()
        yield swarm


@pytest.fixture
def name():
    """A name that no other test uses."""
    return f"t{secrets.token_hex(3)}"
