"""The embedded controller: the HTTP server, the workers and beat in one process."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Callable
from importlib.metadata import version

import django
from django.core.management import call_command
from django.db import DatabaseError, connection

from cdproject import datafolder, logs
from cdproject.flags import Configuration
from cdproject.server import Server, ServerError
from reconcile.errors import ReconcileError
from seams import authz, report
from seams.registry import SeamError

REFUSALS = (authz.NotReadyError, datafolder.DataFolderError, DatabaseError, ReconcileError, SeamError, ServerError)
EXIT_SECONDS = 3

log = logging.getLogger(__name__)


def run(flags: Configuration) -> int:
    """Serve until told to stop, and return the exit status."""
    os.umask(0o077)
    _on_signal(sys.exit)
    logs.configure(flags.log_level, flags.log_format)
    try:
        status = _serve(flags)
    except REFUSALS as error:
        log.error("cannot start", extra={"error": str(error)})
        status = 1
    # Python waits for pool threads at exit, and one may be waiting for an engine that does not answer.
    deadline = threading.Timer(EXIT_SECONDS, os._exit, [status])
    deadline.daemon = True
    deadline.start()
    return status


def _serve(flags: Configuration) -> int:
    os.environ["DJANGO_SETTINGS_MODULE"] = "cdproject.settings"
    django.setup(set_prefix=False)
    from api import routes, routing, webhooks
    from cdproject.asgi import application
    from cdproject.workers import Workers
    from notify.publish import drain

    authz.authorizer.get().ready()
    # Each use reads these again, but a mistyped file name should not wait for the first push to show.
    flags.reconcile.git_token()
    webhooks.webhook_secret()
    datafolder.lock(flags.reconcile.data)
    log.info("starting", extra={"version": version("swarmcli-cd"), "data": flags.reconcile.data})
    log.info("seams", extra=report.active())
    routing.log_routes(routes.table())
    server = Server(application, flags)
    _migrate()
    died = threading.Event()

    def on_death() -> None:
        died.set()
        server.stop()

    # Uvicorn has its own handlers while it serves. Afterwards it puts these back and raises the signal again.
    _on_signal(server.stop)
    workers = Workers(on_death)
    workers.start()
    try:
        server.serve_until_stopped()
    finally:
        failed = died.is_set()
        workers.stop()
        drain(seconds=2)
    log.info("stopped")
    return int(failed)


def _on_signal(stop: Callable[[], None]) -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop())


def _migrate() -> None:
    from django.db.migrations.executor import MigrationExecutor

    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
