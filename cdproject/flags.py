"""The controller's flags: one table, which serves the command line and the SWARMCLI_CD_<FLAG> variables."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

from accounts.credentials import read_credential
from reconcile.durations import parse_duration
from reconcile.options import AppSetLocation, Options

STATIC_APP_SET = "/etc/swarmcli-cd/applications.yaml"


class FlagError(Exception):
    """Everything that is wrong with the flags, one problem to a line."""


def switch(text: str) -> bool:
    if text.lower() not in ("true", "t", "1", "false", "f", "0"):
        raise ValueError("must be true or false")
    return text.lower() in ("true", "t", "1")


def address(text: str) -> tuple[str, int]:
    found = re.fullmatch(r"(?:\[([0-9a-fA-F:.]+)\]|([\w.-]*)):([0-9]{1,5})", text)
    if not found or int(found[3]) > 65535:
        raise ValueError("must be [HOST]:PORT, such as :8080, 127.0.0.1:8080 or [::1]:8080")
    return found[1] or found[2] or "", int(found[3])


def interval(text: str) -> timedelta:
    duration = timedelta(microseconds=parse_duration(text) / 1000)
    if duration <= timedelta(0):
        raise ValueError("must be longer than zero")
    return duration


def location(text: str) -> Path:
    return Path(os.path.expanduser(text)).absolute()  # noqa: PTH111 (Path.expanduser raises for an unknown user)


def identifier(text: str) -> str:
    if re.search(r"[/:\s]", text) or not text.isprintable():
        raise ValueError("must hold no slash, colon or space, since it becomes part of each owner stamp")
    return text


def one_of(*choices: str) -> Callable[[str], str]:
    def choose(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError(f"must be one of {', '.join(choices)}")
        return text.lower()

    return choose


@dataclass(frozen=True)
class Flag:
    name: str
    metavar: str
    parse: Callable[[str], Any]
    default: str
    help: str

    @property
    def variable(self) -> str:
        return "SWARMCLI_CD_" + self.name.upper().replace("-", "_")


FLAGS = (
    Flag("config", "FILE", location, "", f"The app set, which must load at start. Without a mode: {STATIC_APP_SET}."),
    Flag("appset-repo", "URL", str, "", "Follow the app set in this git repository."),
    Flag("appset-revision", "REF", str, "", "The branch, tag or commit of --appset-repo."),
    Flag("appset-dir", "DIR", location, "", "Follow the app set in this folder, which something else keeps current."),
    Flag("appset-path", "PATH", str, "", "The app set's file inside --appset-repo or --appset-dir."),
    Flag("appset-interval", "DURATION", interval, "3m", "How often the app set is read again."),
    Flag("reconcile-interval", "DURATION", interval, "3m", "How often an application is checked, unless it says."),
    Flag("prune", "BOOL", switch, "false", "Delete the stacks of applications that leave the app set."),
    Flag("prune-volumes", "BOOL", switch, "false", "Delete their volumes too."),
    Flag("controller-id", "ID", identifier, "default", "Tells this controller's releases from another's."),
    Flag("retention", "DURATION", interval, "2160h", "How long events and finished operations are kept."),
    Flag("data", "DIR", location, "", "The database and git mirrors. /var/lib/swarmcli-cd, or the XDG state folder."),
    Flag("secrets-dir", "DIR", location, "/run/secrets", "Where the secrets that applications name are mounted."),
    Flag("known-hosts", "FILE", location, "", "The host keys of SSH git servers."),
    Flag("listen", "ADDRESS", address, ":8080", "Where the API is served."),
    Flag("health-listen", "ADDRESS", address, "", "Answer the health check here, once started."),
    Flag("flower-listen", "ADDRESS", address, ":5555", "Where Flower is served."),
    Flag("tls-cert", "FILE", location, "", "Serve HTTPS with this PEM certificate chain."),
    Flag("tls-key", "FILE", location, "", "The PEM key of --tls-cert."),
    Flag("ui", "BOOL", switch, "true", "Serve the pages for browsers."),
    Flag("log-level", "LEVEL", one_of("debug", "info", "warn", "error"), "info", "debug, info, warn or error."),
    Flag("log-format", "FORMAT", one_of("text", "json"), "text", "text (logfmt) or json."),
)

NEEDS = {
    "appset-repo": ("appset-revision", "appset-path"),
    "appset-revision": ("appset-repo",),
    "prune-volumes": ("prune",),
    "tls-cert": ("tls-key",),
    "tls-key": ("tls-cert",),
}
MODES = ("config", "appset-repo", "appset-dir")


@dataclass(frozen=True)
class Configuration:
    reconcile: Options
    retention: timedelta
    listen: tuple[str, int]
    health_listen: tuple[str, int] | None
    flower_listen: tuple[str, int]
    tls_cert: Path | None
    tls_key: Path | None
    ui: bool
    log_level: str
    log_format: str


def read_flags(environment: Mapping[str, str]) -> Configuration:
    """An empty variable counts as unset. Raises FlagError."""
    values: dict[str, Any] = {}
    problems = []
    for flag in FLAGS:
        text = environment.get(flag.variable) or flag.default
        try:
            values[flag.name] = flag.parse(text) if text else None
        except ValueError as error:
            values[flag.name] = text
            problems.append(f"--{flag.name} ({flag.variable}) {error}, not {text!r}")
    problems += _contradictions({name for name, value in values.items() if value})
    if problems:
        raise FlagError("\n".join(problems))
    options = Options(
        data=values["data"] or _default_data(environment),
        app_set=_app_set(values),
        app_set_interval=values["appset-interval"],
        reconcile_interval=values["reconcile-interval"],
        controller_id=values["controller-id"],
        prune=values["prune"],
        prune_volumes=values["prune-volumes"],
        secrets_dir=values["secrets-dir"],
        known_hosts=values["known-hosts"],
        git_token=partial(_git_token, environment),
    )
    return Configuration(
        reconcile=options,
        retention=values["retention"],
        listen=values["listen"],
        health_listen=values["health-listen"],
        flower_listen=values["flower-listen"],
        tls_cert=values["tls-cert"],
        tls_key=values["tls-key"],
        ui=values["ui"],
        log_level=values["log-level"],
        log_format=values["log-format"],
    )


def _contradictions(given: set[str]) -> Iterator[str]:
    for name, needed in NEEDS.items():
        if name in given and (missing := [f"--{other}" for other in needed if other not in given]):
            yield f"--{name} needs {' and '.join(missing)}"
    if len(modes := [f"--{name}" for name in MODES if name in given]) > 1:
        yield f"{' and '.join(modes)} each say where the app set is; keep one"
    if "appset-path" in given and not given & {"appset-repo", "appset-dir"}:
        yield "--appset-path needs --appset-repo or --appset-dir; for a plain file, use --config"


def _app_set(values: dict[str, Any]) -> AppSetLocation:
    path = values["appset-path"]
    if values["appset-repo"]:
        return AppSetLocation("git", path, repository=values["appset-repo"], revision=values["appset-revision"])
    if values["appset-dir"]:
        return AppSetLocation("path", path or "applications.yaml", folder=str(values["appset-dir"]))
    return AppSetLocation("static", str(values["config"] or STATIC_APP_SET))


def _default_data(environment: Mapping[str, str]) -> Path:
    parent = "/var/lib" if os.geteuid() == 0 else environment.get("XDG_STATE_HOME") or "~/.local/state"
    return location(parent) / "swarmcli-cd"


def _git_token(environment: Mapping[str, str]) -> tuple[str, str] | None:
    token = read_credential("SWARMCLI_CD_GIT_TOKEN", environment)
    return (read_credential("SWARMCLI_CD_GIT_USERNAME", environment) or "x-access-token", token) if token else None
