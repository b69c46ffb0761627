"""The controller command. Register it with `cls=ControllerCommand`, or `--ui=false` is refused."""

import inspect
import os
from typing import Any

import typer
from typer.core import TyperCommand

from cdproject.flags import FLAGS, Flag, FlagError, read_flags, switch

SWITCHES = {f"--{flag.name}": flag for flag in FLAGS if flag.parse is switch}


class ControllerCommand(TyperCommand):
    """Lets a switch take a value, as in `--ui=false`, for which Typer has no way."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return super().parse_args(ctx, [_respelled(argument) for argument in args])


def controller(**given: str | bool | None) -> None:
    """Run the controller: the API, the scheduler and the workers in one process.

    The admin token comes from SWARMCLI_CD_ADMIN_TOKEN, or from the file named by SWARMCLI_CD_ADMIN_TOKEN_FILE.
    Every option is also a variable: --log-level is SWARMCLI_CD_LOG_LEVEL.
    """
    # Django's settings read the variables, here as under manage.py and celery.
    for flag in FLAGS:
        if (value := given[_parameter(flag).name]) is not None:
            os.environ[flag.variable] = str(value)
    try:
        flags = read_flags(os.environ)
    except FlagError as error:
        typer.echo(error, err=True)
        raise typer.Exit(2) from None
    from cdproject.embedded import run

    raise typer.Exit(run(flags))


def _respelled(argument: str) -> str:
    name, equals, value = argument.partition("=")
    if not equals or name not in SWITCHES:
        return argument
    try:
        return name if switch(value) else f"--no-{SWITCHES[name].name}"
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint=name) from None


def _parameter(flag: Flag) -> inspect.Parameter:
    is_switch = flag.parse is switch
    option = typer.Option(
        None,
        f"--{flag.name}/--no-{flag.name}" if is_switch else f"--{flag.name}",
        metavar=None if is_switch else flag.metavar,
        help=f"{flag.help} Default: {flag.default}." if flag.default else flag.help,
        show_default=False,
    )
    kind = bool | None if is_switch else str | None
    return inspect.Parameter(
        flag.name.replace("-", "_"), inspect.Parameter.KEYWORD_ONLY, default=option, annotation=kind
    )


controller.__signature__ = inspect.Signature([_parameter(flag) for flag in FLAGS])  # type: ignore[attr-defined]
