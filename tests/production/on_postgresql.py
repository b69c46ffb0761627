"""Django settings and a pytest plugin, which together run the tests that use a database on PostgreSQL."""

import os

from cdproject.databases.configuration import database
from tests.settings import *  # noqa: F403

DATABASES = {"default": database({"SWARMCLI_CD_DATABASE_URL": os.environ["TEST_DATABASE_URL"]}, None)}
# A test is one long transaction.
del DATABASES["default"]["OPTIONS"]["options"]


def pytest_collection_modifyitems(items):
    def uses_database(item):
        return item.get_closest_marker("django_db") or {"db", "transactional_db"} & set(item.fixturenames)

    items[:] = [item for item in items if uses_database(item) and not item.name.startswith("test_sqlite_")]
