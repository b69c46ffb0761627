"""Making the database ready, when it may not be up yet and other processes may be starting too."""

import logging
import time

from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

MIGRATION_LOCK = 0x5357_4344_02
RETRY_SECONDS = 2

log = logging.getLogger(__name__)


def migrate() -> None:
    if connection.vendor == "sqlite":
        _migrate_if_behind()
        return
    while True:
        try:
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
            _migrate_if_behind()
            return
        except OperationalError as error:
            log.warning("waiting for the database", extra={"error": str(error)})
        finally:
            # The lock ends with the connection.
            connection.close()
        time.sleep(RETRY_SECONDS)


def _migrate_if_behind() -> None:
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
