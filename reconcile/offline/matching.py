"""Which of a checkout's stack files or charts a running stack was deployed from."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from reconcile.desired import Json
from reconcile.observed import LiveStack
from reconcile.offline import chart_values
from reconcile.offline.chart_values import ValuesFiles
from reconcile.offline.checkout import Checkout
from reconcile.offline.discovery import image_name, valid_name
from reconcile.offline.drafts import Trial
from reconcile.offline.recovery import Values, recover
from reconcile.plan import images
from reconcile.render import PLAIN_STACK

_LEAST_OVERLAP = 0.5


class Matcher:
    def __init__(self, checkout: Checkout, trials: Sequence[Trial]) -> None:
        files = ValuesFiles(checkout, trials)
        self._suited = {each: files.suited_to(each) for each in trials if each.candidate.kind == "chart"}
        # A chart's values can decide its images, and which services it has.
        self._forms = {
            each: [each, *chart_values.with_each(each, self._suited.get(each, ()))]
            for each in trials
            if each.candidate.kind != "releaseFile"
        }

    def best(self, live: LiveStack, name: str) -> tuple[Trial, Values] | None:
        """By services, then by how little differs, and only then by name."""
        if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", live.name, re.ASCII):
            return None
        usual_name = valid_name(live.name)
        overlaps = {each: max(_overlap(form, live) for form in forms) for each, forms in self._forms.items()}
        most = max([_LEAST_OVERLAP, *overlaps.values()])
        closest = (each for each, overlap in overlaps.items() if overlap == most)
        ranked = []
        for surveyed in sorted(closest, key=lambda each: (each.candidate.name != usual_name, each.candidate.left_out)):
            candidate = surveyed.candidate
            trial, values = self._fitted(surveyed, live, name)
            other_name, variables = candidate.name != usual_name, len(values.public) + len(values.secret)
            if trial.releases and not values.differences and not (other_name and variables):
                return trial, values
            broken = not trial.releases and other_name
            ranked.append(
                ((broken, values.differences, other_name, bool(candidate.left_out), variables), trial, values)
            )
        return min(ranked, key=lambda each: each[0])[1:] if ranked else None

    def _fitted(self, surveyed: Trial, live: LiveStack, name: str) -> tuple[Trial, Values]:
        trial = Trial(replace(surveyed.candidate, name=name), surveyed.checkout, live.name)
        if surveyed in self._suited:
            trial = chart_values.fit(trial, self._suited[surveyed], live)
            return trial, Values(differences=chart_values.distance(trial, live))
        return trial, recover(trial, live) if trial.releases else Values()


def release_files(trials: Sequence[Trial], running: Mapping[str, LiveStack]) -> Iterator[tuple[Trial, set[str]]]:
    """Each with the running stacks that it declares. Of several for one stack, the one that differs least wins."""

    def declared(trial: Trial, among: Iterable[str]) -> set[str]:
        # One that does not render may be another tool's, unless a record says that the stack came from a chart.
        return {name for name in trial.candidate.releases & {*among} if trial.releases or recorded_chart(running[name])}

    def rank(trial: Trial) -> tuple[float, ...]:
        names = declared(trial, running)
        differences = sum(chart_values.distance(trial, running[name]) for name in names)
        return -len(names), differences, bool(trial.candidate.left_out)

    left = set(running)
    for trial in sorted(trials, key=rank):
        if names := declared(trial, left):
            left -= names
            yield trial, names


def services_of(live: LiveStack) -> dict[str, Json]:
    """Their specs, by the keys that they had in the stack file."""
    return {name.removeprefix(f"{live.name}_"): service.spec for name, service in sorted(live.services.items())}


def recorded_chart(live: LiveStack) -> str:
    """The name of the chart that the stack was installed from, if a record says."""
    name = live.record.labels.get("com.swarmcli.chart", "") if live.record else ""
    return "" if name == PLAIN_STACK.name else name


def _overlap(trial: Trial, live: LiveStack) -> float:
    """Half the world's stacks have a `web`, so the file must also share an image or its name with the stack."""
    if trial.candidate.kind == "chart" and trial.releases and (chart := recorded_chart(live)):
        return float(trial.releases[0].chart.name == chart)
    rendered = {each.key: images.image(each.spec) for release in trial.releases for each in release.stack.services}
    written, running = trial.candidate.images, services_of(live)
    keys = (rendered or written).keys()

    def same_image(key: str) -> bool:
        names = {image_name(each.get(key, "")) for each in (written, rendered)}
        return image_name(images.image(running[key])) in names or any("$" in each for each in names)

    shared = keys & running.keys()
    related = trial.candidate.name == valid_name(live.name) or any(map(same_image, shared))
    return len(shared) / len(keys | running.keys()) if related else 0
