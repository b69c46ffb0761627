"""Secret material reaches the specs and nothing else."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reconcile.stacks.manifest import declared_names
from tests.support.charts import WEB, chart, manifest, refusal, render
from tests.support.stacks import container, environment

SECRETS = '{password: hunter2x, pin: 90417, debug: true, env: {TOKEN: hunter2x}, json: \'{"hunter2x": "b"}\'}'
MASK = re.compile(r"\(secret [0-9a-f]{12}\)")


def with_secrets(renderer, template, secrets=SECRETS, **members):
    files = chart(template, **{"values.yaml": "user: app\nenv: {MODE: fast}"} | members) | {"secrets.yaml": secrets}
    return renderer(files, values=["secrets.yaml"], sensitive=["secrets.yaml"])


def shown(release):
    return repr((release, release.files))


@pytest.mark.parametrize(
    ("expression", "real"),
    [
        (".Values.password", "hunter2x"),
        (".Values.password | b64enc", "aHVudGVyMng="),
        (".Values.password | upper | trunc 6", "HUNTER"),
        ('printf "db://%s:%s@db" .Values.user .Values.password', "db://app:hunter2x@db"),
        ("add .Values.pin 1", "90418"),
        (".Values.debug", "true"),
        ("len .Values.password | mul 1111", "8888"),
        ('range splitList "" .Values.password }}{{ . }}-{{ end', "h-u-n-t-e-r-2-x-"),
        ("index .Values.password 0", "104"),
        ('(merge (dict) (deepCopy .Values) | pluck "password" | first)', "hunter2x"),
        ("keys (dict .Values.password 1) | first", "hunter2x"),
        ("range $key, $_ := fromJson .Values.json }}{{ $key }}{{ end", "hunter2x"),
        ('toJson $ | regexFind "hun[a-z]+"', "hunter"),
        ('(semver (print "1.0." .Values.pin)).Patch', "90417"),
        ('template "show" (dict "it" .Values.password)', "hunter2x"),
    ],
)
def test_whatever_a_template_makes_of_a_secret_is_masked(expression, real):
    template = f"""{WEB}    environment:
      ÜBER: "ñ🙂 {{{{ .Values.user }}}}"
      A: "{{{{ {expression} }}}}"
      B: public
"""
    release = with_secrets(render, template, **{"templates/_h": '{{ define "show" }}{{ .it }}{{ end }}'})
    masked = manifest(release)["services"]["web"]["environment"]
    assert environment(release.stack)["A"] == real
    assert MASK.fullmatch(masked.pop("A"))
    assert masked == {"ÜBER": "ñ🙂 app", "B": "public"}
    assert real in release.stack.secret_values
    assert not release.stack.services[0].sensitive
    assert "hunter" not in shown(release)


@settings(max_examples=40)
@given(st.text(" \n\"'#:$ñ🙂ab\\", max_size=8), st.sampled_from(["quote", "toJson", "toYaml | indent 8 | trim"]))
def test_a_secret_is_masked_whatever_it_holds(noise, function):
    escaped = "".join(f"\\U{ord(character):08x}" for character in noise)
    template = f"{WEB}    environment:\n      A: {{{{ .Values.password | {function} }}}}\n      B: public"
    release = with_secrets(render, template, f'password: "x{escaped}hunter"')
    assert environment(release.stack)["A"] == f"x{noise}hunter".replace("$$", "$")
    assert "hunter" not in shown(release)
    assert manifest(release)["services"]["web"]["environment"]["B"] == "public"


def test_only_the_values_from_the_sensitive_file_are_masked():
    values = with_secrets(render, WEB).values
    assert (values["user"], values["env"]["MODE"]) == ("app", "fast")
    masks = [values["password"], values["pin"], values["debug"], values["env"]["TOKEN"]]
    assert all(map(MASK.fullmatch, masks))
    assert len(set(masks)) == 4


def test_a_mask_changes_with_the_secret_and_only_then():
    template = WEB + "    user: {{ .Values.password }}"
    first, again, other = (with_secrets(render, template, f"password: {text}") for text in ("a", "'a' # new", "b"))
    assert first == again
    assert first.inputs != other.inputs
    assert first.stack.manifest != other.stack.manifest


def test_to_yaml_keeps_the_keys_that_git_shows_and_hides_those_from_a_secret():
    template = WEB + "    environment: {{ merge (fromJson .Values.json) .Values.env | toYaml | nindent 6 }}"
    release = with_secrets(render, template)
    assert environment(release.stack) == {"MODE": "fast", "TOKEN": "hunter2x", "hunter2x": "b"}
    assert {"MODE", "TOKEN"} < manifest(release)["services"]["web"]["environment"].keys()
    assert release.stack.services[0].sensitive
    assert "hunter" not in shown(release)


def test_a_secret_is_followed_through_anchors():
    template = "x-a: &a {user: &u {{ .Values.password }}}\n" + WEB + "    <<: *a\n    hostname: *u"
    release = with_secrets(render, template)
    assert (container(release.stack)["User"], container(release.stack)["Hostname"]) == ("hunter2x", "hunter2x")
    assert "hunter" not in shown(release)


@pytest.mark.parametrize(
    ("keys", "sensitive"),
    [
        ("    command: [run, {{ .Values.password }}]", True),
        ("    deploy: {replicas: {{ .Values.pin }}}", True),
        ("    volumes: [d:/d]\nvolumes: {d: {driver_opts: {o: {{ .Values.password }}}}}", True),
        ("    environment: [A={{ .Values.password }}]", False),
        ("    environment: [{{ .Values.password }}=A]", True),
        ("    user: {{ .Values.user }}", False),
    ],
)
def test_a_service_is_sensitive_if_a_secret_is_outside_its_environment_values(keys, sensitive):
    release = with_secrets(render, WEB + keys)
    assert release.stack.services[0].sensitive is sensitive
    assert not re.search("hunter|90417", shown(release))


def test_names_stay_readable_in_a_masked_manifest():
    template = """{{ toYaml .Values.stack }}
configs: {c: {file: values/password, name: c-{{ sha256sum .Values.password | trunc 4 }}}}"""
    stack = "{services: {web: {image: 'tiny:1', networks: [default, e]}}, networks: {e: {external: true, name: edge}}}"
    release = with_secrets(render, template, f"password: hunter2x\nstack: {stack}")
    (config,) = release.stack.contents
    names = declared_names("store", release.stack.manifest)
    assert (names["service"], names["network"], names["config"]) == ({"store_web"}, {"store_default"}, {config.name})
    assert config.data == b"hunter2x"
    assert MASK.fullmatch(release.files["values/password"].decode())
    assert "tiny" not in release.stack.manifest


def test_a_sensitive_file_of_the_chart_is_recorded_as_a_digest():
    files = chart(WEB + "    env_file: files/env", **{"files/env": "A=hunter2x"})
    release = render(files, sensitive=["shop/files/env"])
    assert environment(release.stack) == {"A": "hunter2x"}
    assert "hunter" not in shown(release)
    assert release.inputs != render(files).inputs


@pytest.mark.parametrize(
    ("template", "place"),
    [
        ('{{ fail (printf "bad %s" (upper .Values.password)) }}', "stack.yaml:1"),
        ("{{ mustToDate `2006` .Values.password }}", "stack.yaml:1"),
        ("{{ .Values.password }}: 1\n{{ .Values.password }}: 2", "stack.yaml:2"),
        (WEB + "    {{ .Values.password }}: 1", "stack.yaml:4"),
        (WEB + "    networks: [{{ upper .Values.password }}]", "stack.yaml:4"),
        (WEB + "    volumes: ['{{ .Values.password }}:/a']", "stack.yaml:4"),
        (WEB + "configs: {c: {file: {{ .Values.password }}}}", "stack.yaml:4"),
    ],
)
def test_an_error_gives_the_place_but_not_the_secret(template, place):
    message = with_secrets(refusal, template)
    assert place in message
    assert "hunter" not in message.lower()


def test_a_schema_failure_gives_the_rule_but_not_the_secret():
    schema = '{"properties": {"password": {"minLength": 12}, "env": {"type": "array"}, "debug": {"type": "boolean"}}}'
    assert with_secrets(refusal, WEB, **{"values.schema.json": schema}).splitlines() == [
        'shop/values.schema.json: values.env: does not meet type: "array"',
        "shop/values.schema.json: values.password: does not meet minLength: 12",
    ]
