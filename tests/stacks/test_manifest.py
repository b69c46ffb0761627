import pytest

from reconcile import yamlfile
from reconcile.errors import InputError
from reconcile.stacks.manifest import convert_manifest, declared_names
from tests.support.files import MemoryFiles
from tests.support.stacks import STACK_FILES, container, digest, environment, load, one_service


def chart(text, files=None, sensitive=()):
    document = yamlfile.load(text.encode(), "chart").value
    return convert_manifest(
        "app", document, origin="charts/app", files=MemoryFiles(files or {}, sensitive), digest=digest
    )


def test_a_plain_stacks_manifest_is_its_long_form():
    keys = "command: echo $$A, environment: [B=$B], stop_grace_period: 90s, build: ., volumes: ['/a:/b:ro']"
    assert load(
        one_service(f"{keys}, deploy: {{resources: {{limits: {{memory: 0.5g}}}}}}"), env={"B": "1"}
    ).manifest == (
        """\
services:
  web:
    command:
    - echo
    - $$A
    deploy:
      resources:
        limits:
          memory: 512M
    environment:
      B: "1"
    image: tiny:1
    stop_grace_period: 1m30s
    volumes:
    - read_only: true
      source: /a
      target: /b
      type: bind
"""
    )


def test_comments_order_and_spelling_do_not_change_the_manifest():
    respelt = "x-a: &a {A: 1}\nversion: '3'\nservices:\n  web: # note\n    environment: *a\n    image: 'tiny:1'"
    assert load(respelt).manifest == load(one_service("environment: [A=1]")).manifest


@pytest.mark.parametrize("paths", [["every-key/stack.yml"], ["merged/stack.yml", "merged/prod/stack.yml"]])
def test_a_manifest_holds_everything_that_decides_the_specs(paths):
    stack = load(STACK_FILES, paths=paths)
    again = chart(stack.manifest, {path: (STACK_FILES / path).read_bytes() for path in named_files(stack.manifest)})
    assert (again.services, again.networks, again.volumes) == (stack.services, stack.networks, stack.volumes)
    assert [content.spec for content in again.contents] == [content.spec for content in stack.contents]


def named_files(manifest):
    document = yamlfile.load(manifest.encode(), "manifest").value
    return [content["file"] for kind in ("configs", "secrets") for content in document[kind].values()]


def test_a_chart_is_never_interpolated_and_keeps_its_names():
    text = one_service(
        "environment: {A: '${X} $$Y $$$$'}, env_file: files/a.env, configs: [c]", "configs: {c: {file: values/a.b}}"
    )
    stack = chart(text, {"values/a.b": "content", "files/a.env": "B=$$hunter2"}, sensitive=["files/a.env"])
    assert environment(stack) == {"A": "${X} $Y $$", "B": "$$hunter2"}
    assert container(stack)["Configs"][0]["ConfigName"] == stack.contents[0].name == "app_c"
    assert stack.manifest == yamlfile.dump(yamlfile.load(text.encode(), "chart").value)
    assert stack.secret_values == {"$$hunter2"}


def test_a_charts_inline_secret_is_masked():
    stack = chart(one_service("", "secrets: {s: {content: hunter2}}"))
    assert stack.contents[0].data == b"hunter2"
    assert "hunter2" not in stack.manifest


@pytest.mark.parametrize(
    ("keys", "top", "cause"),
    [
        ("extends: other", "", "charts/app: services.web.extends: unknown key"),
        ("", "include: [a.yml]", "charts/app: include: unknown key"),
        ("", "configs: {c: {environment: A}}", "a chart has no variables"),
        ("", "configs: {a: {name: c, content: a}, b: {name: c, content: b}}", "has the same name as 'a'"),
        ("", f"configs: {{{'c' * 61}: {{content: a}}}}", "up to 64"),
    ],
)
def test_a_charts_errors_name_the_chart_and_the_key(keys, top, cause):
    with pytest.raises(InputError) as caught:
        chart(one_service(keys, top))
    assert cause in str(caught.value)


def test_a_stored_manifest_declares_what_the_stack_made():
    stack = load(STACK_FILES / "every-key")
    assert declared_names("app", stack.manifest) == {
        "service": {service.name for service in stack.services},
        "network": {network.name for network in stack.networks} | {"app_unused"},
        "volume": {volume.name for volume in stack.volumes},
        "config": {content.name for content in stack.contents if content.kind == "config"},
        "secret": {content.name for content in stack.contents if content.kind == "secret"},
    }


def test_nothing_external_is_declared_however_it_is_spelt():
    top = """
networks: {default: {external: true}}
volumes: {a: {external: {name: x}}, b: {external: 'yes'}, c: {external: {}}, d: {external: false}, e: {name: own}}"""
    names = declared_names("app", one_service("", top))
    assert (names["network"], names["volume"]) == (set(), {"app_d", "own"})
