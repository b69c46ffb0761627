"""Stack files loaded by us, and deployed both by us and by the Docker CLI."""

import base64
import hmac
import json
from pathlib import Path

import pytest

from reconcile.errors import InputError
from reconcile.files import File, MissingFileError
from reconcile.stacks.project import load_stack
from tests.support.files import MemoryFiles
from tests.support.swarm import NAMESPACE
from tests.support.waiting import eventually

STACK_FILES = Path(__file__).parents[1] / "stacks" / "files"


def digest(data):
    return hmac.new(b"test key", data, "sha256").hexdigest()


class FolderFiles:
    def __init__(self, folder):
        self.folder = Path(folder)

    def read(self, path):
        if not (self.folder / path).is_file():
            raise MissingFileError(f"{path} does not exist")
        return File(path, (self.folder / path).read_bytes())


def load(files, *, release="app", paths=("stack.yml",), sensitive=(), secrets="", **settings):
    """`files` is one stack file's text, texts by path, or a folder. `secrets` is a mounted dotenv file's text."""
    if isinstance(files, Path):
        source = FolderFiles(files)
    else:
        source = MemoryFiles(files if isinstance(files, dict) else {"stack.yml": files}, sensitive)
    defaults = {"env_files": (), "env": {}, "unset_variables": "error", "profiles": (), "digest": digest}
    mounted = [File("mounted", secrets.encode())] if secrets else []
    return load_stack(release, source, paths=paths, env_secrets=mounted, **defaults | settings)


def post(swarm, path, body):
    response = swarm.api.post(f"{swarm.api.base_url}/{path}/create", json=body)
    assert response.ok, response.text
    return response.json()


def deploy(swarm, stack):
    """Post a stack's specs as they are, adding only the ids."""
    for network in stack.networks:
        if not network.external:
            post(swarm, "networks", network.spec)
    ids = {}
    for content in stack.contents:
        if content.external:
            found = getattr(swarm.api, f"inspect_{content.kind}")(content.name)
        else:
            found = post(swarm, f"{content.kind}s", content.spec | {"Data": base64.b64encode(content.data).decode()})
        ids[content.kind.title(), content.name] = found["ID"]
    for service in stack.services:
        spec = json.loads(json.dumps(service.spec))
        container = spec["TaskTemplate"]["ContainerSpec"]
        for kind in ("Config", "Secret"):
            for reference in container.get(f"{kind}s", ()):
                reference[f"{kind}ID"] = ids[kind, reference[f"{kind}Name"]]
        credentials = container["Privileges"].get("CredentialSpec", {})
        if "Config" in credentials:
            credentials["Config"] = ids["Config", credentials["Config"]]
        post(swarm, "services", spec)


def take(swarm, release, renamed=()):
    """Remove a stack and return its specs, with names for ids and plain names for the `renamed` contents."""
    api, label = swarm.api, {"label": f"{NAMESPACE}={release}"}
    services, configs, secrets = api.services(filters=label), api.configs(label), api.secrets(label)
    networks = api.networks(filters=label)
    names = {content.name: content.plain_name for content in renamed}
    names |= {each["ID"]: names.get(each["Spec"]["Name"], each["Spec"]["Name"]) for each in configs + secrets}
    names |= {network["Id"]: network["Name"] for network in networks}
    specs = {
        kind: {each["Spec"]["Name"]: each["Spec"] for each in found}
        for kind, found in (("services", services), ("configs", configs), ("secrets", secrets))
    }
    specs["networks"] = {network["Name"]: _network_spec(network) for network in networks}
    text = json.dumps(specs)
    for old, new in names.items():
        text = text.replace(f'"{old}"', f'"{new}"')

    for service in services:
        api.remove_service(service["ID"])
    for config in configs:
        api.remove_config(config["ID"])
    for secret in secrets:
        api.remove_secret(secret["ID"])
    for network in networks:
        eventually(lambda url=f"{api.base_url}/networks/{network['Id']}": api.delete(url).ok)
    return json.loads(text)


def _network_spec(network):
    """Without what Swarm allocates: the VXLAN id, and subnets from its pool."""
    options = {key: value for key, value in (network["Options"] or {}).items() if "vxlanid" not in key}
    subnets = [pool["Subnet"] for pool in network["IPAM"]["Config"] or () if not pool["Subnet"].startswith("10.0.")]
    fields = ("Driver", "Scope", "Internal", "Attachable", "EnableIPv6", "Labels")
    return {field: network[field] for field in fields} | {"Options": options, "Subnets": sorted(subnets)}


def deploy_with_cli(swarm, release, folder, paths, env=None, check=True):
    files = [argument for path in paths for argument in ("--compose-file", path)]
    arguments = ("stack", "deploy", "--detach", "--resolve-image", "never", *files, release)
    return swarm.docker(*arguments, cwd=folder, env=env or {}, check=check)


def refusal(files, **settings):
    with pytest.raises(InputError) as caught:
        load(files, **settings)
    return str(caught.value)


def one_service(keys, top=""):
    """A stack file whose service `web` has more keys, in flow style, on line 2."""
    return f"services:\n  web: {{image: tiny:1, {keys}}}\n{top}\n"


def container(stack, key="web"):
    (service,) = (service for service in stack.services if service.key == key)
    return service.spec["TaskTemplate"]["ContainerSpec"]


def environment(stack, key="web"):
    return dict(entry.partition("=")[::2] for entry in container(stack, key).get("Env", ()))
