import json
from datetime import timedelta
from textwrap import dedent

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconcile import limits, yamlfile
from reconcile.appset.load import load_app_set
from reconcile.appset.types import Application, AppSet, Source
from reconcile.errors import InputError

WHERE = "repoURL: /srv/infra, revision: main"
COMPOSE = f"source: {{{WHERE}, compose: {{files: [stack.yml]}}}}"
EVERY_KEY = """\
apiVersion: v1
projects:
  - name: web
    viewers: [développeurs]
    operators: [web on call]
applications:
  - name: edge
    project: web
    source:
      repoURL: git@example.com:team/infra.git
      revision: main
      credentials: infra-key
      compose:
        release: front
        files: [edge/stack.yml, edge/生产.yml]
        envFiles: [edge/prod.env]
        env:
          TAG: "1.4"
        envSecrets: [edge-env]
        unsetVariables: empty
        profiles: [metrics]
    destination:
      swarm: north
    registryAuth: regauth-edge
    driftDetection: live
    ignoreDifferences:
      - service: web
        fields:
          - replicas
          - updateConfig.order
          - env[NAME]
    dependsOn: [database]
    adopt: true
    self: true
    allow:
      hostPaths: [/var/run/docker.sock]
      secrets: [a]
      configs: [b]
      volumes: [c]
      networks: [d]
      capabilities: [SYS_ADMIN]
    syncPolicy:
      automated: true
      interval: 1h30m0s
      wait: true
      timeout: 1.5s
      historyMax: 0
      prune: true
      pruneVolumes: true
      pruneResources: true
      pruneFirst: true
      trackImages: [web]
  - name: database
    source:
      repoURL: https://example.com/infra.git
      revision: v1
      chart:
        ref: community/postgres
        version: 0.1.1
        values: [values/database.yaml]
        repositories:
          - name: community
            url: https://example.com/charts
"""


def load(text):
    return load_app_set(dedent(text).encode(), "apps.yaml")


def one(keys, defaults=""):
    return load(f"defaults: {{{defaults}}}\napplications: [{{name: a, {keys}}}]").applications[0]


def faults(text):
    with pytest.raises(InputError) as raised:
        load(text)
    return [str(problem) for problem in raised.value.problems]


def test_every_key_is_read_and_shown_as_written():
    written = yamlfile.load(EVERY_KEY.encode(), "").value
    assert load(EVERY_KEY).applications[0].public() == written["applications"][0]
    assert load(EVERY_KEY).projects[0].operators == ("web on call",)


def test_the_public_form_omits_what_is_empty():
    assert one(f"source: {{{WHERE}, chart: {{path: ./charts/a/}}}}").public() == {
        "name": "a",
        "source": {"repoURL": "/srv/infra", "revision": "main", "chart": {"release": "a", "path": "charts/a"}},
        "allow": {},
        "destination": {},
        "syncPolicy": {"automated": False},
        "driftDetection": "manifest",
    }


def test_what_is_stored_reads_back_equal():
    for application in load(EVERY_KEY).applications:
        for model, value in ((Application, application), (Source, application.source)):
            assert model.model_validate(json.loads(json.dumps(value.model_dump(mode="json", by_alias=True)))) == value


def test_the_schema_describes_every_key_and_accepts_a_full_file():
    schema = AppSet.model_json_schema()
    assert all("description" in key for section in schema["$defs"].values() for key in section["properties"].values())
    written = yamlfile.load(EVERY_KEY.encode(), "").value
    jsonschema.validate(written | {"x-shared": 1, "defaults": {"source": {"revision": "main"}}}, schema)
    jsonschema.validate(written | {"defaults": {"source": {"revision": 1.1}, "syncPolicy": {"interval": 0}}}, schema)
    with pytest.raises(jsonschema.ValidationError, match="sorce"):
        jsonschema.validate(written | {"defaults": {"sorce": {}}}, schema)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + EVERY_KEY.replace("\n", "  \r\n"),
        EVERY_KEY.replace(": main", ': " main "').replace(": live", ": live\N{NO-BREAK SPACE}"),
        EVERY_KEY.replace("true", "Yes").replace("historyMax: 0", 'historyMax: "0"'),
    ],
)
def test_a_file_as_people_save_it_means_the_same(saved):
    assert load(saved) == load(EVERY_KEY)


@pytest.mark.parametrize("text", ["1.10", "0123456", "1234e56", "true", "0x1f", "2024-01-01", "1_000"])
def test_scalars_mean_their_text(text):
    source = f"repoURL: /r, revision: {text}, compose: {{files: [{text}], release: {text}, env: {{V: {text}}}}}"
    application = load(f"applications: [{{name: {text}, source: {{{source}}}}}]").applications[0]
    compose = application.source.compose
    assert {application.name, application.source.revision, *compose.files, compose.release, compose.env["V"]} == {text}


def test_a_variable_keeps_its_spaces_and_may_be_empty():
    compose = "compose: {files: [a], env: {A: ' a ', B: '', C: , name: , D: null}}"
    assert one(f"source: {{{WHERE}, {compose}}}").source.compose.env == {
        "A": " a ",
        "B": "",
        "C": "",
        "name": "",
        "D": "null",
    }


def test_a_blank_key_is_one_that_was_not_written():
    blanks = "allow: , registryAuth: '', driftDetection: '', destination: {swarm: }, syncPolicy: {interval: ''}"
    assert one(f"{COMPOSE}, {blanks}") == one(COMPOSE)


@pytest.mark.parametrize(("written", "interval", "timeout"), [("1s", 10, 1), ("1h30m", 5400, 5400), ("0", None, 300)])
def test_the_interval_has_a_floor_and_zero_means_the_default(written, interval, timeout):
    policy = one(f"{COMPOSE}, syncPolicy: {{interval: {written}, timeout: {written}}}").sync_policy
    assert (policy.interval, policy.timeout) == (interval and timedelta(seconds=interval), timedelta(seconds=timeout))


def test_the_controllers_own_application_has_live_drift():
    assert one(f"{COMPOSE}, self: yes").drift_detection == "live"


def test_defaults_merge_mappings_add_allow_lists_and_replace_the_rest():
    application = one(
        "source: {credentials: '', compose: {files: [own], env: {B: own}}}, allow: {networks: [own]},"
        "syncPolicy: {automated: false, wait: }",
        f"source: {{{WHERE}, credentials: key, compose: {{files: [shared], env: {{A: shared, B: shared}}}}}},"
        "allow: {networks: [shared], volumes: [shared]}, syncPolicy: {automated: true, wait: true}",
    )
    assert (application.source.repo_url, application.source.credentials) == ("/srv/infra", None)
    assert application.source.compose.files == ("own",)
    assert application.source.compose.env == {"A": "shared", "B": "own"}
    assert (application.allow.networks, application.allow.volumes) == (("own", "shared"), ("shared",))
    assert (application.sync_policy.automated, application.sync_policy.wait) == (False, True)


def test_defaults_for_one_kind_of_source_leave_the_others_alone():
    source = one("source: {releaseFile: a}", f"source: {{{WHERE}, compose: {{unsetVariables: empty}}}}").source
    assert (source.release_file, source.compose) == ("a", None)


def test_x_keys_hold_anchors():
    text = """
        x-git: &git {repoURL: /srv/infra, revision: 1.10}
        applications: [{name: a, source: {<<: *git, releaseFile: a}}]
    """
    assert load(text).applications[0].source.revision == "1.10"


def test_all_faults_come_at_once_each_at_its_line():
    assert faults("""\
        apiVersion: v2
        default: {}
        defaults:
          allow: {networks: [ok, "not ok"]}
          syncPolicy: {interval: 5}
          source: {chart: {value: [a]}}
        applications:
          - name: a
            source:
              repoUrl: /srv/infra
              revision: main
              releaseFile: ../a
            allow: {networks: [own]}
            syncPolicy: {pruneVolumes: true}
          - name: a
            source: {repoURL: /srv/infra, releaseFile: a}
            depends_on: [a]
    """) == [
        "apps.yaml:1: apiVersion: must be v1",
        "apps.yaml:2: default: unknown key; did you mean defaults?",
        "apps.yaml:4: defaults.allow.networks[1]: must be a name of letters, digits, dots, dashes and underscores, "
        "starting with a letter or digit",
        "apps.yaml:5: defaults.syncPolicy.interval: must be a duration with a unit, such as 90s, 5m or 1h30m",
        "apps.yaml:6: defaults.source.chart.value: unknown key; did you mean values?",
        "apps.yaml:9: applications[0].source.repoURL: is required",
        "apps.yaml:10: applications[0].source.repoUrl: unknown key; did you mean repoURL?",
        "apps.yaml:12: applications[0].source.releaseFile: must be a path from the repository's root "
        "that stays inside it",
        "apps.yaml:14: applications[0].syncPolicy.pruneVolumes: does nothing without prune; "
        "set that too, or turn this off",
        "apps.yaml:15: applications[1].name: a is also the name of applications[0]; rename one of them",
        "apps.yaml:16: applications[1].source.revision: is required",
        "apps.yaml:17: applications[1].depends_on: unknown key; did you mean dependsOn?",
    ]


REPOSITORIES = "repositories: [{name: r, url: 'https://example.com'}]"


@pytest.mark.parametrize(
    ("source", "fault"),
    [
        ("", "source: needs exactly one of compose, chart and releaseFile"),
        ("releaseFile: a, chart: {path: a}", "not chart and releaseFile"),
        ("releaseFile: /etc/a", "releaseFile: must be a path from"),
        ("releaseFile: a, credentials: ../a", "credentials: must be a name"),
        ("compose: {files: []}", "files: must name at least one"),
        ("compose: {files: stack.yml}", "files: must be a list"),
        ("compose: {files: [a, ~]}", "files[1]: must not be empty"),
        ("compose: {files: [a], envFiles: [a/../../b]}", "envFiles[0]: must be a path from"),
        ("compose: {files: [a], env: [A=1]}", "env: must be a mapping"),
        ("compose: {files: [a], env: {A: [1]}}", "env.A: must be a single value"),
        ("compose: {files: [a], env: {A=1: }}", "env.A=1: must be a variable's name"),
        ("compose: {files: [a], unsetVariables: ignore}", "must be 'error' or 'empty'"),
        ("compose: {files: [a\u200b]}", "invisible character U+200B"),
        ("chart: {}", "chart: needs exactly one of path and ref"),
        ("chart: {path: a, version: 1}", "version: cannot go with path"),
        (f"chart: {{ref: r/a, {REPOSITORIES}}}", "version: is required with ref"),
        (f"chart: {{ref: a, version: 1, {REPOSITORIES}}}", "ref: must be REPOSITORY/CHART"),
        (f"chart: {{ref: s/a, version: 1, {REPOSITORIES}}}", "entry in `repositories` that is named s"),
        (f"chart: {{ref: r/a, version: 1, {REPOSITORIES.replace('https', 'http')}}}", "url: must be https://"),
    ],
)
def test_a_faulty_source_is_refused(source, fault):
    [found] = faults(f"applications: [{{name: a, source: {{{WHERE}, {source}}}}}]")
    assert fault in found


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ("project: web", "project: is not one of `projects`"),
        ("self: true, driftDetection: manifest", "self: needs driftDetection: live"),
        ("self: maybe", "self: must be true or false"),
        ("dependsOn: [b]", "dependsOn[0]: no application is named b"),
        ("dependsOn: [a]", "is a cycle (a -> a)"),
        ("allow: {hostPaths: [srv]}", "must be an absolute path"),
        ("allow: {hostPaths: [/srv/..]}", "must not contain '..'"),
        ("ignoreDifferences: [{fields: ['env[A']}]", "fields[0]: must be a service's field"),
        ("syncPolicy: {pruneFirst: true}", "without prune or pruneResources"),
        ("syncPolicy: {historyMax: -1}", "must be a whole number"),
        ("syncPolicy: {timeout: -1s}", "must not be negative"),
        ("syncPolicy: {trackImages: web}", "trackImages: must be true, false or a list"),
        ("syncPolicy: {trackImages: [a, 'b c']}", "trackImages[1]: must be a name"),
        ("syncPolicy: {automatd: }", "did you mean automated?"),
        ("syncPolicy: {name: }", "name: unknown key"),
        ("x-note: a", "x-note: unknown key"),
    ],
)
def test_a_faulty_application_is_refused(keys, fault):
    [found] = faults(f"applications: [{{name: a, {COMPOSE}, {keys}}}]")
    assert fault in found


@pytest.mark.parametrize(
    ("applications", "fault"),
    [
        ("{name: A}", "name: must be at most 200 lowercase letters"),
        ("{name: a, self: true}, {name: b, self: true}", "applications[1].self: is already set"),
        ("{name: a, self: true, source: {releaseFile: a}}", "self: needs compose or chart"),
        ("{name: a}, {name: b, source: {chart: {path: b, release: A}}}", "a and b would both deploy the stack a"),
        ("{name: a, dependsOn: [b]}, {name: b, dependsOn: [c]}, {name: c, dependsOn: [a]}", "(a -> b -> c -> a)"),
        ("{name: a, source: {revision: --help}}", "revision: must be the name of a branch"),
        ("a", "applications[0]: must be a mapping"),
    ],
)
def test_a_faulty_set_is_refused(applications, fault):
    [found] = faults(f"defaults: {{{COMPOSE}}}\napplications: [{applications}]")
    assert fault in found


def test_one_release_name_may_be_used_on_two_swarms():
    other = "{name: b, destination: {swarm: north}, source: {compose: {release: a}}}"
    app_set = load(f"defaults: {{{COMPOSE}}}\napplications: [{{name: a}}, {other}]")
    assert [application.source.compose.release for application in app_set.applications] == ["a", "a"]


@pytest.mark.parametrize("text", ["", "# nothing\n", "apiVersion: v1", "applications:", "[]", "applications: ''"])
def test_only_an_explicit_empty_list_means_no_applications(text):
    assert "applications" in faults(text)[0]
    assert load("applications: []").applications == ()


@pytest.mark.parametrize(
    "source",
    [
        "repoURL: 'https://user:hunter2@example.com/a'",
        "repoURL: 'https://hunter2@example.com/a'",
        "repoURL: 'ssh://git:hunter2@example.com/a'",
        "repoURL: 'https://example.com/a?token=hunter2'",
        "repoURL:https://user:hunter2@example.com/a",
        "chart: {repositories: [{name: r, url: 'https://user:hunter2@example.com'}]}",
    ],
)
def test_a_credential_in_a_url_is_refused_without_being_repeated(source):
    with pytest.raises(InputError, match=r"(?i)url") as raised:
        load(f"defaults: {{source: {{{source}}}}}\napplications: []")
    assert "hunter2" not in str(raised.value)
    assert raised.value.__context__ is None


def test_the_most_applications_load_in_one_chain_and_one_more_is_refused():
    entries = [f"- {{name: a{number}, dependsOn: [a{number + 1}]}}\n" for number in range(limits.APPLICATIONS)]
    head = f"defaults: {{{COMPOSE}}}\napplications:\n- {{name: a{limits.APPLICATIONS}}}\n"
    assert len(load(head + "".join(entries[1:])).applications) == limits.APPLICATIONS
    assert faults(head + "".join(entries)) == ["apps.yaml:2: applications: has more than the limit of 10,000"]


def test_defaults_count_towards_the_limit_on_expansion():
    [found] = faults(f"defaults: {{allow: {{networks: [{'n,' * 1000}]}}}}\napplications: [{'{},' * 1000}]")
    assert "expands past the limit of 1,000,000 YAML nodes" in found


def slots(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from slots(value[key])


@given(st.data())
def test_any_value_anywhere_loads_or_is_explained(data):
    written = yamlfile.load(EVERY_KEY.encode(), "").value
    written["defaults"] = {"allow": {"networks": ["n"]}, "source": {"compose": {"env": {"A": 1}}}, "dependsOn": []}
    junk = st.sampled_from([None, "", "x", "edge", "\0", 1, -1.5, True, [], [None], [[1]], [{}], {}, {"name": {}}])
    for holder, key in data.draw(st.lists(st.sampled_from(list(slots(written))), min_size=1, max_size=4)):
        holder[key] = data.draw(junk)
    try:
        applications = load_app_set(yamlfile.dump(written).encode(), "apps.yaml").applications
    except InputError as error:
        applications, problems = (), error.problems
        assert all(problem.key and str(problem).isprintable() for problem in problems)
    assert all(Application.model_validate(each.model_dump(mode="json", by_alias=True)) == each for each in applications)
