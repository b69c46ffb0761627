import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reconcile import yamlfile
from reconcile.errors import InputError
from tests.support.stacks import STACK_FILES, container, deploy_with_cli, load, one_service, refusal, take

NETWORK = "networks: [n]"
THE_ENGINE_REFUSES_TOO = [
    ("deploy: {restart_policy: {condition: always}}", "", "must be any, on-failure or none"),
    ("deploy: {update_config: {failure_action: stop}}", "", "must be pause, continue or rollback"),
    ("deploy: {update_config: {delay: -1s}}", "", "cannot be negative"),
    ("deploy: {update_config: {max_failure_ratio: 2}}", "", "between 0 and 1"),
    ("deploy: {mode: replicated-job, update_config: {}}", "", "remove update_config"),
    ("deploy: {resources: {limits: {memory: '512'}}}", "", "at least 4M"),
    ("deploy: {resources: {limits: {cpus: '0.0001'}}}", "", "at least 0.001"),
    ("deploy: {placement: {constraints: [node.role = manager]}}", "", "must be a constraint"),
    ("deploy: {placement: {constraints: ['node.labels.a == ']}}", "", "must be a constraint"),
    ("deploy: {endpoint_mode: dnsrr}, ports: [80]", "", "mode: host"),
    ("ports: ['18300:80', '18300:81']", "", "already publishes"),
    ("volumes: ['/a:/a', '/b:/a']", "", "same target"),
    ("volumes: [{type: image, source: a, target: /a}]", "", "must be volume, bind"),
    ("healthcheck: {interval: 1us}", "", "at least 1ms"),
    ("hostname: '{{.Node.Name}}'", "", "Swarm reads {{"),
    ("environment: {A: '{{ name }}'}", "", "Swarm reads {{"),
    ("environment: {A: '{{if eq .Task.Slot 1}}a{{end}}'}", "", "Swarm reads {{"),
    ("volumes: ['data:/a']", "volumes: {data: {labels: {a: '{{'}}}", "Swarm reads {{"),
    (NETWORK, "networks: {n: {name: a.b}}", "no valid name"),
    (NETWORK, f"networks: {{n: {{name: {'n' * 64}}}}}", "longer than 63"),
    (NETWORK, "networks: {n: {name: host}}", "external: true"),
    (NETWORK, "networks: {n: {name: ingress, external: true}}", "no service can join"),
    (NETWORK, "networks: {n: {ipam: {config: [{subnet: 10.0.0.0}]}}}", "must be a subnet"),
]
OTHER_MISTAKES = [
    ("enviroment: {}", "", "did you mean environment?"),
    ("deploy: {replica: 1}", "", "did you mean replicas?"),
    ("", "service: {}", "did you mean services?"),
    ("deploy: {replicas: two}", "", "must be a whole number"),
    ("deploy: {mode: global, replicas: 1}", "", "remove replicas"),
    (NETWORK, "networks: {n: {ipam: {config: [{subnet: 10.0.0.0/255.0.0.0}]}}}", "must be a subnet"),
    ("dns: [dns.example.com]", "", "must be an IP address"),
    ("dns: ''", "", "must be an IP address"),
    ("ports: !reset []", "", "ports: !reset is not supported"),
    ("environment: !override {A: b}", "", "environment: !override is not supported"),
    ("tty: maybe", "", "must be true or false"),
    ("stop_grace_period: 10", "", "with a unit"),
    ("restart: sometimes", "", "must be no, always"),
    ("ports: 80", "", "must be a list"),
    ("ports: ['1-3:1-2']", "", "as many published ports"),
    ("ports: ['70000']", "", "up to 65535"),
    ("ports: ['127.0.0.1:5432:5432']", "", "every interface"),
    ("ports: ['[::1]:80:80']", "", "every interface"),
    ("ports: [{target: 80, host_ip: 10.0.0.1}]", "", "every interface"),
    ("volumes: ['./conf:/conf']", "", "use a config"),
    ("volumes: ['~/conf:/conf']", "", "use a config"),
    ("volumes: [{type: bind, source: conf, target: /a}]", "", "use a config"),
    ("volumes: ['/a:/a:nocopy']", "", "do not apply"),
    ("volumes: [':/a']", "", "no empty part"),
    ("volumes: ['data:/a']", "", "'data' is not declared"),
    ("volumes: ['data:/a']", "volumes: {data: {external: true, driver: local}}", "something external"),
    (NETWORK, "", "'n' is not declared"),
    (NETWORK, "networks: {n: {driver: bridge}}", "use overlay"),
    ("networks: [a, b]", "networks: {a: {name: n}, b: {name: n}}", "twice"),
    ("secrets: [a]", "", "'a' is not declared"),
    ("configs: [a, a]", "configs: {a: {content: a}}", "same target"),
    ('command: "echo \'a"', "", "unclosed quote"),
    ('user: "a\\0"', "", "NUL"),
    ("environment: [A: b]", "", "not a mapping"),
    ("healthcheck: {disable: true, test: a}", "", "together with test"),
    ("credential_spec: {file: a, registry: b}", "", "only one of"),
    ("labels: {com.docker.stack.namespace: other}", "", "which stack"),
    ("deploy: {labels: [com.swarmcli.cd.created]}", "", "controller's own use"),
    ("volumes: ['data:/a']", "volumes: {data: {labels: [com.docker.stack.namespace=b]}}", "which stack"),
    (NETWORK, "networks: {n: {labels: [com.swarmcli.cd.a]}}", "controller's own use"),
    ("", "configs: {a: {content: a, labels: {com.swarmcli.type: release}}}", "controller's own use"),
    ("", "configs: {a: {content: a, name: swarmcli.release.app.v9}}", "controller's records"),
    ("configs: [a]", "configs: {a: {external: true, name: swarmcli.cd.key}}", "controller's records"),
    ("depends_on: {db: {condition: service_healthy}}", "", "is no service of this stack"),
    ("depends_on: {web: {condition: service_healthy}}", "", "in a circle"),
]


@pytest.mark.parametrize(("keys", "top", "cause"), THE_ENGINE_REFUSES_TOO + OTHER_MISTAKES)
def test_a_mistake_gives_one_error_with_its_line_and_cause(keys, top, cause):
    (message,) = refusal(one_service(keys, top)).splitlines()
    assert message.startswith(("stack.yml:2: services.web", "stack.yml:3: "))
    assert cause in message


def test_the_engine_refuses_what_we_refuse_in_its_name(drained_swarm, name, tmp_path):
    for keys, top, _ in THE_ENGINE_REFUSES_TOO:
        # On the host's network there is none to create, which is the slow part.
        stack = one_service(keys, top) if keys == NETWORK else one_service(f"{keys}, networks: [host]", top)
        (tmp_path / "stack.yml").write_text(stack + ("" if keys == NETWORK else "networks: {host: {external: true}}"))
        done = deploy_with_cli(drained_swarm, name, tmp_path, ["stack.yml"], check=False)
        assert "Error response from daemon" in done.stderr, keys
    assert not take(drained_swarm, name)["services"]


@pytest.mark.parametrize("image", ["Nginx", "a:b:c", "a/", ":1", "a@sha256:abc", "https://a/b", "f" * 64, "''", "a b"])
def test_an_invalid_image_is_refused(image):
    assert "services.web.image: must be an image" in refusal(f"services:\n  web:\n    image: {image}")


def test_all_of_a_files_faults_are_reported_at_once_in_line_order():
    message = refusal("services:\n  a.b:\n    build: .\n    prots: []\n    networks: [n]\n    tty: 2\n")
    assert [line.split(": ")[:2] for line in message.splitlines()] == [
        ["stack.yml:2", "services.a.b"],
        ["stack.yml:2", "services.a.b"],
        ["stack.yml:4", "services.a.b.prots"],
        ["stack.yml:5", "services.a.b.networks[0]"],
        ["stack.yml:6", "services.a.b.tty"],
    ]


def test_services_share_a_port_only_in_host_mode():
    text = "services:\n  a: {image: a, ports: [{published: 80, mode: host}]}\n  b: {image: a, ports: [%s]}"
    assert len(load(text % "{published: 80, mode: host}, '80:80/udp'").services) == 2
    assert "stack.yml:3: services.b.ports[0]: publishes a port that the service 'a'" in refusal(text % "'80:80'")


def test_the_releases_own_namespace_label_is_harmless():
    assert load(one_service("labels: [com.docker.stack.namespace=app]")).services == load(one_service("")).services


@pytest.mark.parametrize("text", ["", "# nothing", "services:", "version: '3'", "- a"])
def test_a_file_that_may_have_been_cut_short_is_not_an_empty_stack(text):
    assert "services" in refusal(text)
    assert load("services: {}").services == ()


def test_a_key_that_swarm_ignores_gives_one_warning_however_often_it_is_used():
    stack = load("services:\n  a: {image: a, tmpfs: /run}\n  b: {image: a, tmpfs: /run, mem_limit: 1g}")
    assert stack.warnings == (
        "stack.yml:2: services.a.tmpfs: has no effect on a swarm; use an entry of type tmpfs under volumes "
        "(also at services.b.tmpfs)",
        "stack.yml:3: services.b.mem_limit: has no effect on a swarm; use deploy.resources.limits.memory",
    )
    assert "Mounts" not in container(stack, "a")


@pytest.mark.parametrize(
    ("keys", "warning"),
    [
        ("restart: 'no'", "set deploy.restart_policy.condition to none"),
        ("volumes: [data]", "absolute path"),
        ("volumes: ['d:/data']", "Windows drive"),
        ("command: run\N{NO-BREAK SPACE}--fast", "no-break space"),
        ("extra_hosts: [a]", "has no address"),
        ("configs: [{source: c, mode: 440}]", "giving 0670; write 0440"),
        ("configs: [{source: c, traget: /a}]", "did you mean target?"),
    ],
)
def test_what_the_docker_cli_accepts_and_misreads_earns_a_warning(keys, warning):
    (found,) = load(one_service(keys, "volumes: {d: }\nconfigs: {c: {content: a}}")).warnings
    assert warning in found


def test_a_file_counts_towards_the_limits_each_time_it_is_used():
    configs = ", ".join(f"c{n}: {{file: big}}" for n in range(100))
    assert "limit of 64 MiB" in refusal({"stack.yml": f"configs: {{{configs}}}", "big": b"x" * 900_000})


def test_port_ranges_count_towards_the_limits():
    assert "limit of 1,000,000 values" in refusal(one_service(f"ports: [{'1-65535, ' * 100}]"))


EVERY_KEY = {path.name: path.read_bytes() for path in (STACK_FILES / "every-key").iterdir()}
DOCUMENT = yamlfile.load(EVERY_KEY["stack.yml"], "stack.yml").value


def slots(value):
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(child, dict | list):
            yield from slots(child)


@settings(max_examples=200)
@given(st.data(), st.sampled_from([None, "", "x", "$U", "a:b", -1, 1.5, True, [], [None], [[]], {}, {"a": None}]))
def test_any_value_at_any_key_is_converted_or_explained(data, value):
    document = copy.deepcopy(DOCUMENT)
    found = list(slots(document))
    parent, key = found[data.draw(st.integers(0, len(found) - 1))]
    parent[key] = value
    try:
        places = [load(EVERY_KEY | {"stack.yml": yamlfile.dump(document).encode()}).name]
    except InputError as error:
        places = [problem.file for problem in error.problems]
    assert set(places) in ({"app"}, {"stack.yml"})
