"""init --from-swarm, on stacks that the Docker CLI deployed, and their adoption by a real controller."""

import shutil
from types import SimpleNamespace

import pytest
import yaml

from reconcile.appset.load import load_app_set
from reconcile.offline.disclosure import is_plain
from tests.support.cli import ROOT, CommandLine
from tests.support.controller import Controller
from tests.support.git import Repository
from tests.support.stacks import deploy_with_cli
from tests.support.swarm import Swarm
from tests.support.waiting import eventually

FILES = {
    "shop/stack.yml": """
        services:
          web:
            image: tiny:${TAG:-1}
            command: [serve, "--auth=${LOGIN}:${WORD}", "--host=${DOMAIN}"]
            environment: [TZ, "URL=db://app:${DB_PASSWORD}@${DB_HOST}/app", "NOTE=${NOTE:-none}", "L=${LEVEL:-info}"]
            ports: ["${PORT}:80"]
            volumes: ["${DATA}/web:/data", share:/share]
            configs: [page]
            stop_grace_period: ${GRACE:-10s}
            deploy:
              resources: {limits: {cpus: "${CPUS:-1}"}}
        configs: {page: {file: page.html}}
        volumes:
          share: {driver_opts: {type: cifs, device: //nas/share, o: "password=${DB_PASSWORD},vers=3"}}
    """,
    "shop/page.html": "Hello",
    "blog/stack.yml": "services: {web: {image: tiny:1, hostname: $DOMAIN}, db: {image: tiny:1}}",
    "blog/stack.prod.yml": "services: {web: {deploy: {replicas: 2}}}",
    "wiki/stack.yml": "services: {wiki: {image: tiny:1, environment: {TZ: '${TZ:-UTC}', A: a}}}",
    "named/stack.yml": "services: {app: {image: 'team/${IMAGE}'}}",
    "named/.env": "IMAGE=example",
    "vault/stack.yml": """
        services: {vault: {image: tiny:1, secrets: [key], environment: {WORD: $WORD}}}
        secrets: {key: {file: key.txt}}
    """,
    "vault/key.txt": "hunter6",
    "vault/.env": "".join(
        f"{name}=ENC[AES256_GCM,data:eA==,iv:aXY=,tag:dGFn,type:str]\n" for name in ("WORD", "sops_mac")
    ),
    "idle/stack.yml": "services: {web: {image: other:1}}",
}
PUBLIC = {"TAG": "2", "DOMAIN": "example.com", "TZ": "Europe/Oslo", "PORT": "8443", "DATA": "/srv", "GRACE": "30s"}
SECRET = {"LOGIN": "hunter1", "WORD": "hunter2", "DB_PASSWORD": "hunter3\"$'\\", "DB_HOST": "hunter", "NOTE": "hunter4"}


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    folder = tmp_path_factory.mktemp("from-swarm")
    repository = Repository(folder / "repository")
    repository.commit(FILES)
    (folder / "stray.yml").write_text("services: {web: {image: stray:1}}")
    with Swarm() as swarm:
        swarm.drain()
        deploy_with_cli(swarm, "Store", repository.path, ["shop/stack.yml"], PUBLIC | SECRET | {"CPUS": "0.5"})
        deploy_with_cli(swarm, "news", repository.path, ["blog/stack.yml", "blog/stack.prod.yml"], PUBLIC)
        deploy_with_cli(swarm, "draft", repository.path, ["blog/stack.yml"], {"DOMAIN": "draft.example.com"})
        deploy_with_cli(swarm, "wiki", repository.path, ["wiki/stack.yml"])
        deploy_with_cli(swarm, "tool", repository.path, ["named/stack.yml"], {"IMAGE": "tool"})
        deploy_with_cli(swarm, "vault", repository.path, ["vault/stack.yml"], SECRET)
        deploy_with_cli(swarm, "stray", folder, ["stray.yml"])
        swarm.docker("service", "update", "--detach", "--no-resolve-image", "--env-add", "A=hunter5", "wiki_wiki")
        cli = CommandLine({"DOCKER_HOST": swarm.host})
        done = cli("init", repository.path, "--from-swarm", "--write-secrets", folder / "env")
        applications = {each.name: each for each in load_app_set(done.stdout.encode(), "printed").applications}
        yield SimpleNamespace(**locals())


def test_stacks_are_matched_by_their_services(scene):
    assert {
        name: (each.source.compose.release, *each.source.compose.files) for name, each in scene.applications.items()
    } == {
        "store": ("Store", "shop/stack.yml"),
        "news": ("news", "blog/stack.yml", "blog/stack.prod.yml"),
        "draft": ("draft", "blog/stack.yml"),
        "tool": ("tool", "named/stack.yml"),
        "vault": ("vault", "vault/stack.yml"),
        "wiki": ("wiki", "wiki/stack.yml"),
    }
    assert "the running stack stray" in scene.done.stderr
    assert "no running stack matches them: idle/stack.yml" in scene.done.stderr


def test_settings_are_printed_and_whatever_could_be_a_password_is_only_named(scene):
    store = scene.applications["store"]
    assert store.source.compose.env == PUBLIC | {"CPUS": "0.5"}
    assert store.allow.host_paths == ("/srv/web",)
    assert f"with {', '.join(sorted(SECRET))}." in scene.done.stdout
    assert "hunter" not in scene.done.stdout + scene.done.stderr
    assert (scene.folder / "env/store-env").stat().st_mode & 0o777 == 0o600


def test_restarts_are_foreseen(scene):
    assert [line for line in scene.done.stdout.splitlines() if line.startswith("  #")] == [
        "  # Its first sync restarts vault_vault: env[WORD], secrets[vault_key]",
        "  # That may not be so: vault/.env cannot be read without the key. `app diff` will know.",
        "  # To keep the running secret, declare it as `key: {external: true, name: vault_key}`",
        "  # Its first sync restarts wiki_wiki: env[A]",
    ]


def test_a_variable_of_an_encrypted_file_is_not_overridden(scene):
    compose = scene.applications["vault"].source.compose
    assert ("WORD" in compose.env, compose.env_secrets) == (False, ())


def test_the_saved_override_mounts_the_secrets_in_the_controller(scene):
    files = ("--compose-file", ROOT / "compose/stack.yml", "--compose-file", scene.folder / "env/env-secrets.yml")
    merged = yaml.safe_load(scene.swarm.docker("stack", "config", *map(str, files)).stdout)
    mounted = {each["source"] for each in merged["services"]["controller"]["secrets"]}
    assert mounted == set(merged["secrets"]) == {"swarmcli-cd-token", "store-env"}


def test_passwords_are_never_saved_in_the_checkout(scene):
    done = scene.cli("init", "--from-swarm", "--write-secrets", "env", cwd=scene.repository.path, code=1)
    assert "inside the checkout" in done.stderr
    assert not (scene.repository.path / "env").exists()


def test_once_automated_it_adopts_all_that_needs_no_restart_and_the_rest_on_request(scene):
    def versions():
        return {each["Spec"]["Name"]: each["Version"]["Index"] for each in scene.swarm.api.services()}

    before, unchanged = versions(), scene.applications.keys() - {"vault", "wiki"}
    controller = Controller(scene.folder / "controller", scene.swarm.host, "adopter")
    controller.write_app_set(scene.done.stdout.replace("automated: false", "automated: true"))
    shutil.copytree(scene.folder / "env", controller.secrets, dirs_exist_ok=True)
    with controller:
        eventually(lambda: len(controller.get("applications")["applications"]) == len(scene.applications))
        for name in unchanged:
            controller.until(name, sync="synced")
        assert controller.refresh("wiki")["sync"]["state"] == "out-of-sync"
        assert versions() == before
        controller.ask("wiki", "sync")
        controller.until("wiki", sync="synced")
    assert [name for name, version in versions().items() if version != before[name]] == ["wiki_wiki"]


@pytest.mark.parametrize(
    ("name", "value", "plain"),
    [
        ("BASE_DOMAIN", "example.com", True),
        ("DEBUG", "true", True),
        ("API_TOKEN", "", True),
        ("ANYTHING", "example.com", False),
        ("DB_URL", "https://app:hunter2@db", False),
        ("HOOK_URL", "https://example.com/T0/hunter2", False),
        ("SECRET_PATH", "/private", False),
        ("PASSWORD", "1", False),
    ],
)
def test_a_value_is_plain_only_if_its_name_and_its_form_agree(name, value, plain):
    assert is_plain(name, value) is plain
