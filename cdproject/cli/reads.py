"""The commands that report. They exit 0 whenever the controller answered."""

import sys
from typing import Annotated

import typer

from cdproject.cli.client import application_path
from cdproject.cli.groups import Remote, spread
from cdproject.cli.options import Application
from cdproject.cli.screen import Screen
from cdproject.cli.views.application import show_application
from cdproject.cli.views.diff import show_diff
from cdproject.cli.views.history import show_history
from cdproject.cli.views.listing import show_list
from cdproject.cli.views.status import show_status, troubles
from cdproject.cli.views.words import caution


@spread
def status(remote: Remote) -> None:
    """Show the controller's own state and its app set."""
    reply = remote.client.status()
    if screen := remote.screen_for(reply):
        show_status(screen, reply)


@spread
def list_applications(remote: Remote) -> None:
    """List the applications with their sync state and health."""
    reply = remote.client.applications()
    if screen := remote.screen_for(reply):
        show_list(screen, {view["spec"]["name"]: view["status"] for view in reply["applications"]})
        _warn_if_doubtful(remote)


@spread
def get(remote: Remote, application: Application) -> None:
    """Show one application with its releases, services and drift."""
    reply = remote.client.application(application)
    if screen := remote.screen_for(reply):
        show_application(screen, reply)
        _warn_if_doubtful(remote)


@spread
def diff(
    remote: Remote,
    application: Application,
    context: Annotated[int, typer.Option("--context", "-U", metavar="N", min=0, help="Lines around each change.")] = 3,
    full: Annotated[bool, typer.Option("--full", help="Show the whole manifest.")] = False,
) -> None:
    """Show what a sync would change, restart and delete."""
    with remote.client.about(application):
        reply = remote.client.get(application_path(application, "diff"), "planned")
    if screen := remote.screen_for(reply):
        standing = remote.client.application(application)["status"]
        show_diff(screen, application, reply, standing, standing.get("releases") or [], None if full else context)
        _warn_if_doubtful(remote)


@spread
def history(remote: Remote, application: Application) -> None:
    """Show each release's revisions, newest first."""
    with remote.client.about(application):
        reply = remote.client.get(application_path(application, "history"), "releases")
    if screen := remote.screen_for(reply):
        show_history(screen, application, reply["releases"])


def _warn_if_doubtful(remote: Remote) -> None:
    """What was shown is what the last pass stored, which the controller's own troubles leave as it is."""
    sys.stdout.flush()
    for trouble in troubles(remote.client.status()):
        Screen.of(sys.stderr).line(caution("Warning: "), trouble)
