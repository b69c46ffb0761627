"""The one table of ServiceSpec fields. It decides what is drift, whether a service is written, and what restarts."""

from collections.abc import Callable, Collection, Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import orjson

from reconcile.desired import Json
from reconcile.durations import format_duration
from reconcile.observed import mode

CONTAINER = "TaskTemplate.ContainerSpec"
PLACEMENT = "TaskTemplate.Placement"
LIMITS = "TaskTemplate.Resources.Limits"
RESERVATIONS = "TaskTemplate.Resources.Reservations"


def _stated(value: Any) -> Any:
    """Without its zero values, which the Engine adds and drops freely."""
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := _stated(item))}
    return value


def _text(value: Any) -> str:
    return value if isinstance(value, str) else orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()


def _unordered(values: list[Any] | None) -> list[str]:
    return sorted({_text(_stated(value)) for value in values or ()})


def _or(default: Any) -> Callable[[Any], Any]:
    return lambda value: _stated(value) or default


def _exact(value: Any) -> Any:
    """For a field whose zero means something other than its absence."""
    return value


def _duration(value: int | None) -> str:
    return format_duration(value or 0)


def _optional_duration(value: int | None) -> str | None:
    return None if value is None else format_duration(value)


@dataclass(frozen=True)
class Field:
    """A single value."""

    name: str
    path: str
    normal: Callable[[Any], Any] = _or(None)  # noqa: RUF009
    block: bool = False
    """An optional section. If only one side has it, that is one difference, not one for each field in it."""

    def read(self, spec: Json) -> Any:
        value: Any = spec
        for step in self.path.split("."):
            if (value := value.get(step)) is None:
                break
        return value

    def write(self, spec: Json, value: Any) -> None:
        *parents, last = self.path.split(".")
        if value is None and self.read(spec) is None:
            return
        for step in parents:
            spec[step] = spec.get(step) or {}
            spec = spec[step]
        spec[last] = deepcopy(value)

    def entries(self, raw: Any) -> dict[str, Any]:
        return {self.name: self.normal(raw)}

    def blend(self, wanted: Any, live: Any, names: Collection[str]) -> Any:
        """The wanted value, with the named entries as they are live."""
        return live


@dataclass(frozen=True)
class MapField(Field):
    """A mapping, compared key by key as `name[KEY]`."""

    def entries(self, raw: Any) -> dict[str, Any]:
        return {f"{self.name}[{key}]": value for key, value in (raw or {}).items()}

    def blend(self, wanted: Any, live: Any, names: Collection[str]) -> Any:
        ours = {key: value for key, value in (wanted or {}).items() if f"{self.name}[{key}]" not in names}
        return ours | {key: value for key, value in (live or {}).items() if f"{self.name}[{key}]" in names}


@dataclass(frozen=True)
class ListField(Field):
    """A list whose items have an identity, compared item by item as `name[KEY]`."""

    key: Callable[[Any], str] = str

    def entries(self, raw: Any) -> dict[str, Any]:
        grouped: dict[str, list[str]] = {}
        for item in raw or ():
            grouped.setdefault(f"{self.name}[{self.key(item)}]", []).append(_text(self.normal(item)))
        return {name: ", ".join(sorted(items)) for name, items in grouped.items()}

    def blend(self, wanted: Any, live: Any, names: Collection[str]) -> Any:
        ours = [item for item in wanted or () if f"{self.name}[{self.key(item)}]" not in names]
        return ours + [item for item in live or () if f"{self.name}[{self.key(item)}]" in names]


def port_key(port: Json) -> str:
    published = port.get("PublishedPort") or "dynamic"
    return (
        f"{published}:{port.get('TargetPort')}/{port.get('Protocol') or 'tcp'}/{port.get('PublishMode') or 'ingress'}"
    )


def _mount(mount: Json) -> str:
    # Swarm has no field for Consistency.
    options = _stated({key: value for key, value in mount.items() if key.endswith("Options")})
    words = [mount.get("Type") or "bind", mount.get("Source"), mount.get("ReadOnly") and "read-only"]
    return " ".join(filter(None, [*words, options and _text(options)]))


def _file(reference: Json) -> str:
    if not (file := reference.get("File")):
        return "runtime"
    return f"{file['Name']} {file.get('UID')}:{file.get('GID')} {file.get('Mode', 0):04o}"


def _networks(attachments: list[Json] | None) -> list[str]:
    def describe(each: Json) -> str:
        options = _stated({"aliases": sorted(each.get("Aliases") or ()), "options": each.get("DriverOpts")})
        return f"{each['Target']} {_text(options)}" if options else str(each["Target"])

    return sorted(map(describe, attachments or ()))


def _present(value: Any) -> str | None:
    return None if value is None else "set"


def _filled(value: Any) -> str | None:
    return "set" if _stated(value) else None


def _rollout(name: str, path: str) -> list[Field]:
    return [
        Field(name, path, _present, block=True),
        Field(f"{name}.parallelism", f"{path}.Parallelism", _or(0)),
        Field(f"{name}.delay", f"{path}.Delay", _duration),
        Field(f"{name}.failureAction", f"{path}.FailureAction", _or("pause")),
        Field(f"{name}.monitor", f"{path}.Monitor", _duration),
        # The Engine keeps a 32-bit float.
        Field(f"{name}.maxFailureRatio", f"{path}.MaxFailureRatio", lambda ratio: f"{ratio or 0:.5g}"),
        Field(f"{name}.order", f"{path}.Order", _or("stop-first")),
    ]


def _count(value: int | None) -> int:
    return 1 if value is None else value


FIELDS: tuple[Field, ...] = (
    Field("mode", "Mode", lambda value: mode({"Mode": value}), block=True),
    Field("replicas", "Mode.Replicated.Replicas", _count),
    Field("maxConcurrent", "Mode.ReplicatedJob.MaxConcurrent", _count),
    Field("totalCompletions", "Mode.ReplicatedJob.TotalCompletions", _count),
    Field("image", f"{CONTAINER}.Image"),
    Field("command", f"{CONTAINER}.Command"),
    Field("args", f"{CONTAINER}.Args"),
    ListField("env", f"{CONTAINER}.Env", _exact, key=lambda item: item.partition("=")[0]),
    MapField("labels", "Labels"),
    MapField("containerLabels", f"{CONTAINER}.Labels"),
    ListField("ports", "EndpointSpec.Ports", _present, key=port_key),
    Field("endpointMode", "EndpointSpec.Mode", _or("vip")),
    Field("networks", "TaskTemplate.Networks", _networks),
    ListField("mounts", f"{CONTAINER}.Mounts", _mount, key=lambda mount: mount.get("Target", "")),
    ListField("secrets", f"{CONTAINER}.Secrets", _file, key=lambda reference: reference["SecretName"]),
    ListField("configs", f"{CONTAINER}.Configs", _file, key=lambda reference: reference["ConfigName"]),
    Field("constraints", f"{PLACEMENT}.Constraints", _unordered),
    Field("placement.preferences", f"{PLACEMENT}.Preferences"),
    Field("placement.maxReplicas", f"{PLACEMENT}.MaxReplicas", _or(0)),
    Field("resources.limits.nanoCPUs", f"{LIMITS}.NanoCPUs", _or(0)),
    Field("resources.limits.memoryBytes", f"{LIMITS}.MemoryBytes", _or(0)),
    Field("resources.limits.pids", f"{LIMITS}.Pids", _or(0)),
    Field("resources.reservations.nanoCPUs", f"{RESERVATIONS}.NanoCPUs", _or(0)),
    Field("resources.reservations.memoryBytes", f"{RESERVATIONS}.MemoryBytes", _or(0)),
    Field("resources.reservations.genericResources", f"{RESERVATIONS}.GenericResources", _unordered),
    Field("healthcheck", f"{CONTAINER}.Healthcheck", _filled, block=True),
    Field("healthcheck.test", f"{CONTAINER}.Healthcheck.Test"),
    Field("healthcheck.interval", f"{CONTAINER}.Healthcheck.Interval", _duration),
    Field("healthcheck.timeout", f"{CONTAINER}.Healthcheck.Timeout", _duration),
    Field("healthcheck.retries", f"{CONTAINER}.Healthcheck.Retries", _or(0)),
    Field("healthcheck.startPeriod", f"{CONTAINER}.Healthcheck.StartPeriod", _duration),
    Field("healthcheck.startInterval", f"{CONTAINER}.Healthcheck.StartInterval", _duration),
    *_rollout("updateConfig", "UpdateConfig"),
    *_rollout("rollbackConfig", "RollbackConfig"),
    Field("restartPolicy", "TaskTemplate.RestartPolicy", _present, block=True),
    Field("restartPolicy.condition", "TaskTemplate.RestartPolicy.Condition", _or("any")),
    Field("restartPolicy.delay", "TaskTemplate.RestartPolicy.Delay", _optional_duration),
    Field("restartPolicy.maxAttempts", "TaskTemplate.RestartPolicy.MaxAttempts", _or(0)),
    Field("restartPolicy.window", "TaskTemplate.RestartPolicy.Window", _duration),
    Field("user", f"{CONTAINER}.User"),
    Field("groups", f"{CONTAINER}.Groups", _unordered),
    Field("workingDir", f"{CONTAINER}.Dir"),
    Field("hostname", f"{CONTAINER}.Hostname"),
    Field("hosts", f"{CONTAINER}.Hosts", _unordered),
    Field("dns", f"{CONTAINER}.DNSConfig", _filled, block=True),
    Field("dns.nameservers", f"{CONTAINER}.DNSConfig.Nameservers"),
    Field("dns.search", f"{CONTAINER}.DNSConfig.Search"),
    Field("dns.options", f"{CONTAINER}.DNSConfig.Options"),
    Field("stopSignal", f"{CONTAINER}.StopSignal"),
    Field("stopGracePeriod", f"{CONTAINER}.StopGracePeriod", _optional_duration),
    Field("readOnly", f"{CONTAINER}.ReadOnly", bool),
    Field("tty", f"{CONTAINER}.TTY", bool),
    Field("openStdin", f"{CONTAINER}.OpenStdin", bool),
    Field("init", f"{CONTAINER}.Init", _exact),
    Field("isolation", f"{CONTAINER}.Isolation", _or("default")),
    Field("oomScoreAdj", f"{CONTAINER}.OomScoreAdj", _or(0)),
    Field("capabilityAdd", f"{CONTAINER}.CapabilityAdd", _unordered),
    Field("capabilityDrop", f"{CONTAINER}.CapabilityDrop", _unordered),
    MapField("sysctls", f"{CONTAINER}.Sysctls"),
    ListField(
        "ulimits",
        f"{CONTAINER}.Ulimits",
        lambda limit: f"{limit.get('Soft', 0)}:{limit.get('Hard', 0)}",
        key=lambda limit: limit["Name"],
    ),
    Field("logDriver", "TaskTemplate.LogDriver", _filled, block=True),
    Field("logDriver.name", "TaskTemplate.LogDriver.Name"),
    Field("logDriver.options", "TaskTemplate.LogDriver.Options", lambda options: options or None),
    Field("privileges.credentialSpec", f"{CONTAINER}.Privileges.CredentialSpec"),
    Field("privileges.selinux", f"{CONTAINER}.Privileges.SELinuxContext"),
    Field("privileges.seccomp", f"{CONTAINER}.Privileges.Seccomp"),
    Field("privileges.apparmor", f"{CONTAINER}.Privileges.AppArmor"),
    Field("privileges.noNewPrivileges", f"{CONTAINER}.Privileges.NoNewPrivileges", bool),
)

# Values that can be credentials, whether git or a person put them there.
_NEVER_SHOWN = frozenset({"env", "logDriver.options"})


@dataclass(frozen=True)
class Difference:
    name: str
    field: Field
    desired: Any
    live: Any

    def under(self, path: str) -> bool:
        return self.field.path.startswith(path)

    def shown(self, *, sensitive: bool) -> tuple[str, str]:
        """The desired and the live value, for a person to read."""
        absent = "(unset)" if type(self.field) is Field and not self.field.block else "absent"
        if sensitive or self.field.name in _NEVER_SHOWN:
            both = self.desired is not None and self.live is not None
            desired, live = ("absent" if value is None else "set" for value in (self.desired, self.live))
            return desired, "changed" if both else live
        desired, live = (absent if value is None else _text(value)[:500] for value in (self.desired, self.live))
        return desired, live


def differences(wanted: Json, live: Json) -> tuple[Difference, ...]:
    found: list[Difference] = []
    for difference in _all_differences(wanted, live):
        if not (found and found[-1].field.block and difference.under(f"{found[-1].field.path}.")):
            found.append(difference)
    return tuple(found)


def keep_live(wanted: Json, live: Json, ignored: Collection[str]) -> Json:
    """The wanted spec, with the live value of every ignored field. `env` covers `env[NAME]`, `dns` `dns.search`."""
    kept: dict[Field, list[str]] = {}
    for difference in _all_differences(wanted, live) if ignored else ():
        if any(_covers(pattern, difference.name) for pattern in ignored):
            kept.setdefault(difference.field, []).append(difference.name)
    if mode(wanted) != mode(live):
        kept = {field: names for field, names in kept.items() if not field.path.startswith("Mode")}
    spec = deepcopy(wanted) if kept else wanted
    for field, names in kept.items():
        field.write(spec, field.blend(field.read(spec), field.read(live), names))
    return spec


def is_field(pattern: str) -> bool:
    name, bracket, _ = pattern.partition("[")
    if bracket:
        return any(field.name == name and type(field) is not Field for field in FIELDS)
    return any(_covers(name, field.name) for field in FIELDS)


def _covers(pattern: str, name: str) -> bool:
    return name == pattern or name.startswith((f"{pattern}.", f"{pattern}["))


def _all_differences(wanted: Json, live: Json) -> Iterator[Difference]:
    """In the table's order. Most sections and fields are equal as they stand, and cost one comparison."""
    unequal: list[tuple[int, Any, Any]] = []
    _find_unequal(_TREE, wanted, live, unequal)
    for index, ours, theirs in sorted(unequal, key=lambda found: found[0]):
        field = FIELDS[index]
        desired, actual = field.entries(ours), field.entries(theirs)
        for name in sorted(desired.keys() | actual.keys()) if desired != actual else ():
            if desired.get(name) != actual.get(name):
                yield Difference(name, field, desired.get(name), actual.get(name))


def _find_unequal(tree: Json, wanted: Json, live: Json, found: list[tuple[int, Any, Any]]) -> None:
    for key in tree.keys() & (wanted.keys() | live.keys()):
        ours, theirs = wanted.get(key), live.get(key)
        if ours != theirs:
            if _INDEX in tree[key]:
                found.append((tree[key][_INDEX], ours, theirs))
            if len(tree[key]) > (_INDEX in tree[key]):
                _find_unequal(tree[key], ours or {}, theirs or {}, found)


def _tree() -> Json:
    """The table's paths as nested keys, with each field's index at its own."""
    root: Json = {}
    for index, field in enumerate(FIELDS):
        node = root
        for step in field.path.split("."):
            node = node.setdefault(step, {})
        node[_INDEX] = index
    return root


_INDEX = "#"
_TREE = _tree()
