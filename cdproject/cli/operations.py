"""The `app` commands that ask the controller to do something."""

import sys
from typing import Annotated, Any

import typer

from cdproject.cli.client import application_path
from cdproject.cli.errors import CommandError
from cdproject.cli.follow import Follower
from cdproject.cli.groups import MaybeWaiting, Waiting, spread
from cdproject.cli.options import Application, Service, checked
from cdproject.cli.screen import Screen
from cdproject.cli.views.progress import showing_progress
from cdproject.cli.views.words import at, caution, state


def _commit(text: str) -> None:
    # An unset shell variable must not turn "deploy what I reviewed" into "deploy whatever is newest".
    if not text.strip():
        raise ValueError("is empty; give a commit id")


def _commit_not_number(text: str) -> None:
    _commit(text)
    if text.isdigit() and len(text) < 7:
        raise ValueError(f"must be a commit id; for REV {text} of `app history`, use --number {text}")


@spread
def sync(
    remote: MaybeWaiting,
    application: Application,
    revision: Annotated[
        str | None,
        typer.Option(metavar="COMMIT", callback=checked(_commit), help="Deploy exactly this commit, not the newest."),
    ] = None,
    retry: Annotated[bool, typer.Option("--retry", help="Push a rolled-back spec again; rerun a failed job.")] = False,
    pull: Annotated[bool, typer.Option("--pull", help="Resolve every image tag again.")] = False,
) -> None:
    """Deploy now, whether the application is automated or manual."""
    if operation := _ask(remote, "sync", application, revision=revision, retry=retry, pull=pull):
        _say(f"Synced {application}{at(operation.get('revision'))}")


@spread
def rollback(
    remote: MaybeWaiting,
    application: Application,
    revision: Annotated[
        str | None,
        typer.Option(metavar="COMMIT", callback=checked(_commit_not_number), help="Go back to this commit's deploy."),
    ] = None,
    number: Annotated[
        int | None, typer.Option(metavar="REV", min=1, help="Go back to this REV of the history.")
    ] = None,
) -> None:
    """Suspend, then go back to the previous deploy or a named one."""
    if revision and number:
        raise typer.BadParameter("give --revision or --number, not both")
    if operation := _ask(remote, "rollback", application, revision=revision, number=number):
        _say(f"Rolled {application} back; it is now{at(operation.get('revision'))}.")
        _say(caution(f"It stays suspended until `swarmcli-cd app resume {application}`."))


@spread
def restart(remote: MaybeWaiting, application: Application, service: Service) -> None:
    """Give one service a rolling restart."""
    if _ask(remote, "restart", application, service):
        _say(f"Restarted {service}")


@spread
def refresh(remote: Waiting, application: Application) -> None:
    """Fetch and plan now; deploy only if the application is automated."""
    if _ask(remote, "refresh", application):
        verdict = remote.client.application(application)["status"]["sync"]
        _say(f"Refreshed {application}: ", state(verdict["state"], at(verdict.get("revision")).strip()))


@spread
def suspend(remote: Waiting, application: Application) -> None:
    """Stop every automatic write, and keep observing."""
    if _ask(remote, "suspend", application):
        _say(f"Suspended {application}. Nothing is deployed, corrected or pruned automatically until `app resume`.")


@spread
def resume(remote: Waiting, application: Application) -> None:
    """End a suspension: the sync policy applies again."""
    if _ask(remote, "resume", application):
        _say(f"Resumed {application}")


def _ask(remote: Waiting, kind: str, application: str, service: str = "", **body: object) -> dict[str, Any] | None:
    """Ask for an operation. If it was followed to its success and that is still to be put in words, return it."""
    path = application_path(application, *(("services", service) if service else ()), kind)
    what = f"The {kind} of {service or application}"
    with remote.client.about(application):
        reply = remote.client.post(path, {key: value for key, value in body.items() if value})
    if isinstance(remote, MaybeWaiting) and not remote.wait:
        if screen := remote.screen_for(reply):
            joined = ", and joined the same request already waiting" if reply.get("coalesced") else ""
            screen.line(f"{what} was accepted{joined}.")
            screen.line(f"See how it goes with `swarmcli-cd app get {application}`, or pass --wait next time.")
        return None
    try:
        with showing_progress(Screen.of(sys.stderr)) as progress:
            operation = Follower(remote.client, application, kind, reply["id"]).follow(remote.timeout, progress)
    except KeyboardInterrupt:
        Screen.of(sys.stderr).line(f"Stopped waiting. {what} has not been cancelled.")
        raise
    screen = remote.screen_for(operation)
    if operation["state"] != "succeeded":
        raise CommandError(f"{what} failed:\n{operation.get('error') or 'the controller gave no reason'}")
    return operation if screen else None


def _say(*spans: str) -> None:
    Screen.of(sys.stdout).line(*spans)
