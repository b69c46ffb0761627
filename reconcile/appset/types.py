"""What an app set declares. The rules that span several keys are in `rules`."""

from datetime import timedelta
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationInfo, field_validator
from pydantic.alias_generators import to_camel

from reconcile.appset.values import (
    Capability,
    ChartReference,
    ChartURL,
    Count,
    DockerName,
    Duration,
    FieldName,
    Flag,
    GitURL,
    HostPath,
    Name,
    RepositoryPath,
    Revision,
    Text,
    VariableName,
    VariableValue,
)
from reconcile.yamlfile import read_flag

SHORTEST_INTERVAL = timedelta(seconds=10)
DEFAULT_TIMEOUT = timedelta(minutes=5)

_SERVICES = TypeAdapter(tuple[DockerName, ...])


def _inheritable(schema: dict[str, Any]) -> None:
    """An editor must not demand a key that `defaults` may supply."""
    del schema["required"]


def _whole_file(schema: dict[str, Any]) -> None:
    """The keys that loading consumes."""
    application = schema["properties"]["applications"]["items"]
    schema["properties"]["apiVersion"] = {"const": "v1", "description": "The format's version."}
    schema["properties"]["defaults"] = application | {"description": "Merged under every application."}
    schema["patternProperties"] = {"^x-": {"description": "A place for YAML anchors."}}


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        alias_generator=lambda name: {"repo_url": "repoURL", "is_self": "self"}.get(name) or to_camel(name),
        validate_by_name=True,
        hide_input_in_errors=True,
    )


class Project(Section):
    """A group of applications, and who may work with them."""

    name: Name = Field(description="What an application's `project` refers to.")
    viewers: tuple[Text, ...] = Field(default=(), description="Groups that may see status and history.")
    operators: tuple[Text, ...] = Field(default=(), description="Groups that may also see diffs and logs, and sync.")


class ChartRepository(Section):
    """Where packaged charts are published."""

    name: DockerName = Field(description="The part of `ref` before the slash.")
    url: ChartURL = Field(description="The HTTPS address that index.yaml is under.")


class _OneRelease(Section):
    release: DockerName = Field(default_factory=str, description="The stack's name. Default: the application's name.")


class ChartSource(_OneRelease):
    """One chart: either `path`, or `ref` with `version` and `repositories`."""

    path: RepositoryPath | None = Field(default=None, description="The chart's folder in the git repository.")
    ref: ChartReference | None = Field(default=None, description="A published chart, as REPOSITORY/CHART.")
    version: Text | None = Field(default=None, description="The exact version of `ref`.")
    values: tuple[RepositoryPath, ...] = Field(default=(), description="Values files; the later wins.")
    repositories: tuple[ChartRepository, ...] = Field(
        default=(), description="The chart repositories that `ref` can name."
    )


class ComposeSource(_OneRelease):
    """Plain stack files, as `docker stack deploy` takes them."""

    model_config = ConfigDict(json_schema_extra=_inheritable)

    files: tuple[RepositoryPath, ...] = Field(description="Stack files, merged in this order.")
    env_files: tuple[RepositoryPath, ...] = Field(
        default=(), description="Dotenv files that give variables their values."
    )
    env: dict[VariableName, VariableValue] = Field(default={}, description="Values of variables. Not for passwords.")
    env_secrets: tuple[DockerName, ...] = Field(default=(), description="Mounted secrets in dotenv form.")
    unset_variables: Literal["error", "empty"] = Field(default="error", description="What a variable with no value is.")
    profiles: tuple[Text, ...] = Field(default=(), description="The Compose profiles that are on.")


class Source(Section):
    """A git repository, and exactly one of `compose`, `chart` and `releaseFile`."""

    model_config = ConfigDict(json_schema_extra=_inheritable)

    repo_url: GitURL = Field(description="An HTTPS or SSH URL with no credential in it, or an absolute local path.")
    revision: Revision = Field(description="A branch, a tag or a commit id.")
    credentials: DockerName | None = Field(
        default=None, description="A mounted secret: an HTTPS token or an SSH private key."
    )
    release_file: RepositoryPath | None = Field(default=None, description="A file that lists several chart releases.")
    chart: ChartSource | None = Field(default=None, description="One chart.")
    compose: ComposeSource | None = Field(default=None, description="Plain stack files.")


class Destination(Section):
    """Where an application runs."""

    swarm: str = Field(default="", description="The swarm's name. Empty: the one that the controller runs in.")


class Allow(Section):
    """What an application's releases may reach outside themselves."""

    host_paths: tuple[HostPath, ...] = Field(
        default=(), description="Paths on the nodes, each with all that is under it."
    )
    secrets: tuple[DockerName, ...] = Field(default=(), description="Secrets, by their names on the swarm.")
    configs: tuple[DockerName, ...] = Field(default=(), description="Configs, by their names on the swarm.")
    volumes: tuple[DockerName, ...] = Field(default=(), description="Volumes, by their names on the swarm.")
    networks: tuple[DockerName, ...] = Field(default=(), description="Networks, by their names on the swarm.")
    capabilities: tuple[Capability, ...] = Field(default=(), description="Capabilities that amount to root on a node.")


class IgnoredDifferences(Section):
    """Fields of a service that someone else owns."""

    service: DockerName | None = Field(
        default=None, description="The service's key in the manifest. Default: every service."
    )
    fields: tuple[FieldName, ...] = Field(description="Such as replicas, updateConfig.order or env[NAME].")


class SyncPolicy(Section):
    """When and how an application is applied."""

    automated: Flag = Field(default=False, description="Apply changes without being asked.")
    interval: Duration | None = Field(
        default=None, description="Time between checks, at least 10s. Default: the controller's."
    )
    wait: Flag = Field(default=False, description="Let each release converge before the next is applied.")
    timeout: Duration = Field(default_factory=lambda: DEFAULT_TIMEOUT, description="A rollout's time. Default: 5m.")
    history_max: Count = Field(default=10, description="How many revisions of each release are kept; 0 keeps all.")
    prune: Flag = Field(default=False, description="Remove releases that the application stopped declaring.")
    prune_volumes: Flag = Field(default=False, description="Remove their volumes too. Needs `prune`.")
    prune_resources: Flag = Field(
        default=False, description="Remove services, networks, configs and secrets that a release stopped declaring."
    )
    prune_first: Flag = Field(default=False, description="Remove before applying. Needs `prune` or `pruneResources`.")
    track_images: bool | tuple[str, ...] = Field(
        default=False, description="Follow moved image tags: true, or for these services."
    )

    @field_validator("interval")
    @classmethod
    def _not_too_often(cls, interval: timedelta | None) -> timedelta | None:
        return max(interval, SHORTEST_INTERVAL) if interval else None

    @field_validator("timeout")
    @classmethod
    def _zero_is_the_default(cls, timeout: timedelta) -> timedelta:
        return timeout or DEFAULT_TIMEOUT

    @field_validator("track_images", mode="before")
    @classmethod
    def _all_or_some(cls, value: object) -> bool | tuple[str, ...]:
        if isinstance(value, list | tuple):
            return _SERVICES.validate_python(value)
        if (flag := read_flag(value)) is None:
            raise ValueError("must be true, false or a list of services")
        return flag


class Application(Section):
    """Something in git to keep running on a swarm."""

    model_config = ConfigDict(json_schema_extra=_inheritable)

    name: Name = Field(description="Unique in the app set.")
    project: Name | None = Field(default=None, description="One of the app set's `projects`.")
    source: Source = Field(description="What to deploy.")
    destination: Destination = Field(default_factory=Destination, description="Where to deploy it.")
    registry_auth: DockerName | None = Field(
        default=None, description="A mounted secret that holds a Docker config.json."
    )
    is_self: Flag = Field(default=False, description="This application is the controller's own stack.")
    drift_detection: Literal["manifest", "live"] = Field(
        default_factory=lambda: None,
        validate_default=True,
        description="Compare git with the last deploy (manifest, the default) or with what is running too (live).",
    )
    ignore_differences: tuple[IgnoredDifferences, ...] = Field(default=(), description="Fields that someone else owns.")
    depends_on: tuple[Name, ...] = Field(default=(), description="Applications that must be synced and healthy first.")
    adopt: Flag = Field(default=False, description="Take over a stack that is already running.")
    allow: Allow = Field(default_factory=Allow, description="What it may reach outside its own releases.")
    sync_policy: SyncPolicy = Field(default_factory=SyncPolicy, description="When and how it is applied.")

    @field_validator("source")
    @classmethod
    def _release_named_after_the_application(cls, source: Source, info: ValidationInfo) -> Source:
        for kind, section in (("chart", source.chart), ("compose", source.compose)):
            if section and not section.release:
                return source.model_copy(update={kind: section.model_copy(update={"release": info.data.get("name")})})
        return source

    @field_validator("drift_detection", mode="before")
    @classmethod
    def _live_for_the_controller(cls, mode: object, info: ValidationInfo) -> object:
        return mode if mode is not None else "live" if info.data.get("is_self") else "manifest"

    def public(self) -> dict[str, Any]:
        """The API's `spec`: what differs from the defaults, and the few keys that are always present."""
        spec = self.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        policy = {"automated": self.sync_policy.automated} | spec.get("syncPolicy", {})
        return spec | {"allow": spec.get("allow", {}), "destination": spec.get("destination", {}), "syncPolicy": policy}


class AppSet(Section):
    """The applications that a controller keeps running."""

    model_config = ConfigDict(json_schema_extra=_whole_file)

    applications: tuple[Application, ...] = Field(description="May be empty, but must be present.")
    projects: tuple[Project, ...] = Field(default=(), description="Groups of applications, for access control.")
