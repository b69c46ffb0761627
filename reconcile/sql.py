"""Plain SQL for the statements of every pass, which cost several times more to build with the ORM than to run.

`where` is SQL. Every value goes into the parameters.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Model

M = TypeVar("M", bound=Model)


def select(model: type[M], where: str, *parameters: str) -> list[M]:
    return list(model._default_manager.raw(f"SELECT * FROM {model._meta.db_table} WHERE {where}", parameters))


def update(model: type[Model], changes: Mapping[str, object], where: str, *parameters: object) -> int:
    """Returns how many rows matched."""
    database = connections[DEFAULT_DB_ALIAS]
    fields: list[Any] = [model._meta.get_field(name) for name in changes]
    values = [field.get_db_prep_save(value, database) for field, value in zip(fields, changes.values(), strict=True)]
    assignments = ", ".join(f'"{field.column}" = %s' for field in fields)
    return execute(f"UPDATE {model._meta.db_table} SET {assignments} WHERE {where}", [*values, *parameters])


def delete(model: type[Model], where: str, *parameters: object) -> int:
    return execute(f"DELETE FROM {model._meta.db_table} WHERE {where}", parameters)


def execute(sql: str, parameters: Sequence[Any]) -> int:
    database = connections[DEFAULT_DB_ALIAS]
    adapt = database.ops.adapt_datetimefield_value
    with database.cursor() as cursor:
        cursor.execute(sql, [adapt(each) if isinstance(each, datetime) else each for each in parameters])
        return int(cursor.rowcount)
