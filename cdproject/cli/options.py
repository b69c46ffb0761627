"""The options and arguments that several commands share, and their shell completion."""

import re
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from cdproject.cli.client import Client
from cdproject.cli.connection import parse_server
from cdproject.cli.errors import CommandError
from reconcile.durations import SECOND, parse_duration

DEFAULT_SERVER = "http://127.0.0.1:8080"
COMPLETION_TIMEOUT = 2.0
_PLAIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]*")


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


def seconds(duration: str) -> float:
    if (nanoseconds := parse_duration(duration)) <= 0:
        raise ValueError("must be longer than 0s")
    return nanoseconds / SECOND


def checked(parse: Callable[[str], object]) -> Callable[[str | None], str | None]:
    """A callback that reports as misuse whatever `parse` refuses."""

    def check(value: str | None) -> str | None:
        try:
            if value is not None:
                parse(value)
        except ValueError as error:
            raise typer.BadParameter(str(error)) from None
        return value

    return check


def _name(text: str) -> None:
    if not text.strip():
        raise ValueError("is empty")
    # Even when it is escaped, a slash would lead to another of the API's routes.
    if "/" in text or not text.isprintable():
        raise ValueError("must be a name, with no slash or control character")


def _completion(list_names: Callable[[Client, dict[str, Any]], list[str]]) -> Callable[[typer.Context], list[str]]:
    def complete(ctx: typer.Context) -> list[str]:
        try:
            client = Client.signed_in(ctx.params.get("server") or DEFAULT_SERVER, ctx.params.get("ca_cert"))
            client.timeout = COMPLETION_TIMEOUT
            # Shells evaluate these, so only plain names pass.
            return [name for name in list_names(client, ctx.params) if _PLAIN_NAME.fullmatch(name)]
        except CommandError:
            return []

    return complete


def _service_names(client: Client, params: dict[str, Any]) -> list[str]:
    releases = client.application(params["application"])["status"].get("releases", ())
    return [service["name"] for release in releases for service in release.get("services", ())]


Server = Annotated[
    str,
    typer.Option(
        envvar="SWARMCLI_CD_SERVER", metavar="URL", callback=checked(parse_server), help="The controller's address."
    ),
]
CaCert = Annotated[
    Path | None,
    typer.Option(envvar="SWARMCLI_CD_CA_CERT", metavar="FILE", help="A PEM certificate to trust for an https server."),
]
Output = Annotated[Format, typer.Option("--output", "-o", help="json is the controller's own reply.")]
Timeout = Annotated[
    str, typer.Option(metavar="DURATION", callback=checked(seconds), help="How long to wait, such as 90s or 1h30m.")
]
Wait = Annotated[
    bool, typer.Option(show_default=False, help="Follow it until the rollout converges; exit 1 if it does not.")
]
Application = Annotated[
    str,
    typer.Argument(
        metavar="APP",
        callback=checked(_name),
        autocompletion=_completion(lambda client, _: client.names()),
        help="The application's name.",
    ),
]
Service = Annotated[
    str,
    typer.Argument(
        metavar="SERVICE",
        callback=checked(_name),
        autocompletion=_completion(_service_names),
        help="The service's name on the swarm (shop_web) or in its stack file (web).",
    ),
]
