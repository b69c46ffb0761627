"""What the Engine would refuse, or silently get wrong, foreseen before the first write."""

from collections import Counter
from collections.abc import Iterator, Sequence
from ipaddress import IPv4Network, IPv6Network, ip_network

from reconcile.desired import Json, Network
from reconcile.observed import (
    PREDEFINED_NETWORKS,
    LiveObject,
    Name,
    Snapshot,
    is_job,
    may_complete,
    mode,
    own_volume_mounts,
    references,
)
from reconcile.plan import contents, engine_version
from reconcile.plan.ports import published
from reconcile.plan.releases import ReleasePlan
from reconcile.plan.services import ServicePlan
from reconcile.records import record_name

LONGEST_CONFIG_NAME = 64
MOST_REVISIONS = 99_999


def refusals(releases: Sequence[ReleasePlan], snapshot: Snapshot) -> Iterator[str]:
    created: set[Name] = set()
    for plan in sorted(releases, key=lambda plan: plan.release.wave):
        stack = plan.release.stack
        created |= {("network", each.name) for each in stack.networks if not each.external}
        created |= {(each.kind, each.name) for each in stack.contents if not each.external}
        created |= {(each.kind, each.name) for each in plan.release.requirements if each.create}
        if plan.has_work and plan.claim.kind != "refused":
            yield from _release(plan, snapshot)
            yield from _missing(plan, created, snapshot)
            yield from _objects(plan, snapshot)
            yield from _volumes(plan)
            for service in plan.writes:
                yield from _service(service, snapshot)
    yield from _repeated_ports(releases)


def warnings(plan: ReleasePlan) -> Iterator[str]:
    for service in plan.services:
        recorded = service.subject.recorded
        if _rolls_back_clean_exits(service.wanted) and not service.subject.awaited_to_complete:
            yield f"{service.name}: {_CLEAN_EXIT}"
        if service.write and service.live and recorded and recorded.state == "writing" and rolls_back(service.wanted):
            yield f"{service.name}: if this update fails, Swarm rolls back to a spec that never converged"


_CLEAN_EXIT = (
    "with failure_action: rollback, Swarm takes a clean exit for a failed update and runs the old command again; "
    "use mode: replicated-job, or another failure_action"
)


def rolls_back(spec: Json) -> bool:
    return bool((spec.get("UpdateConfig") or {}).get("FailureAction") == "rollback")


def _rolls_back_clean_exits(spec: Json) -> bool:
    return rolls_back(spec) and (spec["TaskTemplate"].get("RestartPolicy") or {}).get("Condition") == "none"


def _release(plan: ReleasePlan, snapshot: Snapshot) -> Iterator[str]:
    # A first install leaves room for the revision number to grow.
    revision = plan.revision if plan.live.records else MOST_REVISIONS
    if (excess := len(record_name(plan.name, revision)) - LONGEST_CONFIG_NAME) > 0:
        yield f"the release name {plan.name} is too long to record; use at most {len(plan.name) - excess} characters"
    if (compatibility := plan.release.compatibility) and compatibility.status == "incompatible" and plan.new_revision:
        yield f"release {plan.name}: {compatibility.reason}"
    yield from engine_version.refusals(plan.release.stack, snapshot.api_version)


def _missing(plan: ReleasePlan, created: set[Name], snapshot: Snapshot) -> Iterator[str]:
    descriptions: dict[Name, str] = {(each.kind, each.name): each.description for each in plan.release.requirements}
    for kind, name in sorted({name for service in plan.writes for name in references(service.wanted)} - created):
        predefined = kind == "network" and name in PREDEFINED_NETWORKS
        if kind != "volume" and not predefined and not snapshot.find((kind, name), plan.name):
            purpose = f" ({description})" if (description := descriptions.get((kind, name))) else ""
            command = f"docker network create --driver overlay {name}"
            command = command if kind == "network" else f"docker {kind} create {name} FILE"
            yield f"release {plan.name}: the external {kind} {name}{purpose} does not exist; run: {command}"


def _objects(plan: ReleasePlan, snapshot: Snapshot) -> Iterator[str]:
    for network in plan.release.stack.networks:
        existing = None if network.external else plan.live.objects.get(("network", network.name))
        if existing and (changed := _network_changes(network, existing)):
            remedy = "give it another name, or declare it as it is"
            yield f"Swarm cannot change the {' and '.join(changed)} of the network {network.name}; {remedy}"
    for content in plan.release.stack.contents:
        existing = None if content.external else snapshot.find((content.kind, content.name), plan.name)
        if existing and not contents.holds(existing, content, snapshot.key):
            yield changed_content(content.kind, content.name)


def changed_content(kind: str, name: str) -> str:
    return (
        f"the {kind} {name} exists with other content, which Swarm cannot change; put a hash of the content in its name"
    )


def _network_changes(network: Network, existing: LiveObject) -> list[str]:
    wanted, live = network.spec, existing.spec
    options, live_options = wanted.get("Options") or {}, live.get("Options") or {}
    subnets, live_subnets = _subnets(wanted), _subnets(live)
    # Until Swarm has allocated a network, the Engine shows neither its driver nor the driver's options.
    allocated = bool(live.get("Driver"))
    # The Engine adds options and a subnet of its own, so only what a manifest can have asked for is compared.
    differs = {
        "driver": allocated and (wanted.get("Driver") or "overlay") != live["Driver"],
        "attachable": bool(wanted.get("Attachable")) != bool(live.get("Attachable")),
        "internal": bool(wanted.get("Internal")) != bool(live.get("Internal")),
        "driver_opts": allocated and any(options.get(key) != live_options.get(key) for key in {*options, "encrypted"}),
        "subnet": bool(live_subnets and subnets - live_subnets),
    }
    return [name for name, changed in differs.items() if changed]


def _subnets(network: Json) -> set[IPv4Network | IPv6Network]:
    """Parsed, since Engine 29 gives a subnet back in its own spelling."""
    pools = (network.get("IPAM") or {}).get("Config") or ()
    return {ip_network(pool["Subnet"], strict=False) for pool in pools if pool.get("Subnet")}


def _volumes(plan: ReleasePlan) -> Iterator[str]:
    def drivers(specs: list[Json]) -> dict[str, tuple[str, Json]]:
        mounts = (mount for spec in specs for mount in own_volume_mounts(spec, plan.name))
        found = {mount["Source"]: mount["VolumeOptions"].get("DriverConfig") or {} for mount in mounts}
        return {name: (driver.get("Name") or "local", driver.get("Options") or {}) for name, driver in found.items()}

    live = drivers([service.spec for service in plan.live.services.values()])
    for name, driver in drivers([service.wanted for service in plan.writes]).items():
        if live.get(name, driver) != driver:
            yield f"the options of the volume {name} changed, but nodes silently keep the old ones; rename the volume"


def _service(service: ServicePlan, snapshot: Snapshot) -> Iterator[str]:
    wanted, name = service.wanted, service.name
    if service.live and mode(service.live.spec) != mode(wanted):
        change = f"from {mode(service.live.spec)} to {mode(wanted)}"
        yield f"Swarm cannot change the mode of {name} {change}; rename the service, or run: docker service rm {name}"
    if not service.live and any(name in stack.services for stack in snapshot.stacks.values()):
        yield f"a service named {name} exists outside the stack {service.subject.release}; rename one of them"
    if service.subject.awaited_to_complete and not is_job(wanted):
        if not may_complete(wanted):
            yield f"{name} is awaited with service_completed_successfully but always restarts; use mode: replicated-job"
        elif rolls_back(wanted):
            yield f"{name}: {_CLEAN_EXIT}"
    ports = (wanted.get("EndpointSpec") or {}).get("Ports") or ()
    routed = any(port.get("PublishMode") != "host" for port in ports)
    if routed and not any(each.spec.get("Ingress") for each in snapshot.stack("").objects.values()):
        yield f"{name} publishes a port, but the swarm has no ingress network; create one, or use mode: host"


def _repeated_ports(releases: Sequence[ReleasePlan]) -> Iterator[str]:
    if not any(plan.writes for plan in releases):
        return
    claims = [
        (port, how, each.name)
        for plan in releases
        for each in plan.services
        for port, how in published(each.wanted).items()
    ]
    counts = Counter(port for port, _, _ in claims)
    for port in sorted({port for port, how, _ in claims if how == "ingress" and counts[port] > 1}):
        names = " and ".join(name for claimed, _, name in claims if claimed == port)
        yield f"{names} publish the same port, {port[0]}/{port[1]}; give each its own"
