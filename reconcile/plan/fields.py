"""The one table of ServiceSpec fields. It decides what is drift, whether a service is written, and what restarts."""

from collections.abc import Callable, Collection, Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from reconcile.desired import Json
from reconcile.observed import mode
from reconcile.plan import normal_forms as forms

CONTAINER = "TaskTemplate.ContainerSpec"
PLACEMENT = "TaskTemplate.Placement"
LIMITS = "TaskTemplate.Resources.Limits"
RESERVATIONS = "TaskTemplate.Resources.Reservations"


@dataclass(frozen=True)
class Field:
    """A single value."""

    name: str
    path: str
    normal: Callable[[Any], Any] = forms.or_else(None)  # noqa: RUF009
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
            grouped.setdefault(f"{self.name}[{self.key(item)}]", []).append(forms.text(self.normal(item)))
        return {name: ", ".join(sorted(items)) for name, items in grouped.items()}

    def blend(self, wanted: Any, live: Any, names: Collection[str]) -> Any:
        ours = [item for item in wanted or () if f"{self.name}[{self.key(item)}]" not in names]
        return ours + [item for item in live or () if f"{self.name}[{self.key(item)}]" in names]


def _rollout(name: str, path: str) -> list[Field]:
    return [
        Field(name, path, forms.present, block=True),
        Field(f"{name}.parallelism", f"{path}.Parallelism", forms.or_else(0)),
        Field(f"{name}.delay", f"{path}.Delay", forms.duration),
        Field(f"{name}.failureAction", f"{path}.FailureAction", forms.or_else("pause")),
        Field(f"{name}.monitor", f"{path}.Monitor", forms.duration),
        # The Engine keeps a 32-bit float.
        Field(f"{name}.maxFailureRatio", f"{path}.MaxFailureRatio", lambda ratio: f"{ratio or 0:.5g}"),
        Field(f"{name}.order", f"{path}.Order", forms.or_else("stop-first")),
    ]


FIELDS: tuple[Field, ...] = (
    Field("mode", "Mode", lambda value: mode({"Mode": value}), block=True),
    Field("replicas", "Mode.Replicated.Replicas", forms.count),
    Field("maxConcurrent", "Mode.ReplicatedJob.MaxConcurrent", forms.count),
    Field("totalCompletions", "Mode.ReplicatedJob.TotalCompletions", forms.count),
    Field("image", f"{CONTAINER}.Image"),
    Field("command", f"{CONTAINER}.Command"),
    Field("args", f"{CONTAINER}.Args"),
    ListField("env", f"{CONTAINER}.Env", forms.exact, key=lambda item: item.partition("=")[0]),
    MapField("labels", "Labels"),
    MapField("containerLabels", f"{CONTAINER}.Labels"),
    ListField("ports", "EndpointSpec.Ports", forms.present, key=forms.port_key),
    Field("endpointMode", "EndpointSpec.Mode", forms.or_else("vip")),
    Field("networks", "TaskTemplate.Networks", forms.networks),
    ListField("mounts", f"{CONTAINER}.Mounts", forms.mount, key=lambda mount: mount.get("Target", "")),
    ListField("secrets", f"{CONTAINER}.Secrets", forms.file, key=lambda reference: reference["SecretName"]),
    ListField("configs", f"{CONTAINER}.Configs", forms.file, key=lambda reference: reference["ConfigName"]),
    Field("constraints", f"{PLACEMENT}.Constraints", forms.unordered),
    Field("placement.preferences", f"{PLACEMENT}.Preferences"),
    Field("placement.maxReplicas", f"{PLACEMENT}.MaxReplicas", forms.or_else(0)),
    Field("resources.limits.nanoCPUs", f"{LIMITS}.NanoCPUs", forms.or_else(0)),
    Field("resources.limits.memoryBytes", f"{LIMITS}.MemoryBytes", forms.or_else(0)),
    Field("resources.limits.pids", f"{LIMITS}.Pids", forms.or_else(0)),
    Field("resources.reservations.nanoCPUs", f"{RESERVATIONS}.NanoCPUs", forms.or_else(0)),
    Field("resources.reservations.memoryBytes", f"{RESERVATIONS}.MemoryBytes", forms.or_else(0)),
    Field("resources.reservations.genericResources", f"{RESERVATIONS}.GenericResources", forms.unordered),
    Field("resources.swapBytes", "TaskTemplate.Resources.SwapBytes", forms.exact),
    Field("resources.memorySwappiness", "TaskTemplate.Resources.MemorySwappiness", forms.exact),
    Field("healthcheck", f"{CONTAINER}.Healthcheck", forms.filled, block=True),
    Field("healthcheck.test", f"{CONTAINER}.Healthcheck.Test"),
    Field("healthcheck.interval", f"{CONTAINER}.Healthcheck.Interval", forms.duration),
    Field("healthcheck.timeout", f"{CONTAINER}.Healthcheck.Timeout", forms.duration),
    Field("healthcheck.retries", f"{CONTAINER}.Healthcheck.Retries", forms.or_else(0)),
    Field("healthcheck.startPeriod", f"{CONTAINER}.Healthcheck.StartPeriod", forms.duration),
    Field("healthcheck.startInterval", f"{CONTAINER}.Healthcheck.StartInterval", forms.duration),
    *_rollout("updateConfig", "UpdateConfig"),
    *_rollout("rollbackConfig", "RollbackConfig"),
    Field("restartPolicy", "TaskTemplate.RestartPolicy", forms.present, block=True),
    Field("restartPolicy.condition", "TaskTemplate.RestartPolicy.Condition", forms.or_else("any")),
    Field("restartPolicy.delay", "TaskTemplate.RestartPolicy.Delay", forms.optional_duration),
    Field("restartPolicy.maxAttempts", "TaskTemplate.RestartPolicy.MaxAttempts", forms.or_else(0)),
    Field("restartPolicy.window", "TaskTemplate.RestartPolicy.Window", forms.duration),
    Field("user", f"{CONTAINER}.User"),
    Field("groups", f"{CONTAINER}.Groups", forms.unordered),
    Field("workingDir", f"{CONTAINER}.Dir"),
    Field("hostname", f"{CONTAINER}.Hostname"),
    Field("hosts", f"{CONTAINER}.Hosts", forms.unordered),
    Field("dns", f"{CONTAINER}.DNSConfig", forms.filled, block=True),
    Field("dns.nameservers", f"{CONTAINER}.DNSConfig.Nameservers", forms.addresses),
    Field("dns.search", f"{CONTAINER}.DNSConfig.Search"),
    Field("dns.options", f"{CONTAINER}.DNSConfig.Options"),
    Field("stopSignal", f"{CONTAINER}.StopSignal"),
    Field("stopGracePeriod", f"{CONTAINER}.StopGracePeriod", forms.optional_duration),
    Field("readOnly", f"{CONTAINER}.ReadOnly", bool),
    Field("tty", f"{CONTAINER}.TTY", bool),
    Field("openStdin", f"{CONTAINER}.OpenStdin", bool),
    Field("init", f"{CONTAINER}.Init", forms.exact),
    Field("isolation", f"{CONTAINER}.Isolation", forms.or_else("default")),
    Field("oomScoreAdj", f"{CONTAINER}.OomScoreAdj", forms.or_else(0)),
    Field("capabilityAdd", f"{CONTAINER}.CapabilityAdd", forms.unordered),
    Field("capabilityDrop", f"{CONTAINER}.CapabilityDrop", forms.unordered),
    MapField("sysctls", f"{CONTAINER}.Sysctls"),
    ListField(
        "ulimits",
        f"{CONTAINER}.Ulimits",
        lambda limit: f"{limit.get('Soft', 0)}:{limit.get('Hard', 0)}",
        key=lambda limit: limit["Name"],
    ),
    Field("logDriver", "TaskTemplate.LogDriver", forms.filled, block=True),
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
        desired, live = (absent if value is None else forms.text(value)[:500] for value in (self.desired, self.live))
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
