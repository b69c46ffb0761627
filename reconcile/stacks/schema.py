"""Every key of a stack file: those of the Docker CLI's schema, and those of the Compose specification."""

from reconcile.durations import format_duration, parse_duration
from reconcile.stacks import rules, scalars
from reconcile.stacks.containers import Hosts, ListOf, MapOf, Pairs, Struct
from reconcile.stacks.rules import one_of
from reconcile.stacks.shapes import Command, External, FileMode, Ignored, Public, Scalar, Shape, Short

TEXT = Scalar(as_typed=True)
TEXTS = ListOf(TEXT)
BOOLEAN = Scalar(scalars.parse_boolean)
COUNT = Scalar(scalars.whole_number())
SIGNED = Scalar(scalars.whole_number(-(2**63)))
DURATION = Scalar(parse_duration, format_duration, rules.not_negative)
COMMAND = Command(scalars.split_command, TEXTS)
PAIRS = Pairs()
REFERENCE = Public()
NAME = Public(names_object=True)
PATH = Public(is_path=True)

_LIMITS = "use deploy.resources.limits"
_BY_NAME = "services on one network reach each other by name"
_GENERIC = "use deploy.resources.reservations.generic_resources"
_CAPABILITIES = "use cap_add for the capabilities that it needs"
_IGNORED_IN_SERVICES = {
    "annotations": "use labels",
    "build": "build and push the image first, and name it in image",
    "container_name": "Swarm names the containers; use hostname or a network alias",
    "cpu_count": _LIMITS,
    "cpu_percent": _LIMITS,
    "cpu_period": _LIMITS,
    "cpu_quota": _LIMITS,
    "cpu_shares": "use deploy.resources.reservations",
    "cpus": f"{_LIMITS}.cpus",
    "cpuset": _LIMITS,
    "devices": f"{_GENERIC}, or a bind mount",
    "domainname": "put the domain in hostname",
    "expose": "services on one network reach all of each other's ports",
    "external_links": _BY_NAME,
    "gpus": _GENERIC,
    "label_file": "use labels",
    "links": _BY_NAME,
    "mem_limit": f"{_LIMITS}.memory",
    "mem_reservation": "use deploy.resources.reservations.memory",
    "memswap_limit": f"{_LIMITS}.memory",
    "network_mode": "use networks; for the node's own, an external network named host",
    "pids_limit": f"{_LIMITS}.pids",
    "platform": "use a constraint on node.platform.os or node.platform.arch",
    "privileged": _CAPABILITIES,
    "pull_policy": "images are pinned by digest; use the application's syncPolicy.trackImages to follow a tag",
    "scale": "use deploy.replicas",
    "security_opt": "use cap_add and cap_drop",
    "shm_size": "mount a volume of type tmpfs at /dev/shm",
    "tmpfs": "use an entry of type tmpfs under volumes",
    "volume_driver": "set the driver on the top-level volume",
    "volumes_from": "mount the same named volume in both services",
} | dict.fromkeys(
    (
        *("attach", "blkio_config", "cgroup", "cgroup_parent", "cgroupns_mode", "cpu_rt_period", "cpu_rt_runtime"),
        *("develop", "device_cgroup_rules", "dns_opt", "ipc", "mac_address", "mem_swappiness", "models"),
        *("oom_kill_disable", "oom_score_adj", "pid", "post_start", "pre_stop", "provider", "runtime"),
        *("storage_opt", "use_api_socket", "userns_mode", "uts"),
    ),
    "",
)


def _ignored(*keys: str, advice: str = "") -> dict[str, Ignored]:
    return dict.fromkeys(keys, Ignored(advice))


def _one_or_more(item: Shape) -> Short:
    return Short(lambda text: [text], ListOf(item))


def _choice(*choices: str) -> Scalar:
    return Scalar(str.lower, check=one_of(*choices))


_PORT_NUMBER = Scalar(scalars.whole_number(0, scalars.HIGHEST_PORT))
_PORT = Struct(
    {
        "target": _PORT_NUMBER,
        "published": _PORT_NUMBER,
        "protocol": _choice(*scalars.PROTOCOLS),
        "mode": _choice("ingress", "host"),
        "host_ip": Scalar(check=rules.every_address),
        **_ignored("name", "app_protocol"),
    }
)
_MOUNT = Struct(
    {
        "type": _choice("volume", "bind", "tmpfs", "npipe", "cluster"),
        "source": TEXT,
        "target": TEXT,
        "read_only": BOOLEAN,
        "consistency": TEXT,
        "bind": Struct(
            {"propagation": _choice(*scalars.PROPAGATIONS), **_ignored("create_host_path", "recursive", "selinux")},
            lenient=True,
        ),
        "volume": Struct({"nocopy": BOOLEAN, "subpath": TEXT, **_ignored("labels")}, lenient=True),
        "tmpfs": Struct({"size": Scalar(scalars.parse_size), **_ignored("mode")}, lenient=True),
    },
    required=("type",),
)
_FILE_MODE = FileMode(scalars.whole_number(0, 2**32 - 1))
_GRANTS = ListOf(
    Struct(
        {"source": REFERENCE, "target": TEXT, "uid": TEXT, "gid": TEXT, "mode": _FILE_MODE},
        required=("source",),
        lenient=True,
    ),
    expand=lambda text: [{"source": text}],
)
_ATTACHMENT = Struct(
    {
        "aliases": TEXTS,
        "driver_opts": PAIRS,
        **_ignored("ipv4_address", "ipv6_address", advice=f"Swarm assigns the addresses, and {_BY_NAME}"),
        **_ignored("gw_priority", "interface_name", "link_local_ips", "mac_address", "priority"),
    }
)
_HEALTH_DURATION = Scalar(parse_duration, format_duration, rules.health_duration)
_HEALTHCHECK = Struct(
    {
        "test": Short(lambda text: ["CMD-SHELL", text], TEXTS),
        **dict.fromkeys(("interval", "timeout", "start_period", "start_interval"), _HEALTH_DURATION),
        "retries": Scalar(scalars.whole_number(0, 2**31 - 1)),
        "disable": BOOLEAN,
    }
)
_ROLLOUT = Struct(
    {
        "parallelism": COUNT,
        "delay": DURATION,
        "failure_action": _choice("pause", "continue", "rollback"),
        "monitor": DURATION,
        "max_failure_ratio": Scalar(scalars.parse_ratio, check=rules.ratio),
        "order": _choice("stop-first", "start-first"),
    }
)
_CPU_AND_MEMORY = {
    "cpus": Scalar(scalars.parse_cpus, scalars.format_cpus, rules.enough_cpu),
    "memory": Scalar(scalars.parse_size, scalars.format_size, rules.enough_memory),
}
_GENERIC_RESOURCE = Struct(
    {"discrete_resource_spec": Struct({"kind": TEXT, "value": COUNT})}, required=("discrete_resource_spec",)
)
_RESOURCES = Struct(
    {
        "limits": Struct({**_CPU_AND_MEMORY, "pids": SIGNED}),
        "reservations": Struct(
            {**_CPU_AND_MEMORY, "generic_resources": ListOf(_GENERIC_RESOURCE), "devices": Ignored(_GENERIC)}
        ),
    }
)
_DEPLOY = Struct(
    {
        "mode": _choice("replicated", "global", "replicated-job", "global-job"),
        "replicas": COUNT,
        "endpoint_mode": _choice("vip", "dnsrr"),
        "labels": PAIRS,
        "update_config": _ROLLOUT,
        "rollback_config": _ROLLOUT,
        "resources": _RESOURCES,
        "restart_policy": Struct(
            {
                "condition": _choice("any", "on-failure", "none"),
                "delay": DURATION,
                "max_attempts": COUNT,
                "window": DURATION,
            }
        ),
        "placement": Struct(
            {
                "constraints": ListOf(Scalar(check=rules.constraint)),
                "preferences": ListOf(Struct({"spread": TEXT})),
                "max_replicas_per_node": COUNT,
            }
        ),
    }
)
_DEPENDENCY = Struct(
    {
        "condition": _choice("service_started", "service_healthy", "service_completed_successfully"),
        "required": BOOLEAN,
        **_ignored("restart"),
    }
)
_ENV_FILE = Struct({"path": PATH, "required": BOOLEAN, "format": Scalar(rules.env_file_format)}, required=("path",))
_ULIMIT = Short(
    lambda text: {"soft": text, "hard": text}, Struct({"soft": SIGNED, "hard": SIGNED}, required=("soft", "hard"))
)

SERVICE = Struct(
    {
        "image": TEXT,
        "command": COMMAND,
        "entrypoint": COMMAND,
        "environment": Pairs(bare=None),
        "env_file": Short(lambda text: [text], ListOf(_ENV_FILE, expand=lambda text: [{"path": text}])),
        "labels": PAIRS,
        **dict.fromkeys(("hostname", "user", "working_dir", "stop_signal"), TEXT),
        **dict.fromkeys(("init", "read_only", "stdin_open", "tty"), BOOLEAN),
        **dict.fromkeys(("cap_add", "cap_drop", "group_add"), TEXTS),
        "isolation": _choice("default", "process", "hyperv"),
        "stop_grace_period": Scalar(parse_duration, format_duration),
        "restart": Scalar(check=rules.restart),
        "dns": _one_or_more(Scalar(as_typed=True, check=rules.name_server)),
        "dns_search": _one_or_more(TEXT),
        "extra_hosts": Hosts(Scalar(scalars.parse_host)),
        "sysctls": PAIRS,
        "ulimits": MapOf(_ULIMIT),
        "healthcheck": _HEALTHCHECK,
        "logging": Struct({"driver": TEXT, "options": PAIRS}),
        "credential_spec": Struct({"config": REFERENCE, "file": TEXT, "registry": TEXT}),
        "ports": ListOf(_PORT, expand=scalars.expand_ports),
        "networks": MapOf(_ATTACHMENT, listable=True),
        "volumes": ListOf(_MOUNT, expand=scalars.expand_mount),
        "configs": _GRANTS,
        "secrets": _GRANTS,
        "deploy": _DEPLOY,
        "depends_on": MapOf(_DEPENDENCY, listable=True),
        **{key: Ignored(advice) for key, advice in _IGNORED_IN_SERVICES.items()},
    }
)

_OBJECT = {
    "name": NAME,
    "external": External(Public(scalars.parse_boolean), Struct({"name": NAME}, lenient=True)),
    "labels": PAIRS,
}
_DRIVER = {"driver": TEXT, "driver_opts": PAIRS}
_POOL = Struct(
    {"subnet": Scalar(check=rules.subnet), **_ignored("aux_addresses", "gateway", "ip_range")}, required=("subnet",)
)
_NETWORK = Struct(
    {
        **_OBJECT,
        **_DRIVER,
        "internal": BOOLEAN,
        "attachable": BOOLEAN,
        "ipam": Struct({"driver": TEXT, "config": ListOf(_POOL), **_ignored("options")}),
        **_ignored("enable_ipv4", "enable_ipv6"),
    }
)
_CONTENT = {**_OBJECT, "file": PATH, "content": TEXT, "environment": REFERENCE, "template_driver": TEXT}

OBJECTS = {
    "networks": MapOf(_NETWORK),
    "volumes": MapOf(Struct(_OBJECT | _DRIVER)),
    "configs": MapOf(Struct(_CONTENT)),
    "secrets": MapOf(Struct(_CONTENT | _DRIVER)),
}
MANIFEST = Struct({"version": Ignored(None), "name": Ignored(None), "services": MapOf(SERVICE), **OBJECTS})
"""A rendered chart, and what plain stack files are merged into."""

EXTENDS = Short(lambda text: {"service": text}, Struct({"service": REFERENCE, "file": PATH}, required=("service",)))
INCLUDE = ListOf(
    Struct({"path": _one_or_more(PATH), "project_directory": PATH, "env_file": _one_or_more(PATH)}, required=("path",)),
    expand=lambda text: [{"path": text}],
)
FILE_SERVICE = Struct({**SERVICE.fields, "extends": EXTENDS, "profiles": ListOf(REFERENCE)})
STACK_FILE = Struct({**MANIFEST.fields, "services": Ignored(None), "include": INCLUDE})
"""Services are read one by one, with FILE_SERVICE."""
