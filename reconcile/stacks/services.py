"""One service's definition to the Engine's ServiceSpec."""

from collections.abc import Mapping
from dataclasses import dataclass

from reconcile.desired import IMAGE_LABEL, Content, Json, Network
from reconcile.stacks import deploy
from reconcile.stacks.images import tagged_image
from reconcile.stacks.mounts import convert_mounts
from reconcile.stacks.objects import BUILT_IN_NETWORKS, ContentKind, Namespace, compact, present
from reconcile.stacks.places import Place, Section
from reconcile.stacks.shapes import HAS_NUL
from reconcile.stacks.templates import check_templates

DEFAULT_FILE_MODE = 0o444


def network_keys(service: Json) -> list[str]:
    return list(service.get("networks") or ["default"])


@dataclass(frozen=True)
class ServiceConverter:
    namespace: Namespace
    networks: Mapping[str, Network]
    volumes: Section
    contents: Mapping[tuple[ContentKind, str], Content]

    def spec(self, key: str, service: Section) -> Json:
        name = f"{self.namespace.release}_{key}"
        self.namespace.check_dns_name(name, service.place)
        settings = service.section("deploy")
        logging = service.get("logging")
        task = present(
            ContainerSpec=self._container(service),
            Resources=deploy.resources(settings.section("resources")),
            RestartPolicy=deploy.restart_policy(service, self.namespace.report),
            Placement=deploy.placement(settings.section("placement")),
            Networks=self._attachments(key, service),
            LogDriver=None if logging is None else _log_driver(logging),
            ForceUpdate=0,
        )
        return present(
            Name=name,
            Labels=self.namespace.labels(settings) | {IMAGE_LABEL: service.get("image", "")},
            TaskTemplate=task,
            Mode=deploy.mode(settings, self.namespace.report),
            UpdateConfig=deploy.rollout(settings.get("update_config")),
            RollbackConfig=deploy.rollout(settings.get("rollback_config")),
            EndpointSpec=deploy.endpoint(service, self.namespace.report),
        )

    def _container(self, service: Section) -> Json:
        check_templates(service, ("hostname",), self.namespace.report)
        added, dropped = _capabilities(service, "cap_add"), _capabilities(service, "cap_drop")
        privileges, runtime_configs = self._privileges(service.section("credential_spec"))
        dns = compact(Nameservers=list(service.get("dns", ())), Search=list(service.get("dns_search", ())))
        ulimits = sorted((name, limit) for name, limit in service.section("ulimits").items() if limit)
        return compact(
            Image=self._image(service),
            Labels=self.namespace.labels(service),
            Command=list(service.get("entrypoint", ())),
            Args=list(service.get("command", ())),
            Hostname=service.get("hostname"),
            Env=self._environment(service.section("environment")),
            Dir=service.get("working_dir"),
            User=service.get("user"),
            Groups=list(service.get("group_add", ())),
            StopSignal=service.get("stop_signal"),
            TTY=service.get("tty"),
            OpenStdin=service.get("stdin_open"),
            ReadOnly=service.get("read_only"),
            Mounts=convert_mounts(service, self.volumes, self.namespace),
            Hosts=self._hosts(service),
            Secrets=self._grants("secret", service, []),
            Configs=self._grants("config", service, runtime_configs),
            Isolation=service.get("isolation"),
            Sysctls=dict(service.section("sysctls")),
            CapabilityAdd=sorted(added),
            CapabilityDrop=sorted(dropped - added),
            Ulimits=[{"Name": name, "Hard": limit["hard"], "Soft": limit["soft"]} for name, limit in ulimits],
        ) | present(
            Privileges=privileges,
            Init=service.get("init"),
            StopGracePeriod=service.get("stop_grace_period"),
            Healthcheck=self._healthcheck(service["healthcheck"]) if "healthcheck" in service else None,
            DNSConfig=dns if "dns" in service or "dns_search" in service else None,
        )

    def _image(self, service: Section) -> str:
        if "image" not in service.places:
            advice = "; Swarm builds nothing, so push the image and name it here" if "build" in service.places else ""
            self.namespace.report.error(service.place, f"needs an image{advice}")
        try:
            return tagged_image(service["image"]) if "image" in service else ""
        except ValueError as error:
            self.namespace.report.error(service.at("image"), str(error))
            return ""

    def _environment(self, environment: Section) -> list[str]:
        check_templates(environment, environment, self.namespace.report)
        for name, value in environment.items():
            if value and "\0" in value:
                self.namespace.report.error(environment.at(name), HAS_NUL)
        return sorted(name if value is None else f"{name}={value}" for name, value in environment.items())

    def _hosts(self, service: Section) -> list[str]:
        hosts = []
        for entry, place in service.placed("extra_hosts"):
            host, colon, address = entry.partition(":")
            if colon:
                hosts.append(f"{address} {host}")
            else:
                self.namespace.report.warn(place, "is ignored, as it has no address; write host:address")
        return hosts

    def _healthcheck(self, check: Section) -> Json:
        if check.get("disable"):
            if check.get("test"):
                self.namespace.report.error(check.at("disable"), "cannot be set together with test; remove one")
            return {"Test": ["NONE"]}
        return compact(
            Test=list(check.get("test", ())),
            Interval=check.get("interval"),
            Timeout=check.get("timeout"),
            StartPeriod=check.get("start_period"),
            StartInterval=check.get("start_interval"),
            Retries=check.get("retries"),
        )

    def _attachments(self, key: str, service: Section) -> list[Json]:
        written = service.section("networks")
        attachments: dict[str, Json] = {}
        for network_key in network_keys(service):
            if (network := self.networks.get(network_key)) is None:
                message = f"the network {network_key!a} is not declared; add it to the top-level networks"
                self.namespace.report.error(written.at(network_key), message)
                continue
            if network.name in attachments:
                self.namespace.report.error(written.at(network_key), f"joins the network {network.name!a} twice")
            elif network.name in ("ingress", "none"):
                self.namespace.report.error(written.at(network_key), f"no service can join the network {network.name}")
            settings = written.section(network_key)
            attachments[network.name] = compact(
                Target=network.name,
                Aliases=[*settings.get("aliases", ()), *([] if network.name in BUILT_IN_NETWORKS else [key])],
                DriverOpts=dict(settings.section("driver_opts")),
            )
        return [attachments[name] for name in sorted(attachments)]

    def _grants(self, kind: ContentKind, service: Section, runtime: list[Content]) -> list[Json]:
        targets: set[str] = set()
        references: list[tuple[Content, Json]] = []
        for grant, place in service.placed(f"{kind}s"):
            target = grant.get("target") or grant["source"]
            if target in targets:
                self.namespace.report.error(place, f"has the same target as an earlier {kind}; remove one")
            targets.add(target)
            if content := self._content(kind, grant["source"], grant.at("source")):
                mode = grant.get("mode", DEFAULT_FILE_MODE)
                owner = {"UID": grant.get("uid") or "0", "GID": grant.get("gid") or "0"}
                references.append((content, {"File": {"Name": target, **owner, "Mode": mode}}))
        references += [(content, {"Runtime": {}}) for content in runtime]
        # By plain name, so that a new version never changes the order.
        references.sort(key=lambda reference: reference[0].plain_name)
        return [{**use, f"{kind.title()}Name": content.name} for content, use in references]

    def _privileges(self, credentials: Section) -> tuple[Json, list[Content]]:
        """The privileges, and the config that they need at run time."""
        spec = compact(
            Config=credentials.get("config"), File=credentials.get("file"), Registry=credentials.get("registry")
        )
        if len(spec) > 1:
            self.namespace.report.error(credentials.place, "takes only one of config, file and registry")
        if "Config" in spec and (content := self._content("config", spec["Config"], credentials.at("config"))):
            return {"CredentialSpec": {"Config": content.name}}, [content]
        return compact(CredentialSpec=spec), []

    def _content(self, kind: ContentKind, key: str, place: Place) -> Content | None:
        if (kind, key) not in self.contents:
            self.namespace.report.error(place, f"the {kind} {key!a} is not declared; add it to the top-level {kind}s")
        return self.contents.get((kind, key))


def _log_driver(logging: Section) -> Json:
    return compact(Name=logging.get("driver"), Options=dict(logging.section("options")))


def _capabilities(service: Section, key: str) -> set[str]:
    names = {name.strip().upper() for name in service.get(key, ())} - {"RESET"}
    return {"ALL"} if "ALL" in names else {"CAP_" + name.removeprefix("CAP_") for name in names}
