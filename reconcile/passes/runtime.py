"""What the tasks of one worker process share."""

import threading
from functools import cache

from django.conf import settings

from reconcile.errors import ReconcileError
from reconcile.options import Options
from reconcile.passes.catch_up import CatchUp
from reconcile.passes.renders import Renders
from reconcile.sources.chart_repositories import ChartRepositories
from reconcile.sources.mirrors import Mirrors
from reconcile.sources.mounted import MountedSecrets
from reconcile.swarm.cluster import Cluster
from reconcile.swarm.engine import Engine, UnreachableError
from reconcile.swarm.registries import Resolver
from seams import swarms


class StoppingError(ReconcileError):
    """The process is ending. The task leaves no trace, and runs again at the next start."""


class Runtime:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.stopping = threading.Event()
        self.mounted = MountedSecrets(options.secrets_dir)
        self.mirrors = Mirrors(options.data / "mirrors", self.mounted, options.known_hosts, options.git_token)
        self.catch_up = CatchUp(self.mirrors)
        self.chart_repositories = ChartRepositories(options.data / "charts")
        self.renders = Renders(self.mounted, self.chart_repositories)
        self.reclaimed_for = ""
        self.listeners: dict[str, threading.Thread] = {}
        self._swarms: dict[str, tuple[Cluster, Resolver]] = {}

    def cluster(self, swarm: str) -> Cluster:
        return self._swarm(swarm)[0]

    def resolver(self, swarm: str) -> Resolver:
        return self._swarm(swarm)[1]

    def refuse_if_stopping(self) -> None:
        if self.stopping.is_set():
            raise StoppingError

    def stop(self) -> None:
        self.stopping.set()
        self.mirrors.close()

    def _swarm(self, name: str) -> tuple[Cluster, Resolver]:
        if name not in self._swarms:
            try:
                engine = Engine(swarms.registry.get().endpoint(swarms.Target(name)))
            except swarms.UnknownSwarmError as error:
                raise UnreachableError(str(error)) from None
            self._swarms.setdefault(name, (Cluster(engine, local=not name), Resolver(engine)))
        return self._swarms[name]


@cache
def runtime() -> Runtime:
    """First called before any task runs, so that threads never race to make it."""
    return Runtime(settings.RECONCILE)
