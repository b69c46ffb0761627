"""The app set's checks, with no controller or swarm."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from cdproject.cli.errors import CommandError
from cdproject.cli.screen import Screen
from cdproject.cli.views.words import counted
from reconcile.errors import ReconcileError
from reconcile.limits import FILE_BYTES


def validate(
    file: Annotated[Path, typer.Option("--file", "-f", metavar="FILE", help="The app set.")] = Path(
        "applications.yaml"
    ),
) -> None:
    """Check an app set, and exit 1 if it is invalid.

    It reads only that file: repositories and mounted secrets are checked when an application is reconciled.
    """
    from reconcile.appset.load import load_app_set  # Help and completion should not wait for this.

    try:
        with file.open("rb") as stream:
            app_set = load_app_set(stream.read(FILE_BYTES + 1), str(file))
    except OSError as error:
        raise CommandError(f"Cannot read {file}: {error.strerror}. Name the app set with --file.") from None
    except ReconcileError as error:
        # Each fault starts its line, where editors and CI look for FILE:LINE.
        Screen.of(sys.stderr).line(str(error))
        raise typer.Exit(1) from None
    Screen.of(sys.stdout).line(f"OK: {file} ({counted(len(app_set.applications), 'application')})")
