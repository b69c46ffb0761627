"""Renders an application with stand-ins for its secret material."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

from reconcile.appset.types import Source
from reconcile.desired import KeyedDigest, Release
from reconcile.errors import InputError
from reconcile.files import File, Files
from reconcile.observed import container
from reconcile.offline.standins import FORMS, PATH, StandIns, dotenv
from reconcile.render import Inputs, render
from reconcile.sources.chart_repositories import ChartRepositories
from reconcile.stacks.report import UnsetVariablesError

_MOST_TRIES = 1000
_Place = tuple[str, int | None, str]


@dataclass(frozen=True)
class Renderer:
    """Of one application. Use the same one for the renders that are to be compared."""

    charts: ChartRepositories
    stand_ins: StandIns = field(default_factory=StandIns)
    unset: list[str] = field(default_factory=list)
    """The variables that had no value in the latest search."""

    def as_declared(self, source: Source, files: Files) -> tuple[Release, ...]:
        """With `envSecrets`, every variable that has no value is taken to be in them."""
        mounted = source.compose.env_secrets if source.compose else ()

        def attempt(unset: list[str]) -> tuple[Release, ...]:
            # Another secret's name is the one sign that git gives of other values.
            values = {name: self.stand_ins.value(f"{name} in {mounted}") for name in unset if mounted}
            return self.once(changed(source, unset_variables="error") if mounted else source, files, values)

        return self._search(attempt)

    def with_unset(self, source: Source, files: Files) -> tuple[Release, ...]:
        """Of a source with no `env`: every variable that has no value gets a stand-in in plain sight."""
        return self._search(
            lambda unset: self.once(changed(source, env={name: self.stand_ins.value(name) for name in unset}), files)
        )

    def once(
        self, source: Source, files: Files, secrets: Mapping[str, str] = {}, digest: KeyedDigest | None = None
    ) -> tuple[Release, ...]:
        def mounted(name: str) -> File:
            return File(name, dotenv(secrets), sensitive=True)

        return render(source, Inputs("", files, mounted, self.stand_ins, self.charts, digest or self.stand_ins.digest))

    def _search(self, attempt: Callable[[list[str]], tuple[Release, ...]]) -> tuple[Release, ...]:
        """Fills in the unset variables, then changes the form of each stand-in that its place refuses."""
        unset = self.unset
        unset.clear()
        while True:
            self.stand_ins.asked.clear()
            self.stand_ins.switches.clear()
            try:
                releases = attempt(unset)
                return attempt(unset) if self._make_paths(releases) else releases
            except InputError as error:
                if isinstance(error, UnsetVariablesError) and (more := sorted(error.names - {*unset})):
                    unset += more
                elif not self._reshape(partial(attempt, unset), error):
                    raise

    def _make_paths(self, releases: tuple[Release, ...]) -> bool:
        """A volume takes any text as its device, but one that is no path could be anywhere, so needs all of /."""
        specs = (container(service.spec) for release in releases for service in release.stack.services)
        volumes = (mount.get("VolumeOptions", {}) for spec in specs for mount in spec.get("Mounts", ()))
        options = [volume.get("DriverConfig", {}).get("Options", {}) for volume in volumes]
        starts = {each[key].partition("/")[0] for each in options for key in ("device", "mountpoint") if key in each}
        found = [unknown for unknown in list(self.stand_ins.asked) if self.stand_ins.value(unknown) in starts]
        self.stand_ins.forms |= dict.fromkeys(found, PATH)
        return bool(found)

    def _reshape(self, attempt: Callable[[], object], error: InputError) -> bool:
        """Whether other forms leave fewer faults."""
        forms, unknowns = self.stand_ins.forms, list(self.stand_ins.asked)
        faults = before = _places(error)

        def with_forms(changes: dict[str, str]) -> set[_Place]:
            self.stand_ins.forms = forms | changes
            try:
                attempt()
            except InputError as again:
                return _places(again)
            finally:
                self.stand_ins.forms = forms
            return set()

        # A fault that stays when every stand-in takes a form is not cured by one of them taking it.
        cures = {form: faults - with_forms(dict.fromkeys(unknowns, form)) for form in FORMS[1:] if unknowns}
        for unknown, form in [(unknown, form) for form in cures for unknown in unknowns][:_MOST_TRIES]:
            if cures[form] & faults and len(left := with_forms({unknown: form})) < len(faults):
                forms[unknown], faults = form, left
        return faults != before


def changed(source: Source, **settings: object) -> Source:
    """The source with other `compose` settings, if it has any."""
    compose = source.compose
    return source.model_copy(update={"compose": compose.model_copy(update=settings)}) if compose else source


def _places(error: InputError) -> set[_Place]:
    return {(problem.file, problem.line, problem.key) for problem in error.problems}
