"""A controller process for the tests that need no swarm."""

import pytest

from tests.support.controller import Controller


@pytest.fixture
def controller(tmp_path):
    """Not yet started. Nothing listens at its engine's address."""
    return Controller(tmp_path, f"unix://{tmp_path}/engine.sock", "default")
