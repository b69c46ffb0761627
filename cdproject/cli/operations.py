"""The `app` commands that ask the controller to do something."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from cdproject.cli.client import Client, application_path
from cdproject.cli.errors import CommandError
from cdproject.cli.follow import Follower
from cdproject.cli.options import DEFAULT_SERVER, Application, CaCert, Format, Output, Server, Service, Timeout, checked
from cdproject.cli.screen import Screen
from cdproject.cli.views.progress import showing_progress
from cdproject.cli.views.words import at, caution, state

DEFAULT_TIMEOUT = "5m"

Wait = Annotated[
    bool, typer.Option(show_default=False, help="Follow it until the rollout converges; exit 1 if it does not.")
]


def _commit(text: str) -> None:
    # An unset shell variable must not turn "deploy what I reviewed" into "deploy whatever is newest".
    if not text.strip():
        raise ValueError("is empty; give a commit id")


def _commit_not_number(text: str) -> None:
    _commit(text)
    if text.isdigit() and len(text) < 7:
        raise ValueError(f"must be a commit id; for REV {text} of `app history`, use --number {text}")


@dataclass(frozen=True)
class Request:
    client: Client
    application: str
    output: Format
    timeout: str
    wait: bool = True

    def run(self, kind: str, body: Mapping[str, object], service: str = "") -> dict[str, Any] | None:
        """Ask for the operation. If it was followed to its success and that is still to be put in words, return it."""
        route = ("services", service, kind) if service else (kind,)
        with self.client.about(self.application):
            reply = self.client.post(application_path(self.application, *route), {k: v for k, v in body.items() if v})
        operation = self._follow(kind, reply["id"]) if self.wait else None
        screen = Screen.of(sys.stdout)
        if self.output is Format.JSON:
            screen.json(operation or reply)
        elif not operation:
            joined = ", and joined the same request already waiting" if reply.get("coalesced") else ""
            screen.line(f"The {kind} of {service or self.application} was accepted{joined}.")
            screen.line(f"See how it goes with `swarmcli-cd app get {self.application}`, or pass --wait next time.")
        if operation and operation["state"] != "succeeded":
            cause = operation.get("error") or "the controller gave no reason"
            raise CommandError(f"The {kind} of {service or self.application} failed:\n{cause}")
        return operation if self.output is Format.TEXT else None

    def _follow(self, kind: str, operation: int) -> dict[str, Any]:
        try:
            with showing_progress(Screen.of(sys.stderr)) as progress:
                return Follower(self.client, self.application, kind, operation).follow(self.timeout, progress)
        except KeyboardInterrupt:
            Screen.of(sys.stderr).line(f"Stopped waiting. The {kind} of {self.application} has not been cancelled.")
            raise


def _say(*spans: str) -> None:
    Screen.of(sys.stdout).line(*spans)


def sync(
    application: Application,
    revision: Annotated[
        str | None,
        typer.Option(metavar="COMMIT", callback=checked(_commit), help="Deploy exactly this commit, not the newest."),
    ] = None,
    retry: Annotated[bool, typer.Option("--retry", help="Push a rolled-back spec again; rerun a failed job.")] = False,
    pull: Annotated[bool, typer.Option("--pull", help="Resolve every image tag again.")] = False,
    wait: Wait = False,
    timeout: Timeout = DEFAULT_TIMEOUT,
    server: Server = DEFAULT_SERVER,
    ca_cert: CaCert = None,
    output: Output = Format.TEXT,
) -> None:
    """Deploy now, whether the application is automated or manual."""
    request = Request(Client.signed_in(server, ca_cert), application, output, timeout, wait)
    if operation := request.run("sync", {"revision": revision, "retry": retry, "pull": pull}):
        _say(f"Synced {application}{at(operation.get('revision'))}")


def rollback(
    application: Application,
    revision: Annotated[
        str | None,
        typer.Option(metavar="COMMIT", callback=checked(_commit_not_number), help="Go back to this commit's deploy."),
    ] = None,
    number: Annotated[
        int | None, typer.Option(metavar="REV", min=1, help="Go back to this REV of the history.")
    ] = None,
    wait: Wait = False,
    timeout: Timeout = DEFAULT_TIMEOUT,
    server: Server = DEFAULT_SERVER,
    ca_cert: CaCert = None,
    output: Output = Format.TEXT,
) -> None:
    """Suspend, then go back to the previous deploy or a named one."""
    if revision and number:
        raise typer.BadParameter("give --revision or --number, not both")
    request = Request(Client.signed_in(server, ca_cert), application, output, timeout, wait)
    if operation := request.run("rollback", {"revision": revision, "number": number}):
        _say(f"Rolled {application} back; it is now{at(operation.get('revision'))}.")
        _say(caution(f"It stays suspended until `swarmcli-cd app resume {application}`."))


def restart(
    application: Application,
    service: Service,
    wait: Wait = False,
    timeout: Timeout = DEFAULT_TIMEOUT,
    server: Server = DEFAULT_SERVER,
    ca_cert: CaCert = None,
    output: Output = Format.TEXT,
) -> None:
    """Give one service a rolling restart."""
    if Request(Client.signed_in(server, ca_cert), application, output, timeout, wait).run("restart", {}, service):
        _say(f"Restarted {service}")


def refresh(
    application: Application,
    timeout: Timeout = DEFAULT_TIMEOUT,
    server: Server = DEFAULT_SERVER,
    ca_cert: CaCert = None,
    output: Output = Format.TEXT,
) -> None:
    """Fetch and plan now; deploy only if the application is automated."""
    client = Client.signed_in(server, ca_cert)
    if Request(client, application, output, timeout).run("refresh", {}):
        verdict = client.application(application)["status"]["sync"]
        _say(f"Refreshed {application}: ", state(verdict["state"], at(verdict.get("revision")).strip()))


def suspend(
    application: Application,
    timeout: Timeout = DEFAULT_TIMEOUT,
    server: Server = DEFAULT_SERVER,
    ca_cert: CaCert = None,
    output: Output = Format.TEXT,
) -> None:
    """Stop every automatic write, and keep observing."""
    if Request(Client.signed_in(server, ca_cert), application, output, timeout).run("suspend", {}):
        _say(f"Suspended {application}. Nothing is deployed, corrected or pruned automatically until `app resume`.")


def resume(
    application: Application,
    timeout: Timeout = DEFAULT_TIMEOUT,
    server: Server = DEFAULT_SERVER,
    ca_cert: CaCert = None,
    output: Output = Format.TEXT,
) -> None:
    """End a suspension: the sync policy applies again."""
    if Request(Client.signed_in(server, ca_cert), application, output, timeout).run("resume", {}):
        _say(f"Resumed {application}")
