"""render, validate and schema."""

import hashlib
import json

import jsonschema
import pytest
import yaml

from tests.support.cli import ROOT, CommandLine
from tests.support.controller import application

WEB = "services: {web: {image: tiny:1}}"


def encrypted(data, kind="str"):
    return f"ENC[AES256_GCM,data:{data},iv:aXY=,tag:dGFn,type:{kind}]"


def test_the_examples_render():
    done = CommandLine()("render", "--file", ROOT / "examples/applications.yaml", "--repo", ROOT / "examples")
    services = [sorted(each["services"]) for each in yaml.safe_load_all(done.stdout)]
    assert (services, done.stderr) == ([["web"], ["stock", "storefront"], ["job"], ["web"], ["sender"]], "")


def test_it_loads_neither_django_nor_docker_and_help_loads_no_engine(repository, app_set):
    repository.commit({"stack.yml": WEB} | app_set())
    assert not CommandLine().imports("render", "-f", repository.path / "applications.yaml") & {"django", "docker"}
    assert not CommandLine().imports("--help") & {"git", "yaml", "re2"}


def test_every_refusal_is_reported_and_the_other_applications_still_print(repository, app_set, cli):
    files = {
        "good.yml": WEB,
        "socket.yml": "services: {web: {image: tiny:1, volumes: ['/run/docker.sock:/s']}}",
        "unset.yml": "services: {web: {image: 'tiny:${TAG}'}}",
    }
    repository.commit(files | app_set(*(application(path[:-4], repository, files=[path]) for path in files)))
    done = cli("render", code=1)
    assert len(list(yaml.safe_load_all(done.stdout))) == 1
    assert "hostPaths:\n  - /run/docker.sock" in done.stderr
    assert "\nunset.yml:1: services.web.image: no value for TAG" in done.stderr
    assert "no application named god" in cli("render", "god", code=1).stderr


def test_secrets_render_as_placeholders_wherever_they_are_used(repository, app_set, cli):
    stack = """
        services:
          web:
            image: tiny:1
            environment: {A: "${PASSWORD:?set it}", B: $TOKEN}
            ports: ["${OUT}:${IN}"]
            volumes: ["${DATA}/web:/data"]
            stop_grace_period: $GRACE
            secrets: [key]
            deploy: {replicas: $N, placement: {constraints: [$WHERE]}}
        secrets: {key: {file: key.txt}}
    """
    env = f"TOKEN={encrypted('dG9r')}\nsops_mac={encrypted('bWFj')}\n"
    repository.commit({"stack.yml": stack, ".env": env, "key.txt": "hunter2"} | app_set(compose={"envSecrets": ["e"]}))
    printed = cli("render").stdout
    web = yaml.safe_load(printed)["services"]["web"]
    assert all(value.startswith("(secret 0000000000") for value in (*web["environment"].values(), *web["volumes"]))
    assert not [text for text in ("hunter2", hashlib.sha256(b"hunter2").hexdigest()[:12], "471") if text in printed]
    assert cli("render").stdout == printed


@pytest.mark.parametrize("write", [yaml.safe_dump, json.dumps])
def test_encrypted_values_keep_their_types(repository, app_set, cli, write):
    values = {"count": encrypted("Mg==", "int"), "word": encrypted("dw=="), "sops": {"mac": encrypted("bWFj")}}
    types = {"count": {"type": "integer"}, "word": {"type": "string", "minLength": 32}}
    chart = {
        "c/Chart.yaml": "{apiVersion: v1, name: c, version: 1.0.0}",
        "c/values.schema.json": json.dumps({"properties": types, "additionalProperties": False}),
        "c/templates/web.yaml": "services: {web: {image: tiny:1, environment: {A: {{ .Values.word | quote }} } } }",
        "values.yaml": write(values),
    }
    repository.commit(chart | app_set(source={"chart": {"path": "c", "values": ["values.yaml"]}}))
    assert yaml.safe_load(cli("render").stdout)["services"]["web"]["environment"]["A"].startswith("(secret ")


def test_what_git_ignores_is_not_read(repository, app_set, cli):
    stack = "services: {web: {image: tiny:1, environment: {A: '${PASSWORD:-none}'}}}"
    repository.commit({"stack.yml": stack, ".gitignore": ".env", ".env": "PASSWORD=hunter2"} | app_set())
    assert "A: none" in cli("render").stdout


def test_nothing_is_read_if_git_cannot_say_what_it_ignores(repository, app_set, cli):
    repository.commit({"stack.yml": WEB} | app_set())
    (repository.path / ".git/index").write_text("cut short")
    done = cli("render", code=1)
    assert (done.stdout, "git cannot read" in done.stderr) == ("", True)


def test_a_checkout_of_the_app_set_alone_is_told_where_the_files_are(repository, app_set, cli):
    source = {"repoURL": "https://git.example.com/other.git", "compose": {"files": ["stack.yml"]}}
    repository.commit(app_set(source=source))
    remedy = "is no clone of https://git.example.com/other.git; give the right checkout with --repo"
    assert remedy in cli("render", code=1).stderr
    assert remedy in cli("diff", "--base", "main", code=1).stdout


def test_only_validate_works_with_no_git(repository, app_set, cli):
    repository.commit(app_set())
    assert cli("validate", env={"PATH": "/nowhere"}).stdout == "OK: applications.yaml (1 application)\n"
    assert "needs git" in cli("init", env={"PATH": "/nowhere"}, code=1).stderr


def test_an_application_from_another_repository_is_left_out(repository, app_set, cli):
    other = application("other", repository)
    other["source"]["repoURL"] = "https://git.example.com/other.git"
    repository.commit({"stack.yml": WEB} | app_set(application("shop", repository), other))
    done = cli("render")
    assert "other" not in done.stdout
    assert done.stderr.endswith("other repositories: other\n")


def test_the_schema_accepts_the_example_and_refuses_a_typo():
    validator = jsonschema.Draft202012Validator(json.loads(CommandLine()("schema").stdout))
    validator.validate(yaml.safe_load((ROOT / "examples/applications.yaml").read_text()))
    assert not validator.is_valid({"applications": [{"name": "shop", "adopts": True}]})
