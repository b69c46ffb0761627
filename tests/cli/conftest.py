"""A port for the command line to talk to."""

import socket

import pytest


@pytest.fixture
def port():
    """A port of ours, which refuses connections until it is told to listen."""
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        yield taken
