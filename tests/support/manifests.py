"""Small stack files, written as data."""

import yaml

NOWHERE = {"placement": {"constraints": ["node.labels.moon == yes"]}}


def service(**keys):
    """One that stays running, and stops at once when told to."""
    return {"image": "tiny:1", "stop_grace_period": "0s"} | keys


def job(script, **keys):
    deploy = {"mode": "replicated-job", "restart_policy": {"condition": "none"}}
    return service(command=["sh", "-c", script], deploy=deploy, **keys)


def stack(top=None, /, **services):
    return yaml.safe_dump({"services": services, **(top or {})})


def container(live_service):
    return live_service["Spec"]["TaskTemplate"]["ContainerSpec"]


def idle(**keys):
    """One with no task, which converges at once."""
    return service(**keys) | {"deploy": {"replicas": 0} | keys.get("deploy", {})}


def guarded(**keys):
    """One whose failed updates Swarm rolls back."""
    return service(deploy={"update_config": {"failure_action": "rollback"}}, **keys)
