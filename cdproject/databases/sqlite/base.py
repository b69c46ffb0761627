"""SQLite."""

from typing import Any

from django.db.backends.sqlite3 import base

from cdproject.databases.text import execute_storable


class DatabaseWrapper(base.DatabaseWrapper):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.execute_wrappers.append(execute_storable)
