"""The parts of a ServiceSpec that say how Swarm runs a service: mode, rollout, resources, placement and ports."""

from collections.abc import Iterable

from reconcile.desired import Json
from reconcile.stacks.objects import compact, present
from reconcile.stacks.places import Section
from reconcile.stacks.report import Report


def mode(deploy: Section, report: Report) -> Json:
    name, replicas = deploy.get("mode") or "replicated", deploy.get("replicas")
    if name.startswith("global") and replicas is not None:
        report.error(deploy.at("replicas"), "a global service runs once on every node; remove replicas")
    if name.endswith("-job") and "update_config" in deploy:
        report.error(deploy.at("update_config"), "a job is run again, not updated; remove update_config")
    modes: dict[str, Json] = {
        "global": {"Global": {}},
        "global-job": {"GlobalJob": {}},
        "replicated-job": {"ReplicatedJob": present(MaxConcurrent=replicas, TotalCompletions=replicas)},
    }
    return modes.get(name, {"Replicated": present(Replicas=replicas)})


def rollout(config: Section | None) -> Json | None:
    if config is None:
        return None
    return {
        "Parallelism": config.get("parallelism", 1),
        "MaxFailureRatio": config.get("max_failure_ratio") or 0,
        **compact(
            Delay=config.get("delay"),
            FailureAction=config.get("failure_action"),
            Monitor=config.get("monitor"),
            Order=config.get("order"),
        ),
    }


def restart_policy(service: Section, report: Report) -> Json | None:
    policy = service.section("deploy").get("restart_policy")
    if policy is not None:
        limits = present(Delay=policy.get("delay"), MaxAttempts=policy.get("max_attempts"), Window=policy.get("window"))
        return compact(Condition=policy.get("condition")) | limits
    name, _, attempts = service.get("restart", "").partition(":")
    if name == "no":
        report.warn(service.at("restart"), "has no effect on a swarm; set deploy.restart_policy.condition to none")
    if name == "on-failure":
        return {"Condition": name, "MaxAttempts": int(attempts) if attempts.isdecimal() and len(attempts) < 19 else 0}
    return {"Condition": "any"} if name in ("always", "unless-stopped") else None


def resources(written: Section) -> Json:
    return present(
        Limits=_amounts(written["limits"]) if "limits" in written else None,
        Reservations=_amounts(written["reservations"]) if "reservations" in written else None,
    )


def _amounts(amounts: Section) -> Json:
    generic = [entry["discrete_resource_spec"] for entry in amounts.get("generic_resources", ())]
    return compact(
        NanoCPUs=amounts.get("cpus"),
        MemoryBytes=amounts.get("memory"),
        Pids=amounts.get("pids"),
        GenericResources=[
            {"DiscreteResourceSpec": compact(Kind=each.get("kind"), Value=each.get("value"))} for each in generic
        ],
    )


def placement(written: Section) -> Json:
    return compact(
        Constraints=list(written.get("constraints", ())),
        Preferences=[
            {"Spread": {"SpreadDescriptor": each.get("spread", "")}} for each in written.get("preferences", ())
        ],
        MaxReplicas=written.get("max_replicas_per_node"),
    )


def endpoint(service: Section, report: Report) -> Json:
    endpoint_mode = service.section("deploy").get("endpoint_mode")
    ports = []
    for port, place in service.placed("ports"):
        if endpoint_mode == "dnsrr" and port.get("mode") != "host":
            report.error(place, "endpoint_mode dnsrr has no routing mesh; publish the port with `mode: host`")
        ports.append(
            compact(
                Protocol=port.get("protocol"),
                TargetPort=port.get("target"),
                PublishedPort=port.get("published"),
                PublishMode=port.get("mode"),
            )
        )
    return compact(Mode=endpoint_mode, Ports=sorted(ports, key=lambda port: port.get("PublishedPort", 0)))


def check_port_clashes(services: Iterable[tuple[str, Section]], report: Report) -> None:
    """Only different services can share a port, and only if all of them publish it in host mode."""
    holders: dict[tuple[int, str], tuple[str, bool]] = {}
    for key, service in services:
        for port, place in service.placed("ports"):
            if not port.get("published"):
                continue
            number, on_host = (port["published"], port.get("protocol") or "tcp"), port.get("mode") == "host"
            holder, holder_on_host = holders.get(number, (None, False))
            if holder is not None and (holder == key or not (on_host and holder_on_host)):
                report.error(place, f"publishes a port that the service {holder!a} already publishes; change one")
            holders[number] = key, on_host
