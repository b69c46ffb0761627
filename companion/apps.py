"""The feature seam: which of the companion's parts are on."""

from django.apps import AppConfig, apps

from seams import feature

FEATURES = {
    "multi-swarm": "companion.swarms",
    "sso": "companion.sso",
    "projects": "companion.access",
    "audit": "companion.audit",
    "notifications": "companion.notifications",
}


class InstalledParts:
    def report(self) -> feature.Report:
        return feature.Report(features=frozenset(name for name, app in FEATURES.items() if apps.is_installed(app)))


class CompanionConfig(AppConfig):
    name = "companion"

    def ready(self) -> None:
        feature.reporter.register("companion", InstalledParts())
