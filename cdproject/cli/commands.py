"""The table of commands, from which only what a command line needs is loaded."""

from importlib import import_module
from typing import Any

import typer

COMMANDS = {
    "controller": "controller:controller",
    "web": "controller:web",
    "worker": "controller:worker",
    "beat": "controller:beat",
    "flower": "controller:flower",
    "status": "reads:status",
    "validate": "validate:validate",
    "render": "offline:render",
    "diff": "offline:diff",
    "init": "offline:init",
    "schema": "offline:schema",
    "healthcheck": "healthcheck:healthcheck",
    "version": "version:version",
    "app list": "reads:list_applications",
    "app get": "reads:get",
    "app diff": "reads:diff",
    "app history": "reads:history",
    "app logs": "logs:logs",
    "app sync": "operations:sync",
    "app refresh": "operations:refresh",
    "app suspend": "operations:suspend",
    "app resume": "operations:resume",
    "app rollback": "operations:rollback",
    "app restart": "operations:restart",
}
"""Each command's module in this package, and its function there."""
COMMAND_CLASSES = dict.fromkeys(("controller", "web", "worker"), "controller:ControllerCommand")


def _load(target: str) -> Any:
    module, _, name = target.partition(":")
    return getattr(import_module(f"cdproject.cli.{module}"), name)


def _root() -> None:
    """Keep a Docker Swarm equal to what git says.

    The client commands talk to a running controller, with the token in SWARMCLI_CD_ADMIN_TOKEN or in the file that
    SWARMCLI_CD_ADMIN_TOKEN_FILE names.
    """


def build(arguments: list[str]) -> typer.Typer:
    """Only the command that the arguments name, to start quickly; all of them for help, a typo or completion."""
    cli = typer.Typer(
        callback=_root,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    )
    app = typer.Typer(help="Inspect, sync and roll back applications.")
    cli.add_typer(app, name="app")
    named = [command for command in COMMANDS if arguments[: len(command.split())] == command.split()]
    for command in named or COMMANDS:
        group, _, name = command.rpartition(" ")
        cls = _load(COMMAND_CLASSES[command]) if command in COMMAND_CLASSES else None
        (app if group else cli).command(name, cls=cls)(_load(COMMANDS[command]))
    return cli
