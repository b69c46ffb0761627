"""Which of an application's services a person means."""

from cdproject.cli.client import Client
from cdproject.cli.errors import NotFoundError, nearest


def service_names(client: Client, application: str) -> dict[str, str]:
    """Each service's name on the swarm, with its name in its stack file."""
    return {
        service["name"]: service["name"].removeprefix(f"{release['name']}_")
        for release in client.application(application)["status"].get("releases") or ()
        for service in release.get("services") or ()
    }


def choose_service(application: str, names: dict[str, str], typed: str) -> str:
    if typed in names:
        return typed
    match [name for name, short in names.items() if short == typed]:
        case [name]:
            return name
        case [] if not names:
            raise NotFoundError(f"{application} has no services yet; see `swarmcli-cd app get {application}`.")
        case []:
            advice = nearest(typed, [*names, *names.values()]) or f" It has: {', '.join(names)}."
            raise NotFoundError(f"{application} has no service named {typed}.{advice}")
        case several:
            raise NotFoundError(f"{typed} could mean {' or '.join(several)}; give the full name.")
