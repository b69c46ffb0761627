"""The entry point: which parts the environment turns on, and what each adds to the Django project."""

from collections.abc import Mapping

from companion.access import configuration as access
from companion.audit import configuration as audit
from companion.notifications import configuration as notifications
from companion.sops import configuration as sops
from companion.sso import configuration as sso
from companion.swarms import configuration as swarms
from reconcile.errors import ReconcileError
from seams.companions import Additions


def additions(environment: Mapping[str, str]) -> Additions:
    """Raises ReconcileError, with what is wrong with every part."""
    given = {name: value for name, value in environment.items() if value.strip()}
    parts, faults = [], []
    for part in (sops, swarms, notifications, access, audit, sso):
        try:
            parts.append(part.additions(given))
        except ReconcileError as error:
            faults.append(str(error))
    if faults:
        raise ReconcileError("\n".join(dict.fromkeys(faults)))
    apps = [app for part in parts for app in part.apps]
    return Additions(
        apps=("companion", *apps) if apps else (),
        middleware=tuple(each for part in parts for each in part.middleware),
        settings={name: value for part in parts for name, value in part.settings.items()},
    )
