"""Recovers the values that a stack was deployed with, from where their stand-ins differ from what is running."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import re2  # type: ignore[import-untyped]

from reconcile.desired import IMAGE_LABEL, Stack
from reconcile.durations import format_duration, parse_duration
from reconcile.errors import ReconcileError
from reconcile.observed import LiveStack, container
from reconcile.offline.disclosure import is_plain, is_trivial, sounds_secret
from reconcile.offline.drafts import Trial
from reconcile.offline.standins import FORMS
from reconcile.plan import fields

_REFERENCE = re.compile(rb"\$\$|\$\{?([A-Za-z_]\w*)")
_ASSIGNED = re.compile(rb"^(\w+)=", re.MULTILINE)
_PUBLIC = re.compile(
    rf"labels\[{re.escape(IMAGE_LABEL)}\]|(?:ports|secrets|configs|resources|updateConfig|rollbackConfig|restartPolicy"
    r"|replicas|networks|constraints|placement|hostname|user|groups|stopGracePeriod|dns|hosts)\b(?!.*\.options\.)"
    r"|healthcheck\.(?!test)|mounts\[(?!.*DriverConfig)|mounts\[[^]]*\]\S*\.Options\.device /(?!/)"
)
"""The fields that name or count things. A password has no use in them."""
_WITH_OPTIONS = re.compile(r'((?:mounts\[|networks ).*?) (\{".*)', re.DOTALL)


@dataclass
class Values:
    public: dict[str, str] = field(default_factory=dict)
    secret: dict[str, str] = field(default_factory=dict, repr=False)
    differences: float = 0
    """How many fields still differ from the running ones."""


@dataclass(frozen=True)
class _Line:
    """One field as the file gives it, and the running ones that it could have become."""

    name: str
    wanted: str = field(repr=False)
    running: list[str] = field(repr=False)


def recover(trial: Trial, live: LiveStack) -> Values:
    """A variable that has a default, or a value in .env, gets an entry only if that brings the stack closer."""
    stand_ins, unset = trial.renderer.stand_ins, trial.renderer.unset
    probes = {name: stand_ins.value(name) for name in unset}

    def rendered(values: Mapping[str, str]) -> Stack | None:
        with suppress(ReconcileError):
            return trial.render({**probes, **values})[0].stack
        return None

    def distance(values: Mapping[str, str]) -> float:
        return len(list(differences(stack, live))) if (stack := rendered(values)) else float("inf")

    found = _read(trial.releases[0].stack, live, probes)
    values = {name: value for name, (value, _) in found.items()}
    if best := distance(values):
        optional = {}
        for name in sorted(_variables(trial) - {*unset}):
            tries = (form.format(stand_ins.value(name)) for form in FORMS if form != "true")
            if probe := next((each for each in tries if rendered({name: each})), None):
                optional[name] = probe
        if optional and (stack := rendered(optional)):
            again = _read(stack, live, probes | optional)
            more = {name: value for name, (value, _) in again.items()}
            if (closer := distance(more)) < best:
                for name in sorted(optional.keys() & more):
                    if (without := distance(rest := {key: more[key] for key in more if key != name})) <= closer:
                        more, closer = rest, without
                found, values, best = again, more, closer
    passwords = set(_passwords(live))
    result = Values(differences=best)
    for name, value in values.items():
        hidden = not found[name][1] or (value in passwords and not is_trivial(value))
        (result.secret if hidden else result.public)[name] = value
    return result


def _variables(trial: Trial) -> set[str]:
    """Those that the files may refer to, and the environment entries that take their value from one."""
    names = {name.decode() for data in trial.files.found.values() for name in _REFERENCE.findall(data) if name}
    entries = (
        entry for service in trial.releases[0].stack.services for entry in container(service.spec).get("Env", ())
    )
    names |= {found[1] for entry in entries if (found := re.fullmatch(r"(\w+)=?", entry))}
    # An entry of ours would win over the encrypted file, and hide every later change to it.
    return names - {name.decode() for data in trial.encrypted.values() for name in _ASSIGNED.findall(data)}


def _passwords(live: LiveStack) -> Iterator[str]:
    for service in live.services.values():
        entries = (entry.partition("=") for entry in container(service.spec).get("Env") or ())
        yield from (value for name, _, value in entries if sounds_secret(name))


def differences(stack: Stack, live: LiveStack) -> Iterator[tuple[str, fields.Difference]]:
    """As `docker stack deploy` would have named things. The image is compared by its label, which has no digest."""
    plain_names = [(each.name, each.plain_name) for each in stack.contents if each.name != each.plain_name]
    for service in stack.services:
        if running := live.services.get(service.name):
            text = json.dumps(service.spec)
            for name, plain in plain_names:
                text = text.replace(json.dumps(name), json.dumps(plain))
            found = fields.differences(json.loads(text), running.spec)
            yield from ((service.name, each) for each in found if each.name != "image")


def _lines(stack: Stack, live: LiveStack) -> Iterator[_Line]:
    groups: dict[tuple[str, fields.Field], list[fields.Difference]] = {}
    for service, difference in differences(stack, live):
        groups.setdefault((service, difference.field), []).append(difference)
    for group in groups.values():
        running = {each.name: _texts(each.name, each.live) for each in group}
        for each in group:
            wanted = _texts(each.name, each.desired)
            if each.field.name in ("args", "command", "healthcheck.test") and len(wanted) == len(running[each.name]):
                yield from (_Line(each.name, a, [b]) for a, b in zip(wanted, running[each.name], strict=True) if a != b)
            else:
                others = running[each.name] or [text for texts in running.values() for text in texts]
                yield from (_Line(each.name, text, [each for each in others if each not in wanted]) for text in wanted)


def _texts(name: str, value: object) -> list[str]:
    """Each single value in a field, after the keys that lead to it."""
    if isinstance(value, dict):
        return [text for key, item in value.items() for text in _texts(f"{name}.{key}", item)]
    if isinstance(value, list):
        return [text for item in value for text in _texts(name, item)]
    if isinstance(value, int) and name.endswith("nanoCPUs"):
        value = f"{value / 1e9:g}"
    if isinstance(value, str) and (found := _WITH_OPTIONS.fullmatch(f"{name} {value}")):
        with suppress(ValueError):
            return [found[1], *_texts(name, json.loads(found[2]))]
    return [] if value is None else [f"{name} {value}"]


def _read(stack: Stack, live: LiveStack, probes: Mapping[str, str]) -> dict[str, tuple[str, bool]]:
    """Each value, and whether it may be printed. The lines that leave least doubt are read first."""
    names = {probe: name for name, probe in probes.items()}
    names |= {format_duration(parse_duration(probe)): name for probe, name in names.items() if probe.endswith("m")}
    splitter = re.compile(f"({'|'.join(map(re.escape, sorted(names, key=len, reverse=True))) or '(?!)'})")
    lines = [(splitter.split(line.wanted), line) for line in _lines(stack, live)]
    lines.sort(key=lambda each: (len(each[0]), not _PUBLIC.match(each[1].wanted), _has_secret_key(each[1])))
    found: dict[str, tuple[str, bool]] = {}
    for parts, line in lines:
        pieces = [(names[part] if index % 2 else "", part) for index, part in enumerate(parts)]
        if values := _match(pieces, line.running, {name: value for name, (value, _) in found.items()}):
            # Where one value ends and the next begins is a guess, so a line's values are printed all or none.
            plain = all(found[name][1] if name in found else is_plain(name, values[name]) for name, _ in pieces if name)
            plain = plain and not (_has_secret_key(line) and any(values.values()))
            found |= {name: (value, plain or bool(_PUBLIC.match(line.wanted))) for name, value in values.items()}
        elif _PUBLIC.match(line.wanted) and values is not None:
            found |= {name: (found[name][0], True) for name, _ in pieces if name}
    return found


def _has_secret_key(line: _Line) -> bool:
    return sounds_secret(line.name.partition("[")[2].removesuffix("]"))


def _match(pieces: list[tuple[str, str]], running: list[str], known: Mapping[str, str]) -> dict[str, str] | None:
    """The values of the variables that are not yet known, if exactly one running line fits."""
    unknown = [name for name, _ in pieces if name and name not in known]
    # RE2 takes linear time however many variables a line has.
    parts = ("(.*?)" if name in unknown else re2.escape(known[name] if name else text) for name, text in pieces)
    pattern = re2.compile("(?s)" + "".join(parts))
    fits = [list(zip(unknown, found.groups(), strict=True)) for text in running if (found := pattern.fullmatch(text))]
    consistent = [dict(pairs) for pairs in fits if len(set(pairs)) == len(set(unknown))]
    return consistent[0] if len(consistent) == 1 else None
