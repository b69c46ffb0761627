"""Our specs against the Docker CLI's, both as a real Engine stores them."""

import pytest

from reconcile import yamlfile
from reconcile.stacks import containers, schema, shapes
from tests.support.stacks import STACK_FILES, deploy, deploy_with_cli, load, post, take
from tests.support.swarm import Swarm

VARIABLES = {"TAG": "2", "COUNT": "3", "ON": "yes", "MODE": "0440", "PORT": "18101", "BLANK": ""}
STACKS = {
    "every-key": ["stack.yml"],
    "spellings": ["stack.yml"],
    "merged": ["stack.yml", "prod/stack.yml", "last.yml"],
}
NOT_FOR_THE_CLI = {
    "services.*.group_add",
    "services.*.env_file.path",
    "services.*.env_file.required",
    "services.*.env_file.format",
    "services.*.depends_on.*.condition",
    "services.*.depends_on.*.required",
    "services.*.ports.host_ip",
    "configs.*.content",
    "configs.*.environment",
    "secrets.*.content",
    "secrets.*.environment",
}
NEEDS_A_PLUGIN = {"secrets.*.driver", "secrets.*.driver_opts"}


@pytest.fixture(scope="module")
def swarm():
    """Not the shared one: these files publish fixed ports and name their objects."""
    with Swarm() as swarm:
        swarm.drain()
        post(swarm, "networks", {"Name": "spellings-shared", "Driver": "overlay"})
        for kind in ("configs", "secrets"):
            post(swarm, kind, {"Name": "spellings-shared", "Data": "eA=="})
        yield swarm


@pytest.mark.parametrize(("folder", "paths"), STACKS.items(), ids=list(STACKS))
def test_a_stack_gives_the_specs_that_the_docker_cli_gives(swarm, name, folder, paths):
    deploy_with_cli(swarm, name, STACK_FILES / folder, paths, VARIABLES)
    theirs = take(swarm, name)
    stack = load(STACK_FILES / folder, release=name, paths=paths, env=VARIABLES)
    deploy(swarm, stack)
    ours = take(swarm, name, renamed=stack.contents)

    assert len(theirs["services"]) == len(stack.services) > 0
    if not swarm.docker("--version").stdout.startswith("Docker version 28."):
        for spec in (*ours["services"].values(), *theirs["services"].values()):
            forget_what_changed_in_cli_29(spec)
    assert ours == theirs


def forget_what_changed_in_cli_29(spec):
    """It orders ports that share a published number, and sends nothing for `dns: []`. Neither is a difference to us."""
    spec["EndpointSpec"].get("Ports", []).sort(key=lambda port: sorted(port.items()))
    spec["TaskTemplate"]["ContainerSpec"].setdefault("DNSConfig", {})


def known_keys(shape, path):
    match shape:
        case containers.Struct():
            for key, field in shape.fields.items():
                if not isinstance(field, shapes.Ignored):
                    yield f"{path}.{key}".lstrip(".")
                    yield from known_keys(field, f"{path}.{key}")
        case containers.MapOf():
            yield from known_keys(shape.item, f"{path}.*")
        case containers.ListOf():
            yield from known_keys(shape.item, path)
        case shapes.Short():
            yield from known_keys(shape.long, path)


def is_written(value, steps):
    if isinstance(value, list):
        return any(is_written(item, steps) for item in value)
    if not steps:
        return True
    children = value.items() if isinstance(value, dict) else ()
    return any(is_written(child, steps[1:]) for key, child in children if steps[0] in ("*", key))


def test_the_every_key_stack_has_every_key_that_has_an_effect():
    document = yamlfile.load((STACK_FILES / "every-key/stack.yml").read_bytes(), "stack.yml").value
    unwritten = {key for key in known_keys(schema.MANIFEST, "") if not is_written(document, key.split("."))}
    assert unwritten == NOT_FOR_THE_CLI | NEEDS_A_PLUGIN
