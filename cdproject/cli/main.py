"""The swarmcli-cd command: it runs what was asked for, and ends any failure with words and an exit status."""

import os
import sys
from io import TextIOWrapper
from typing import NoReturn

from cdproject.cli.errors import CommandError
from cdproject.cli.spelling import respell

INTERRUPTED = 130


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    arguments = respell(sys.argv[1:])
    try:
        _run(arguments)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except BrokenPipeError:
        _abandon_output()
        sys.exit(1)
    except CommandError as error:
        _fail(str(error))
    except OSError as error:
        _abandon_output()
        _fail(str(error))
    except Exception as error:
        if arguments[0] not in ("app", "status"):
            raise
        _fail(
            f"Unexpected {type(error).__name__}: {error}\n"
            "The controller may be another version than this client; `-o json` prints its reply as it is."
        )


def _run(arguments: list[str]) -> None:
    # Most of a command's time goes on loading, and Ctrl-C must be quiet then too.
    from cdproject.cli.commands import build

    try:
        build(arguments)(arguments, prog_name="swarmcli-cd")
    finally:
        sys.stdout.flush()


def _abandon_output() -> None:
    """Or Python tries once more to flush it at exit, and complains."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str) -> NoReturn:
    from cdproject.cli.screen import Screen, Style, Styled

    Screen.of(sys.stderr).line(Styled("Error: ", Style.RED), message)
    sys.exit(1)
