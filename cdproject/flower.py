"""Flower, Celery's page of workers and tasks: behind a password, and unable to send or stop a task."""

import asyncio
import logging
from collections.abc import Callable

from flower.app import Flower  # type: ignore[import-untyped]
from flower.options import options  # type: ignore[import-untyped]
from flower.urls import settings  # type: ignore[import-untyped]
from flower.views.monitor import Metrics  # type: ignore[import-untyped]
from tornado.httpserver import HTTPServer
from tornado.ioloop import IOLoop
from tornado.web import authenticated

from accounts.credentials import CredentialError, read_credential
from cdproject.celery import app
from cdproject.server import listen
from cdproject.threads import Threads

LOGIN = "SWARMCLI_CD_FLOWER_LOGIN"
MOST_TASKS = 10_000
FORGET_WORKERS_SECONDS = 600

log = logging.getLogger(__name__)


class GuardedMetrics(Metrics):  # type: ignore[misc]
    """Flower's own are open to anybody, and name every worker."""

    get = authenticated(Metrics.get)


def start(threads: Threads, address: tuple[str, int]) -> Callable[[], object]:
    """Not through Flower's own command, which would run a flowerconfig.py in the current folder."""
    login = read_credential(LOGIN)
    user, _, password = login.partition(":")
    if not (user and password and login.isascii()):
        raise CredentialError(f"set {LOGIN}, or the file that {LOGIN}_FILE names, to USER:PASSWORD in ASCII")
    options.basic_auth, options.read_only = [login], True
    options.max_tasks, options.purge_offline_workers = MOST_TASKS, FORGET_WORKERS_SECONDS
    # It learns of tasks from the workers, and need not load them.
    app.conf.include = []
    logging.getLogger("tornado.access").disabled = True
    listener = listen(*address, flag="--flower-listen")
    listener.setblocking(False)
    loop = IOLoop(make_current=False)

    def serve() -> None:
        asyncio.set_event_loop(loop.asyncio_loop)
        flower = Flower(capp=app, options=options, io_loop=loop, **settings)
        flower.add_handlers(".*", [("/metrics", GuardedMetrics)])
        loop.add_callback(HTTPServer(flower).add_socket, listener)
        flower.start()

    threads.run("flower", serve)
    log.info("listening", extra={"addr": "{}:{}".format(*listener.getsockname())})
    return lambda: loop.add_callback(loop.stop)
