"""The app set's checks, with no controller, swarm or git."""

import sys

from cdproject.cli.offline import APP_SET, AppSetFile, explained
from cdproject.cli.screen import Screen
from cdproject.cli.views.words import counted


def validate(file: AppSetFile = APP_SET) -> None:
    """Check an app set, and exit 1 if it is invalid.

    It reads only that file. `render` also checks the files that it names.
    """
    from reconcile.offline.selection import read_applications  # Help and completion should not wait for this.

    with explained():
        applications = read_applications(file)
    Screen.of(sys.stdout).line(f"OK: {file} ({counted(len(applications), 'application')})")
