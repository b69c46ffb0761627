"""The commands that report. They exit 0 whenever the controller answered."""

import sys
from typing import Annotated

import typer

from cdproject.cli.client import Client, application_path
from cdproject.cli.options import DEFAULT_SERVER, Application, CaCert, Format, Output, Server
from cdproject.cli.screen import Screen
from cdproject.cli.views.application import show_application
from cdproject.cli.views.diff import show_diff
from cdproject.cli.views.history import show_history
from cdproject.cli.views.listing import show_list
from cdproject.cli.views.status import show_status, troubles
from cdproject.cli.views.words import caution


def _text_screen(output: Output, reply: object) -> Screen | None:
    """The screen to show the reply on, unless JSON was asked for, which is printed here."""
    screen = Screen.of(sys.stdout)
    if output is Format.JSON:
        screen.json(reply)
        return None
    return screen


def status(server: Server = DEFAULT_SERVER, ca_cert: CaCert = None, output: Output = Format.TEXT) -> None:
    """Show the controller's own state and its app set."""
    reply = Client.signed_in(server, ca_cert).status()
    if screen := _text_screen(output, reply):
        show_status(screen, reply)


def list_applications(server: Server = DEFAULT_SERVER, ca_cert: CaCert = None, output: Output = Format.TEXT) -> None:
    """List the applications with their sync state and health."""
    client = Client.signed_in(server, ca_cert)
    reply = client.applications()
    if screen := _text_screen(output, reply):
        show_list(screen, {view["spec"]["name"]: view["status"] for view in reply["applications"]})
        screen.stream.flush()
        for trouble in troubles(client.status()):
            Screen.of(sys.stderr).line(caution("Warning: "), trouble)


def get(
    application: Application, server: Server = DEFAULT_SERVER, ca_cert: CaCert = None, output: Output = Format.TEXT
) -> None:
    """Show one application with its releases, services and drift."""
    reply = Client.signed_in(server, ca_cert).application(application)
    if screen := _text_screen(output, reply):
        show_application(screen, reply)


def diff(
    application: Application,
    context: Annotated[int, typer.Option("--context", "-U", metavar="N", min=0, help="Lines around each change.")] = 3,
    full: Annotated[bool, typer.Option("--full", help="Show the whole manifest.")] = False,
    server: Server = DEFAULT_SERVER,
    ca_cert: CaCert = None,
    output: Output = Format.TEXT,
) -> None:
    """Show what a sync would change, restart and delete."""
    client = Client.signed_in(server, ca_cert)
    with client.about(application):
        reply = client.get(application_path(application, "diff"), "planned")
    if screen := _text_screen(output, reply):
        standing = client.application(application)["status"]
        show_diff(screen, application, reply, standing, standing.get("releases") or [], None if full else context)


def history(
    application: Application, server: Server = DEFAULT_SERVER, ca_cert: CaCert = None, output: Output = Format.TEXT
) -> None:
    """Show each release's revisions, newest first."""
    client = Client.signed_in(server, ca_cert)
    with client.about(application):
        reply = client.get(application_path(application, "history"), "releases")
    if screen := _text_screen(output, reply):
        show_history(screen, application, reply["releases"])
