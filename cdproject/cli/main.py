"""The swarmcli-cd command."""

import typer

from cdproject.cli.controller import controller

cli = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
cli.command()(controller)


@cli.callback()
def root() -> None:
    """Keep a Docker Swarm equal to what git says."""


def main() -> None:
    cli(prog_name="swarmcli-cd")
