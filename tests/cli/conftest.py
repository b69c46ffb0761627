"""What the command line talks to: a closed port, or a real controller and swarm that a module shares."""

import socket
from urllib.parse import urlsplit

import pytest
import yaml

from tests.support.cli import CommandLine
from tests.support.controller import TOKEN, Controller, application
from tests.support.git import Repository
from tests.support.swarm import Swarm


@pytest.fixture
def port():
    """A port of ours, which refuses connections until it is told to listen."""
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        yield taken


@pytest.fixture(scope="module")
def swarm():
    with Swarm() as swarm:
        yield swarm


@pytest.fixture(scope="module")
def controller(swarm, tmp_path_factory):
    with Controller(tmp_path_factory.mktemp("controller"), swarm.host, "cli") as controller:
        # A client that waits through a restart must find it at the same address.
        controller.flags += ["--listen", urlsplit(controller.url).netloc]
        yield controller


@pytest.fixture(scope="module")
def cli(controller):
    return CommandLine({"SWARMCLI_CD_SERVER": controller.url, "SWARMCLI_CD_ADMIN_TOKEN": TOKEN})


@pytest.fixture(scope="module")
def commit(controller, tmp_path_factory):
    """Commits a stack with the one service `web`, declaring its application at the first commit."""
    repositories = {}

    def commit(name, *, automated=False, **web):
        repository = repositories.get(name) or Repository(tmp_path_factory.mktemp(name))
        service = {"image": "tiny:1", "stop_grace_period": "0s"} | web
        revision = repository.commit({"stack.yml": yaml.safe_dump({"services": {"web": service}})}, "Change [b]web")
        if name not in repositories:
            repositories[name] = repository
            controller.declare(application(name, repository, policy={"automated": automated}, driftDetection="live"))
        return revision

    return commit
