"""Options that a command takes as one parameter, so that each is declared once."""

import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import cached_property, wraps
from typing import Any

from cdproject.cli.client import Client
from cdproject.cli.options import DEFAULT_SERVER, CaCert, Format, Output, Server, Timeout, Wait
from cdproject.cli.screen import Screen


@dataclass
class Remote:
    """The options of every command that talks to the API."""

    server: Server = DEFAULT_SERVER
    ca_cert: CaCert = None
    output: Output = Format.TEXT

    @cached_property
    def client(self) -> Client:
        return Client.signed_in(self.server, self.ca_cert)

    def screen_for(self, reply: object) -> Screen | None:
        """The screen to show the reply on, unless JSON was asked for, which is printed here."""
        screen = Screen.of(sys.stdout)
        if self.output is Format.JSON:
            screen.json(reply)
            return None
        return screen


@dataclass
class Waiting(Remote):
    """Those of an operation that is always followed to its end."""

    timeout: Timeout = "5m"


@dataclass
class MaybeWaiting(Waiting):
    """Those of an operation with a rollout."""

    wait: Wait = False


def spread(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer needs it: a parameter that is a dataclass becomes that class's fields, after the others."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {name: p.annotation for name, p in parameters.items() if is_dataclass(p.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @wraps(command)
    def run(**given: object) -> None:
        grouped = {name: group(**{key: given.pop(key) for key in fields[name]}) for name, group in groups.items()}
        command(**given, **grouped)

    flat = [each for name, each in parameters.items() if name not in groups]
    flat += [each for members in fields.values() for each in members.values()]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in flat}
    return run
