"""The file that lists where notifications go."""

import re
from collections.abc import Mapping

from pydantic import SecretStr, field_validator

from companion.configured import as_settings
from companion.inputs import Section, read_file, refuse_repeats
from reconcile.appset.values import DockerName, Name
from seams.companions import Additions
from seams.notify import Event, EventType

VARIABLE = "SWARMCLI_CD_NOTIFICATIONS_FILE"


class Destination(Section):
    name: DockerName
    url: SecretStr
    events: tuple[EventType, ...] = ()
    projects: tuple[Name, ...] = ()

    @field_validator("url")
    @classmethod
    def _known_to_apprise(cls, url: SecretStr) -> SecretStr:
        from companion.notifications.sending import service_at

        if not service_at(url.get_secret_value()):
            raise ValueError("must be an Apprise URL, such as slack://..., mailtos://... or jsons://HOST/PATH")
        return url

    @field_validator("events", "projects")
    @classmethod
    def _not_empty(cls, listed: tuple[str, ...]) -> tuple[str, ...]:
        if not listed:
            raise ValueError("must not be empty; remove the key to have them all")
        return listed

    def wants(self, event: Event) -> bool:
        return (not self.events or event.type in self.events) and (not self.projects or event.project in self.projects)


class Notifications(Section):
    destinations: tuple[Destination, ...]
    dashboard: str = ""

    @field_validator("destinations")
    @classmethod
    def _distinct(cls, destinations: tuple[Destination, ...]) -> tuple[Destination, ...]:
        refuse_repeats("name", (each.name for each in destinations))
        return destinations

    @field_validator("dashboard")
    @classmethod
    def _address(cls, address: str) -> str:
        if not re.fullmatch(r"https?://[^/@?#\s]+/?", address):
            raise ValueError("must be the address at which people open the dashboard, such as https://cd.example.com")
        return address.rstrip("/")


def additions(environment: Mapping[str, str]) -> Additions:
    if VARIABLE not in environment:
        return Additions()
    notifications = read_file(VARIABLE, environment, Notifications)
    return Additions(apps=("companion.notifications",), settings=as_settings(notifications))
