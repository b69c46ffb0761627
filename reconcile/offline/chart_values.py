"""Finds the values files that a chart was deployed with."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from pydantic import ValidationError

from reconcile import yamlfile
from reconcile.desired import Release
from reconcile.errors import ReconcileError
from reconcile.observed import LiveStack
from reconcile.offline.checkout import Checkout
from reconcile.offline.discovery import loose_yaml
from reconcile.offline.drafts import Trial
from reconcile.offline.recovery import differences
from reconcile.plan.contents import holds

_ABSENT = object()
_USED_KEY = re.compile(rb'\.Values(?:\.| ")([\w-]+)')


class ValuesFiles:
    """The YAML files of a checkout that are nothing else."""

    def __init__(self, checkout: Checkout, trials: Sequence[Trial]) -> None:
        self._checkout, self._trials = checkout, trials

    def suited_to(self, chart: Trial) -> list[str]:
        """Those of which the chart knows at least half the top-level keys, and that are in no other chart's folder."""
        known = {key.decode() for data in chart.files.found.values() for key in _USED_KEY.findall(data)}
        known |= {key for release in chart.releases for key in release.values}
        folders = {f"{each.candidate.paths[0]}/" for each in self._trials if each.candidate.kind == "chart"}
        others = tuple(folder for folder in folders if not f"{chart.candidate.paths[0]}/".startswith(folder))
        fitting = (path for path, keys in self._keys.items() if len(keys & known) * 2 >= len(keys))
        return [path for path in fitting if not path.startswith(others)]

    @cached_property
    def _keys(self) -> dict[str, set[str]]:
        taken = {path for each in self._trials for path in each.candidate.paths}
        found = {}
        for path in loose_yaml(self._checkout.listing()):
            if path not in taken:
                with suppress(ReconcileError):
                    top = yamlfile.load(self._checkout.read(path).data, path, first_only=True).value
                    if isinstance(top, dict) and (keys := top.keys() - {"sops"}):
                        found[path] = keys
        return found


def with_each(chart: Trial, files: Sequence[str], release: str = "") -> Iterator[Trial]:
    """The chart with one more values file, above or beneath those that it has."""
    had = chart.candidate.values
    for path in (path for path in files if path not in had):
        for values in dict.fromkeys([(*had, path), (path, *had)]):
            with suppress(ValidationError):
                yield Trial(replace(chart.candidate, values=values), chart.checkout, release)


def fit(chart: Trial, files: Sequence[str], live: LiveStack) -> Trial:
    """Adds files while one brings the chart closer to the running stack, then drops those that made no difference."""
    likeliest_first = sorted(files, key=lambda path: live.name not in path)
    while distance(chart, live):
        best = min([chart, *with_each(chart, likeliest_first, live.name)], key=lambda each: distance(each, live))
        if best is chart:
            break
        chart = best
    for path in chart.candidate.values:
        rest = tuple(each for each in chart.candidate.values if each != path)
        without = Trial(replace(chart.candidate, values=rest), chart.checkout, live.name)
        chart = min(without, chart, key=lambda each: distance(each, live))
    return chart


def distance(chart: Trial, live: LiveStack) -> float:
    """How many services, fields, configs and recorded values differ."""
    if not (release := _release(chart, live)):
        return float("inf")
    stack = release.stack
    fields = sum(1 for _ in differences(stack, live))
    services = len({each.name for each in stack.services} ^ live.services.keys())
    configs = sum(
        not holds(running, each)
        for each in stack.contents
        if each.kind == "config" and not each.external and (running := live.objects.get(("config", each.name)))
    )
    # A wrong service has no fields that differ, yet must count for more than any number of them.
    return services * 1e6 + fields + configs + len(other_values(chart, live))


def other_values(chart: Trial, live: LiveStack) -> list[str]:
    """The keys for which the stack's release record, if it has one, holds another value."""
    release = _release(chart, live)
    with suppress(ReconcileError):
        if release and live.record and isinstance(recorded := live.record.payload.get("values"), dict):
            return list(_differing(release.values, recorded, ""))
    return []


def _release(trial: Trial, live: LiveStack) -> Release | None:
    return next((each for each in trial.releases if each.name == live.name), None)


def _differing(ours: Any, theirs: Any, key: str) -> Iterator[str]:
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for name in ours | theirs:
            yield from _differing(ours.get(name, _ABSENT), theirs.get(name, _ABSENT), f"{key}.{name}")
    elif ours != theirs:
        yield key.removeprefix(".")
