import pytest

from reconcile import yamlfile
from reconcile.errors import InputError
from tests.support.stacks import STACK_FILES, container, environment, load, one_service, refusal


def shown(stack):
    return "\n".join((stack.manifest, *stack.warnings, repr(stack)))


@pytest.mark.parametrize(
    ("keys", "top", "sensitive"),
    [
        ("environment: {A: 'x${PW}'}", "", False),
        ("environment: ['A=$PW']", "", False),
        ("environment: [PW]", "", False),
        ("environment: {PW: ''}", "", False),
        ("environment: {A: $DERIVED}", "", False),
        ("environment: {A: '${U:-$PW}'}", "", False),
        ("env_file: [{path: a.env}]", "", False),
        ("environment: ['${PW}=a']", "", True),
        ("environment: [$PW]", "", True),
        ("command: run --password $PW", "", True),
        ("command: [run, $PW]", "", True),
        ("healthcheck: {test: check $PW}", "", True),
        ("deploy: {labels: ['a.$PW=b']}", "", True),
        ("extra_hosts: {a: $PW}", "", True),
        ("volumes: ['/srv/$PW:/srv']", "", True),
        ("volumes: ['data:/$PW']", "volumes: {data: }", True),
        ("volumes: ['data:/data']", "volumes: {data: {driver_opts: {o: password=$PW}}}", True),
        ("configs: [a]", "configs: {a: {content: password $PW}}", False),
        ("secrets: [a]", "secrets: {a: {environment: PW}}", False),
    ],
)
def test_the_manifest_shows_only_that_a_secret_changed(keys, top, sensitive):
    files = {"stack.yml": one_service(keys, top), ".env": "DERIVED=db://$PW", "a.env": "A=$PW"}
    first, again, second = (load(files, secrets=f"PW={password}") for password in ("hunter2", "hunter2", "hunter3"))
    assert "hunter2" in str([first.services[0].spec, *(content.data for content in first.contents)])
    assert "hunter" not in shown(first)
    assert first.manifest == again.manifest != second.manifest
    assert "hunter2" in first.secret_values
    assert first.services[0].sensitive == sensitive


def test_names_and_other_values_beside_a_secret_stay_readable():
    stack = load(one_service("environment: ['${PREFIX}_PW=$PW', B=plain]"), env={"PREFIX": "DB"}, secrets="PW=hunter2")
    variables = yamlfile.load(stack.manifest.encode(), "manifest").value["services"]["web"]["environment"]
    assert (variables["B"], variables["DB_PW"][:8]) == ("plain", "(secret ")


def test_numbers_and_ranges_from_a_secret_are_masked_too():
    stack = load(one_service("ports: ['$P:80-81'], deploy: {replicas: $N}"), secrets="P=4711-4712\nN=4713")
    assert stack.services[0].spec["Mode"] == {"Replicated": {"Replicas": 4713}}
    assert "471" not in shown(stack)


def test_a_secret_stays_masked_through_merging_and_extends():
    files = {
        "stack.yml": "services: {base: {image: a, healthcheck: {test: $PW}, dns_search: $PW}, "
        "web: {extends: base, dns_search: [b]}}",
        "more.yml": "services: {web: {healthcheck: {test: [b]}, dns_search: [c]}}",
    }
    stack = load(files, paths=["stack.yml", "more.yml"], secrets="PW=hunter2")
    assert container(stack)["DNSConfig"] == {"Search": ["hunter2", "b", "c"]}
    assert "hunter2" not in shown(stack)


@pytest.mark.parametrize("encrypted", [".env", "a.env", "b.env", "stack.yml"])
def test_whatever_comes_from_an_encrypted_file_is_secret(encrypted):
    files = {
        "stack.yml": one_service(
            "env_file: [a.env, {path: b.env}], environment: [A=$A, B=in-stack.yml], volumes: [data:/d], networks: [n]",
            "volumes: {data: }\nnetworks: {n: }",
        ),
        ".env": "A=in-.env",
        "a.env": "C=in-a.env",
        "b.env": "D=in-b.env",
    }
    stack = load(files, sensitive=[encrypted])
    assert f"in-{encrypted}" in environment(stack).values()
    assert f"in-{encrypted}" in stack.secret_values
    assert f"in-{encrypted}" not in shown(stack)


def test_the_pieces_of_a_secret_in_a_command_are_secret_values():
    assert load(one_service("command: run $PW"), secrets="PW=ab'c'd ef").secret_values == {"ab'c'd ef", "abcd", "ef"}


@pytest.mark.parametrize(
    ("keys", "top"),
    [
        ("networks: [a]", "networks: {a: {name: $PW}}"),
        ("networks: [$PW]", ""),
        ("volumes: ['$PW:/a']", ""),
        ("volumes: ['data:/a']", "volumes: {data: {external: {name: $PW}}}"),
        ("configs: [a]", "configs: {a: {name: x$PW, content: a}}"),
        ("secrets: [$PW]", ""),
        ("env_file: $PW", ""),
    ],
)
def test_secret_material_cannot_be_a_name(keys, top):
    message = refusal(one_service(keys, top), secrets="PW=hunter2")
    assert "comes from secret material" in message
    assert "hunter2" not in message


@pytest.mark.parametrize("unset_variables", ["error", "empty"])
def test_a_dollar_in_a_password_is_neither_shown_nor_dropped(unset_variables):
    message = refusal(one_service("user: $PW"), secrets="PW=pa$hunter2", unset_variables=unset_variables)
    assert message.startswith("mounted:1: has a $")
    assert "hunter2" not in message


def scalar_slots(value):
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        yield from scalar_slots(child) if isinstance(child, dict | list) else [(value, key)]


@pytest.mark.parametrize("password", ["hunter2", "'{{hunter2:\"'"])
def test_no_key_shows_a_secret_in_its_manifest_warning_or_error(password):
    folder = STACK_FILES / "every-key"
    files = {path.name: path.read_bytes() for path in folder.iterdir()}
    document = yamlfile.load(files["stack.yml"], "stack.yml").value
    for parent, key in scalar_slots(document):
        original, parent[key] = parent[key], "${PW}"
        try:
            text = shown(load(files | {"stack.yml": yamlfile.dump(document).encode()}, secrets=f"PW={password}"))
        except InputError as error:
            text = str(error)
        assert "hunter2" not in text.lower(), key
        parent[key] = original
