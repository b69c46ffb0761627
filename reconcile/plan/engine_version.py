"""Fields that an older Engine drops without a word, which would otherwise look like drift for ever."""

from copy import deepcopy
from dataclasses import replace

from reconcile.desired import Service, Stack
from reconcile.observed import container


def fit(stack: Stack, api_version: tuple[int, ...]) -> Stack:
    """The stack as this Engine would store it, with a warning for each loss."""
    if api_version >= (1, 44) or not any(_has_start_interval(service) for service in stack.services):
        return stack
    services, warnings = list(stack.services), list(stack.warnings)
    for index, service in enumerate(services):
        if _has_start_interval(service):
            services[index] = replace(service, spec=deepcopy(service.spec))
            del container(services[index].spec)["Healthcheck"]["StartInterval"]
            warnings.append(f"{service.name}: healthcheck.start_interval is ignored, since it needs Docker Engine 25")
    return replace(stack, services=tuple(services), warnings=tuple(warnings))


def _has_start_interval(service: Service) -> bool:
    return "StartInterval" in container(service.spec).get("Healthcheck", ())


def refusals(stack: Stack, api_version: tuple[int, ...]) -> list[str]:
    """Without its subpath a mount would show the whole volume."""
    return [
        f"{service.name}: the mount at {mount['Target']} has a subpath, which needs Docker Engine 26"
        for service in stack.services
        for mount in container(service.spec).get("Mounts") or ()
        if api_version < (1, 45) and (mount.get("VolumeOptions") or {}).get("Subpath")
    ]
