"""Fields that an older Engine drops without a word, which would otherwise look like drift for ever."""

from copy import deepcopy
from dataclasses import replace

from reconcile.desired import Stack
from reconcile.observed import container
from reconcile.plan.fields import FIELDS

_FIELDS = {field.name: field for field in FIELDS}
_DROPPED = (
    (_FIELDS["healthcheck.startInterval"], "healthcheck.start_interval", (1, 44), 25),
    (_FIELDS["oomScoreAdj"], "oom_score_adj", (1, 46), 27),
)


def fit(stack: Stack, api_version: tuple[int, ...]) -> Stack:
    """The stack as this Engine would store it, with a warning for each loss."""
    services, warnings = list(stack.services), list(stack.warnings)
    for field, key, since, engine in _DROPPED:
        for index, service in enumerate(services if api_version < since else ()):
            if field.read(service.spec):
                services[index] = replace(service, spec=deepcopy(service.spec))
                field.write(services[index].spec, 0)
                warnings.append(f"{service.name}: {key} is ignored, since it needs Docker Engine {engine}")
    unchanged = len(warnings) == len(stack.warnings)
    return stack if unchanged else replace(stack, services=tuple(services), warnings=tuple(warnings))


def refusals(stack: Stack, api_version: tuple[int, ...]) -> list[str]:
    """Without its subpath a mount would show the whole volume."""
    return [
        f"{service.name}: the mount at {mount['Target']} has a subpath, which needs Docker Engine 26"
        for service in stack.services
        for mount in container(service.spec).get("Mounts") or ()
        if api_version < (1, 45) and (mount.get("VolumeOptions") or {}).get("Subpath")
    ]
