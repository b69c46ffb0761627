"""A checkout with an app set, and the command line run inside it."""

from functools import partial

import pytest
import yaml

from tests.support.cli import CommandLine
from tests.support.controller import application


@pytest.fixture
def cli(repository):
    return partial(CommandLine(), cwd=repository.path)


@pytest.fixture
def app_set(repository):
    """The file of an app set with the one application `shop`, or with the given ones."""

    def app_set(*applications, **keys):
        listed = list(applications) or [application("shop", repository, **keys)]
        return {"applications.yaml": yaml.safe_dump({"applications": listed})}

    return app_set
