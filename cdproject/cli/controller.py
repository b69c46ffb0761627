"""The commands that run the controller, or one role of it. Register them with `cls=ControllerCommand`."""

import inspect
import os
from collections.abc import Callable, Collection
from typing import Any

import typer
from typer.core import TyperCommand

from cdproject.flags import FLAGS, Flag, FlagError, read_flags, switch

SWITCHES = {f"--{flag.name}": flag for flag in FLAGS if flag.parse is switch}
LOG = {"log-level", "log-format"}
HTTP = {"listen", "tls-cert", "tls-key", "ui"}
APP_SET = {"config", "appset-repo", "appset-revision", "appset-dir", "appset-path"}
EMBEDDED = {flag.name for flag in FLAGS} - {"health-listen", "flower-listen"}


class ControllerCommand(TyperCommand):
    """Lets a switch take a value, as in `--ui=false`, for which Typer has no way."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return super().parse_args(ctx, [_respelled(argument) for argument in args])


def _command(role: str, flag_names: Collection[str], description: str) -> Callable[..., None]:
    offered = [flag for flag in FLAGS if flag.name in flag_names]

    def command(**given: str | bool | None) -> None:
        # Django's settings read the variables, here as under manage.py and celery.
        for flag in offered:
            if (value := given[_parameter(flag).name]) is not None:
                os.environ[flag.variable] = str(value)
        try:
            flags = read_flags(os.environ)
        except FlagError as error:
            typer.echo(error, err=True)
            raise typer.Exit(2) from None
        from cdproject.process import run

        raise typer.Exit(run(role, flags))

    command.__doc__ = f"{description}\n\nEvery option is also a variable: --log-level is SWARMCLI_CD_LOG_LEVEL."
    command.__signature__ = inspect.Signature([_parameter(flag) for flag in offered])  # type: ignore[attr-defined]
    return command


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


controller = _command(
    "controller",
    EMBEDDED,
    "Run the controller: the API, the scheduler and the workers in one process.\n\n"
    "The admin token comes from SWARMCLI_CD_ADMIN_TOKEN, or from the file named by SWARMCLI_CD_ADMIN_TOKEN_FILE.",
)
web = _command(
    "web",
    {"data", *APP_SET, *HTTP, *LOG},
    "Scaled out: serve the API and the dashboard.\n\nIt needs no Docker socket and no git credential.",
)
worker = _command(
    "worker",
    EMBEDDED - HTTP - {"retention"} | {"health-listen"},
    "Scaled out: fetch, plan and apply.\n\nRun any number, all with the same options.",
)
beat = _command(
    "beat", {"data", "retention", "health-listen", *LOG}, "Scaled out: send workers the tasks that are due."
)
flower = _command(
    "flower",
    {"data", "flower-listen", "health-listen", *LOG},
    "Scaled out: show workers and tasks in a browser.\n\n"
    "USER:PASSWORD comes from SWARMCLI_CD_FLOWER_LOGIN, or from the file named by SWARMCLI_CD_FLOWER_LOGIN_FILE.",
)
