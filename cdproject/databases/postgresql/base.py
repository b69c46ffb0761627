"""PostgreSQL."""

from typing import Any

from django.db.backends.postgresql import base, operations

from cdproject.databases.text import execute_storable, storable

TRANSACTION_LOCK = 0x5357_4344_01


class DatabaseOperations(operations.DatabaseOperations):
    def adapt_json_value(self, value: Any, encoder: Any) -> Any:
        return super().adapt_json_value(storable(value), encoder)


class DatabaseWrapper(base.DatabaseWrapper):
    ops_class = DatabaseOperations
    # SQLite ignores a column's length, so nothing that was tried on it may fail for its length here.
    data_types = base.DatabaseWrapper.data_types | {"CharField": "varchar"}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.execute_wrappers.append(execute_storable)

    def _set_autocommit(self, autocommit: bool) -> None:
        """Transactions take turns, as on SQLite. They are short, but lock rows in every order and would deadlock."""
        super()._set_autocommit(autocommit)  # type: ignore[misc]
        if not autocommit:
            with self.wrap_database_errors:
                self.connection.execute(f"SELECT pg_advisory_xact_lock({TRANSACTION_LOCK})")
