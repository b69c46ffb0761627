"""Decrypting with the real sops."""

import base64
import json
import re
from dataclasses import replace

import pytest

from companion.sops.program import Sops, SopsError
from companion.sops.provider import SopsProvider
from seams.secrets import Material, Request, UnreadableError
from tests.support.controller import application
from tests.support.git_servers import HttpServer
from tests.support.manifests import container, idle, stack
from tests.support.sops import AgeKey

PLAIN = {
    "yaml": b"password: hunter2\nport: 5432\n",
    "json": b'{\n\t"password": "hunter2",\n\t"port": 5432\n}\n',
    "dotenv": b"PASSWORD=hunter2\nPORT=5432\n",
    "ini": b"[db]\npassword = hunter2\nport     = 5432\n",
    "binary": bytes(range(256)) + b"\r\n",
}


def resolve(environment, data, path="secret.enc"):
    return SopsProvider(Sops.find(environment)).resolve(Request("shop", path, data))


def refusal(environment, data):
    with pytest.raises(UnreadableError) as raised:
        resolve(environment, data)
    assert "hunter2" not in str(raised.value)
    return str(raised.value)


@pytest.mark.parametrize("form", PLAIN)
def test_each_format_is_told_by_its_content_however_its_lines_end(key, form):
    encrypted = key.encrypt(PLAIN[form], form)
    for saved in (encrypted, b"\xef\xbb\xbf" + encrypted.replace(b"\n", b"\r\n")):
        assert resolve(key.environment, saved) == Material(PLAIN[form], sensitive=True)


@pytest.mark.parametrize("form", PLAIN)
def test_a_file_that_was_changed_or_is_for_another_key_is_refused(key, form, tmp_path):
    encrypted = key.encrypt(PLAIN[form], form)
    flipped = re.sub(rb"data:(.)", lambda found: b"data:" + (b"B" if found[1] == b"A" else b"A"), encrypted, count=1)
    assert "secret.enc cannot be decrypted: it was changed after" in refusal(key.environment, flipped)
    without_mac = re.sub(rb'(?m)^\s*"?(?:sops_)?mac\b.*\n', b"", encrypted)
    assert "cannot be decrypted" in refusal(key.environment, without_mac)
    assert "section is missing" in refusal(key.environment, re.sub(rb'(?s)[\["]?sops.*', b"", encrypted))
    other = AgeKey(tmp_path / "other")
    assert f"keys opens it (it is encrypted to {key.recipient})" in refusal(other.environment, encrypted)


def test_a_line_that_was_removed_is_noticed(key):
    shortened = key.encrypt(PLAIN["yaml"], "yaml").partition(b"\n")[2]
    assert "it was changed after" in refusal(key.environment, shortened)


def test_a_json_file_whose_only_key_is_data_stays_json(key):
    decrypted = resolve(key.environment, key.encrypt('{"data": "x"}', "json"), "settings.json")
    assert json.loads(decrypted.data) == {"data": "x"}


def test_other_files_are_left_to_the_default(key):
    assert resolve(key.environment, b"sops: a word\n") == Material(b"sops: a word\n")
    assert "encrypted with git-crypt" in refusal(key.environment, b"\0GITCRYPT\0...")


def test_the_program_gets_only_its_own_variables_and_a_deadline(key, tmp_path):
    command = f"sh -c 'env > {tmp_path}/seen; sleep 600'"
    environment = {"PATH": key.environment["PATH"], "SOPS_AGE_KEY_CMD": command, "SWARMCLI_CD_ADMIN_TOKEN": "ours"}
    with pytest.raises(SopsError, match="took more than 2 seconds"):
        replace(Sops.find(environment), deadline=2).decrypt(key.encrypt("a: b", "yaml"), "yaml")
    seen = (tmp_path / "seen").read_text()
    assert "SOPS_AGE_KEY_CMD" in seen
    assert "SWARMCLI" not in seen


def test_a_file_reaches_no_vault_but_the_configured_one(key, tmp_path):
    with HttpServer(tmp_path) as vault:
        vault.RequestHandlerClass = type("Put", (handler := vault.RequestHandlerClass,), {"do_PUT": handler.do_GET})
        vault.answer = lambda request: (403, "{}")
        address = vault.url("").rstrip("/")
        tree = json.loads(key.encrypt(PLAIN["json"], "json"))
        entry = {"vault_address": address, "engine_path": "sops", "key_name": "k", "enc": "vault:v1:x"}
        tree["sops"] |= {"age": [], "hc_vault": [entry | {"created_at": tree["sops"]["lastmodified"]}]}
        environment = key.environment | {"VAULT_TOKEN": "ours"}
        for configured in ({}, {"VAULT_ADDR": address[:-1]}):
            refusal(environment | configured, json.dumps(tree).encode())
        assert vault.requests == []
        refusal(environment | {"VAULT_ADDR": address}, json.dumps(tree).encode())
        assert vault.requests


def test_a_stack_of_encrypted_files_is_deployed_and_only_a_new_plaintext_changes_it(
    own_controller, swarm, repository, name, key, tmp_path
):
    configs = {form: {"file": f"{form}.enc"} for form in PLAIN}
    web = idle(configs=list(configs), secrets=["binary"], env_file=["dotenv.enc"])
    text = stack({"configs": configs, "secrets": {"binary": {"file": "binary.enc"}}}, web=web)

    def encrypted(key):
        return {f"{form}.enc": key.encrypt(plain, form) for form, plain in PLAIN.items()}

    repository.commit({"stack.yml": text} | encrypted(key))
    own_controller.environment |= key.environment
    controller = own_controller.start()
    controller.declare(application(name, repository))
    controller.settled(name)
    assert controller.get("capabilities")["seams"]["secrets"] == "sops"
    assert {base64.b64decode(each["Spec"]["Data"]) for each in swarm.configs(name)} == set(PLAIN.values())
    assert container(swarm.services(name)["web"])["Env"] == ["PASSWORD=hunter2", "PORT=5432"]
    deployed = swarm.versions(name)

    commit = repository.commit(encrypted(key))
    controller.refresh(name)
    controller.settled(name, revision=commit)
    assert swarm.versions(name) == deployed

    changed = {"stack.yml": text.replace("tiny:1", "tiny:2")}
    repository.commit(changed | encrypted(AgeKey(tmp_path / "other")))
    assert "yaml.enc cannot be decrypted: none of the controller's keys" in controller.refresh(name)["error"]
    repository.commit(encrypted(key) | {"dotenv.enc": b"DEBUG=1\n" + key.encrypt(PLAIN["dotenv"], "dotenv")})
    assert "dotenv.enc cannot be decrypted: it was changed after" in controller.refresh(name)["error"]
    assert swarm.versions(name) == deployed

    repository.commit({"dotenv.enc": key.encrypt("PASSWORD=hunter3\n", "dotenv")})
    controller.refresh(name)
    assert container(swarm.services(name)["web"])["Env"] == ["PASSWORD=hunter3"]
