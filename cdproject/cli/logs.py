"""A service's logs."""

import json
import sys
from typing import Annotated

import typer

from cdproject.cli.client import application_path
from cdproject.cli.errors import CommandError
from cdproject.cli.groups import Remote, spread
from cdproject.cli.options import Application, Format, Service
from cdproject.cli.screen import Screen, Style, Styled


@spread
def logs(
    remote: Remote,
    application: Application,
    service: Service,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing new lines.")] = False,
    tail: Annotated[
        int | None, typer.Option("--tail", "-n", metavar="N", min=0, help="Start N lines back; 100 without --since.")
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="WHEN", help="Start at an RFC 3339 time, or a duration ago.")
    ] = None,
    timestamps: Annotated[bool, typer.Option("--timestamps", "-t", help="Show each line's time.")] = False,
) -> None:
    """Print the logs of a service's tasks."""
    client = remote.client
    path = application_path(application, "services", service, "logs")
    query = {"follow": follow, "tail": tail, "since": since}
    screen = Screen.of(sys.stdout)
    with client.about(application):
        for entry in client.events(path, {key: value for key, value in query.items() if value is not None}):
            if "error" in entry:
                raise CommandError(f"Cannot read the logs of {service}: {entry['error']}")
            if remote.output is Format.JSON:
                screen.verbatim(json.dumps(entry))
            else:
                prefix = f"{entry['timestamp']} " * timestamps + f"{entry['taskID'][:12]} | "
                screen.verbatim(Styled(prefix, Style.DIM), entry["message"].rstrip("\r\n"))
            screen.stream.flush()
    if follow:
        raise CommandError("The controller ended the stream; it may be restarting.")
