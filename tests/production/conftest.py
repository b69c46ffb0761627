import pytest

from devtools.servers import PostgreSQL, Redis


@pytest.fixture
def database():
    with PostgreSQL() as server:
        yield server


@pytest.fixture
def broker():
    with Redis() as server:
        yield server
