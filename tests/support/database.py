"""Changing a controller's database, to stand in for time passing."""

import sqlite3
from contextlib import closing


def change(controller, sql, *parameters):
    with closing(sqlite3.connect(controller.data / "controller.sqlite3", timeout=30)) as database, database:
        assert database.execute(sql, parameters).rowcount
