"""One process: the embedded controller, which has every part, or one role of the scaled-out layout."""

import logging
import os
import shutil
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack
from importlib.metadata import version

import django
from django.conf import settings
from django.db import DatabaseError, connection

from cdproject import datafolder, logs, probe
from cdproject.flags import Configuration
from cdproject.server import Server, ServerError
from cdproject.threads import Threads
from reconcile.errors import ReconcileError
from seams import authz, report
from seams.registry import SeamError

PARTS = {
    "controller": ("web", "worker", "beat"),
    "web": ("web",),
    "worker": ("worker",),
    "beat": ("beat",),
    "flower": ("flower",),
}
REFUSALS = (authz.NotReadyError, datafolder.DataFolderError, DatabaseError, ReconcileError, SeamError, ServerError)
EXIT_SECONDS = 3

log = logging.getLogger(__name__)


def run(role: str, flags: Configuration) -> int:
    """Serve until told to stop, and return the exit status."""
    os.umask(0o077)
    _on_signal(sys.exit)
    logs.configure(flags.log_level, flags.log_format)
    try:
        status = _serve(role, flags)
    except SystemExit:
        status = 0
    except REFUSALS as error:
        log.error("cannot start", extra={"error": str(error)})
        status = 1
    except Exception:
        log.exception("the process failed")
        status = 1
    # Python waits for pool threads at exit, and one may be waiting for an engine that does not answer.
    deadline = threading.Timer(EXIT_SECONDS, os._exit, [status])
    deadline.daemon = True
    deadline.start()
    return status


def _serve(role: str, flags: Configuration) -> int:
    os.environ["DJANGO_SETTINGS_MODULE"] = "cdproject.settings"
    django.setup(set_prefix=False)
    from cdproject.databases.startup import migrate

    parts = PARTS[role]
    _check(role, flags)
    log.info("starting", extra={"role": role, "version": version("swarmcli-cd"), "data": flags.reconcile.data})
    log.info("seams", extra=report.active())
    server = _web_server(flags) if "web" in parts else None
    if role != "flower":
        migrate()
    threads = Threads()
    with ExitStack() as running:
        running.callback(_drain_notifiers)
        for part in parts:
            if part != "web":
                running.callback(_start(part, threads, flags))
        running.callback(threads.stop)
        # Uvicorn has its own handlers while it serves. Afterwards it puts these back and raises the signal again.
        _on_signal(threads.stop)
        if server:
            threads.on_stop(server.stop)
            server.serve_until_stopped()
        else:
            if flags.health_listen:
                probe.serve(flags.health_listen, threads)
            log.info("ready")
            threads.wait()
    log.info("stopped")
    return int(threads.failed)


def _check(role: str, flags: Configuration) -> None:
    """Each use reads the credentials again, but a mistyped file name should not wait for the first push to show."""
    from api import webhooks

    if "web" in PARTS[role]:
        authz.authorizer.get().ready()
        webhooks.webhook_secret()
    if "worker" in PARTS[role]:
        flags.reconcile.git_token()
        if not shutil.which("git"):
            raise ReconcileError("git is not on PATH; install git 2.32 or newer")
    if role == "controller":
        datafolder.lock(flags.reconcile.data)
        return
    lacking = {
        "SWARMCLI_CD_DATABASE_URL (postgresql://…)": role != "flower" and connection.vendor != "postgresql",
        "SWARMCLI_CD_BROKER_URL (redis://…)": settings.EMBEDDED,
    }
    if needed := " and ".join(variable for variable, lacks in lacking.items() if lacks):
        raise ReconcileError(f"{role} needs {needed}; `swarmcli-cd controller` runs everything in one process")


def _web_server(flags: Configuration) -> Server:
    from api import routes, routing
    from cdproject.asgi import application

    routing.log_routes(routes.table())
    return Server(application, flags)


def _start(part: str, threads: Threads, flags: Configuration) -> Callable[[], object]:
    """Returns what stops it. Each part is loaded only where it runs, so only a worker has Docker and git."""
    if part == "worker":
        from cdproject import workers

        return workers.start(threads)
    if part == "flower":
        from cdproject import flower

        return flower.start(threads, flags.flower_listen)
    from celery import beat

    from cdproject.celery import app

    service = beat.Service(app, scheduler_cls=app.conf.beat_scheduler)
    threads.run("beat", service.start)
    return service.stop


def _drain_notifiers() -> None:
    from notify.publish import drain

    drain(seconds=2)


def _on_signal(stop: Callable[[], None]) -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop())
