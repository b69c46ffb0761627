import pytest

from tests.support.stacks import container, environment, load, one_service, refusal


def keys(stack):
    return [service.key for service in stack.services]


def test_extends_merges_as_compose_does():
    files = {
        "stack.yml": """
            services:
              web:
                extends: {file: common/base.yml, service: base}
                tty: false
                env_file: web.env
                environment: {BLANKED: ""}
                cap_add: [CHOWN, KILL]
                healthcheck: {test: [CMD, b]}
                volumes: [/b:/z]
                ports: [53:53/udp, 80:80]
            """,
        "web.env": "SET=file\nFILE=web",
        "common/base.yml": """
            services:
              root: {image: tiny:1, user: root, env_file: base.env}
              base:
                extends: root
                tty: true
                environment: {SET: base, BLANKED: base}
                cap_add: [CHOWN]
                healthcheck: {test: [CMD, a], retries: 2}
                volumes: [/a:/z, /a:/a]
                ports: [53:53, 80:80]
              unused: {image: $UNSET}
            """,
        "common/base.env": "FILE=base\nONLY=base",
    }
    stack = load(files)
    web = container(stack)
    assert (keys(stack), web["User"], "TTY" in web) == (["web"], "root", False)
    assert environment(stack) == {"SET": "base", "BLANKED": "", "FILE": "web", "ONLY": "base"}
    assert web["CapabilityAdd"] == ["CAP_CHOWN", "CAP_KILL"]
    assert web["Healthcheck"] == {"Test": ["CMD", "b"], "Retries": 2}
    assert [(mount["Source"], mount["Target"]) for mount in web["Mounts"]] == [("/b", "/z"), ("/a", "/a")]
    assert len(stack.services[0].spec["EndpointSpec"]["Ports"]) == 3


def test_extending_a_service_leaves_it_as_it_was():
    stack = load("services: {base: {image: a, environment: [A=1]}, web: {extends: base, environment: [A=2]}}")
    assert (environment(stack, "base"), environment(stack)) == ({"A": "1"}, {"A": "2"})


def test_an_included_project_has_its_own_folder_and_defaults():
    files = {
        "stack.yml": one_service("", "include: [db/stack.yml, db/stack.yml]"),
        ".env": "A=outer",
        "db/stack.yml": "services: {db: {image: a, user: $A$B, configs: [c]}}\nconfigs: {c: {file: c.conf}}",
        "db/.env": "A=inner\nB=-inner",
        "db/c.conf": "content",
    }
    stack = load(files)
    assert (keys(stack), container(stack, "db")["User"]) == (["db", "web"], "outer-inner")
    assert stack.contents[0].data == b"content"


def test_the_long_form_of_include_merges_files_and_names_the_folder_and_env_file():
    files = {
        "stack.yml": "include: [{path: [a/one.yml, a/two.yml], project_directory: b, env_file: c.env}]",
        "a/one.yml": one_service("env_file: web.env"),
        "a/two.yml": "services: {web: {user: $WHO}}",
        "b/web.env": "A=1",
        "c.env": "WHO=me",
    }
    assert (container(load(files))["User"], environment(load(files))) == ("me", {"A": "1"})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (one_service("extends: web"), "stack.yml:2: services.web.extends: services extend each other in a circle"),
        (one_service("extends: gone"), "stack.yml has no service 'gone'"),
        (one_service("extends: {file: gone.yml, service: a}"), "stack.yml:2: services.web.extends.file: gone.yml"),
        (one_service("extends: {file: other.yml, service: web}, image2: a"), "did you mean image?"),
        (one_service("", "include: [stack.yml]"), "include each other in a circle"),
        (one_service("", "include: [gone.yml]"), "stack.yml:3: include[0]: gone.yml does not exist"),
        (one_service("", "include: [../a.yml]"), "outside the repository"),
        (
            one_service("", "include: [other.yml]"),
            "stack.yml:2: services.web: is also defined by the included other.yml",
        ),
    ],
)
def test_a_bad_extends_or_include_is_explained(text, cause):
    assert cause in refusal({"stack.yml": text, "other.yml": "services: {web: {image: other}}"})


def test_includes_that_multiply_are_refused():
    files = {f"{n}.yml": f"include: [{n + 1}.yml, {n + 1}.yml]" for n in range(25)} | {"25.yml": "services: {}"}
    assert "4,096 files" in refusal(files, paths=["0.yml"])


PROFILES = """
services:
  web: {image: a, depends_on: {debug: {condition: service_healthy, required: false}}}
  metrics: {image: a, profiles: [metrics, full]}
  debug: {image: $DEBUG_IMAGE, profiles: [debug], privileged: true, configs: [debug], secrets: [key]}
configs: {debug: {file: absent}}
secrets: {key: {environment: DEBUG_KEY}}
"""


def test_a_service_whose_profiles_are_off_is_left_out_with_all_that_it_needs():
    stack = load(PROFILES)
    assert (keys(stack), stack.warnings, stack.contents, stack.services[0].awaits) == (["web"], (), (), {})
    assert keys(load(PROFILES, profiles=["full"])) == ["metrics", "web"]
    assert "DEBUG_IMAGE" in refusal(PROFILES, profiles=["*"])
    assert "no service has the profile 'metrix'" in load(PROFILES, profiles=["metrix"]).warnings[0]


def test_only_the_two_waiting_conditions_are_awaited():
    waits = "a: {condition: service_healthy}, b: {condition: service_completed_successfully}"
    others = "  a: {image: a, depends_on: [web, absent]}\n  b: {image: a}\n  c: {image: a}"
    stack = load(one_service(f"depends_on: {{{waits}, c: {{condition: service_started}}}}", others))
    assert [service.awaits for service in stack.services] == [
        *({}, {}, {}),
        {"a": "service_healthy", "b": "service_completed_successfully"},
    ]


def test_composes_looser_types_are_accepted():
    more = "group_add: [0100, video], user: 1000, command: [sleep, 1.10], environment: {A: true, B: 2024-01-02}"
    more += ", read_only: yes, configs: [{source: c, mode: '0440'}], healthcheck: {start_interval: 2s}, labels: null"
    web = container(load(one_service(more, "name: ignored\nconfigs: {c: {content: a}}")))
    assert (web["Groups"], web["User"], web["Args"]) == (["0100", "video"], "1000", ["sleep", "1.10"])
    assert (web["Env"], web["ReadOnly"]) == (["A=true", "B=2024-01-02"], True)
    assert (web["Configs"][0]["File"]["Mode"], web["Healthcheck"]) == (0o440, {"StartInterval": 2 * 10**9})


def test_a_later_file_can_replace_what_would_be_refused():
    files = {
        "stack.yml": "services: {web: {image: NOT SET, volumes: ['./src:/app'], ports: ['127.0.0.1:80:80']}}",
        "prod.yml": one_service("volumes: ['/srv:/app'], ports: ['80:80']"),
    }
    assert container(load(files, paths=["stack.yml", "prod.yml"]))["Mounts"][0]["Source"] == "/srv"


def test_an_error_after_merging_names_the_file_that_holds_the_value():
    files = {"stack.yml": one_service("restart: never"), "prod.yml": "services:\n\n  web: {networks: [n]}"}
    lines = refusal(files, paths=["stack.yml", "prod.yml"]).splitlines()
    assert [line.partition(": ")[0] for line in lines] == ["prod.yml:3", "stack.yml:2"]


def test_a_stack_file_saved_on_windows_gives_the_same_stack():
    text = "services:\n  web:\n    image: tiny:1\n    command: |\n      echo 語\n    user: é\n"
    saved = "\ufeff" + text.replace("tiny:1", "tiny:1  ").replace("\n", "\r\n")
    assert load({"stack.yml": saved.encode()}) == load(text)


def test_a_value_that_yaml_reads_as_a_tag_earns_a_warning_that_does_not_quote_it():
    stack = load("services:\n  web:\n    image: tiny:1\n    environment:\n      PASSWORD: !hunter2\n")
    assert stack.warnings == (
        "stack.yml:5: services.web.environment.PASSWORD: loses its first word, which YAML reads as a !tag; "
        "put it in quotes",
    )
