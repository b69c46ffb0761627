"""Following one operation until it ends, through a restart of the controller if need be."""

import time
from dataclasses import dataclass, field
from typing import Any

from cdproject.cli.client import TIMEOUT, Client, application_path
from cdproject.cli.errors import CommandError, NotFoundError, UnavailableError
from cdproject.cli.options import seconds
from cdproject.cli.views.progress import Progress
from cdproject.cli.views.status import NO_WORKER
from cdproject.cli.views.words import at

FIRST_PAUSE = 0.05
LONGEST_PAUSE = 0.5
PATIENCE = 2.0
"""Seconds for which a request may wait before we say so, and ask whether any worker is alive."""

_PHASES = {"requested": "Waiting to start", "applying": "Applying", "rolling-out": "Rolling out"}


@dataclass
class Follower:
    client: Client
    application: str
    kind: str
    id: int
    operation: dict[str, Any] = field(default_factory=dict)
    """As last seen."""

    def follow(self, timeout: str, progress: Progress) -> dict[str, Any]:
        """The operation once it has succeeded or failed."""
        start = time.monotonic()
        deadline = start + seconds(timeout)
        pause = FIRST_PAUSE
        while True:
            self.client.timeout = min(max(deadline - time.monotonic(), 1), TIMEOUT)
            try:
                self._read()
                if self.operation["state"] in ("succeeded", "failed"):
                    progress("", self.operation["progress"])
                    return self.operation
                phase = self._phase(waited=time.monotonic() - start)
            except UnavailableError as error:
                phase = f"Waiting for the controller. {error}"
            progress(phase, self.operation.get("progress", []))
            if time.monotonic() >= deadline:
                raise CommandError(self._timed_out(timeout, phase))
            time.sleep(pause)
            pause = min(pause * 1.5, LONGEST_PAUSE)

    def _read(self) -> None:
        forgotten = CommandError(
            f"The controller no longer knows this {self.kind}, so its outcome is unknown. "
            f"See `swarmcli-cd app get {self.application}`."
        )
        try:
            operation = self.client.get(application_path(self.application, "operations", self.id), "state")
        except NotFoundError:
            raise forgotten from None
        if operation["kind"] != self.kind or not self._continues(operation):
            raise forgotten
        self.operation = operation

    def _continues(self, operation: dict[str, Any]) -> bool:
        """A controller that lost its database numbers operations from the start again."""
        # Until it starts, a request that joins it moves its time.
        fixed = ("actor", "requestedAt") if "startedAt" in self.operation else ("actor",)
        return not self.operation or all(operation.get(key) == self.operation.get(key) for key in fixed)

    def _phase(self, waited: float) -> str:
        state = self.operation["state"]
        phase = f"{_PHASES.get(state, state)}: {self.kind} of {self.application}{at(self.operation.get('revision'))}"
        if state != "requested":
            return phase
        if waited < PATIENCE:
            return ""
        return f"{phase} ({NO_WORKER})" if self.client.status().get("workers", {}).get("alive") == 0 else phase

    def _timed_out(self, timeout: str, phase: str) -> str:
        causes = [
            f"{service['name']}: {service['message']}"
            for service in self.operation.get("progress", ())
            if service["state"] != "converged" and service.get("message")
        ]
        summary = f"The {self.kind} of {self.application} did not finish within {timeout}. It has not been cancelled."
        return "\n".join([summary, phase, *causes])
