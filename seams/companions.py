"""Finding the installed companions, each of which says what to add to the Django project."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import entry_points

from seams.registry import SeamError

ENTRY_POINTS = "swarmcli_cd.companions"


@dataclass(frozen=True)
class Additions:
    """What an entry point returns, given the environment. It runs before Django is set up."""

    apps: tuple[str, ...] = ()
    middleware: tuple[str, ...] = ()
    settings: Mapping[str, object] = field(default_factory=dict)


def discover(environment: Mapping[str, str]) -> Additions:
    """The additions of every installed companion. Raises SeamError, as does a half-configured companion."""
    apps: list[str] = []
    middleware: list[str] = []
    settings: dict[str, object] = {}
    setters: dict[str, str] = {}
    for entry in sorted(entry_points(group=ENTRY_POINTS), key=lambda entry: entry.name):
        try:
            additions: Additions = entry.load()(environment)
        except Exception as error:
            raise SeamError(f"companion {entry.name}: {error}") from error
        apps += additions.apps
        middleware += additions.middleware
        for name, value in additions.settings.items():
            if settings.setdefault(name, value) != value:
                raise SeamError(f"companions {setters[name]} and {entry.name} disagree on the setting {name}")
            setters[name] = entry.name
    return Additions(tuple(dict.fromkeys(apps)), tuple(dict.fromkeys(middleware)), settings)
