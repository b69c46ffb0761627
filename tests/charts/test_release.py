"""From a chart and its values to a release."""

import json

import pytest

from reconcile.desired import Requirement
from tests.support.charts import WEB, chart, manifest, refusal, render
from tests.support.stacks import environment

EXTERNAL = (
    WEB
    + """\
    networks: [edge]
    secrets: [token]
networks: {edge: {external: true, name: public}}
secrets: {token: {external: true}}
"""
)


def test_maps_of_values_merge_and_all_else_replaces():
    files = chart(**{"values.yaml": "a: {b: 1, c: [1, 2], d: x}\nports: {80: a}"})
    files |= {"one.yaml": "a: {b: 2, c: [3]}\nports: {443: b}", "two.yaml": "a: {b: 3, d: null}", "none.yaml": ""}
    values = render(files, values=["one.yaml", "two.yaml", "none.yaml"]).values
    assert values == {"a": {"b": 3, "c": [3], "d": None}, "ports": {"443": "b"}}


def test_the_faults_of_every_values_file_come_at_once():
    message = refusal(chart() | {"a.yaml": "- 1", "b.yaml": "a: 1\na: 2"}, values=["a.yaml", "b.yaml"])
    assert [line.partition(": ")[0] for line in message.splitlines()] == ["a.yaml:1", "b.yaml:2"]


def test_values_are_recorded_as_the_templates_left_them():
    release = render(
        chart(WEB + '{{ $_ := set .Values "ports" (splitList "," "a,b") }}{{ $_ := set .Values "n" (add 1) }}')
    )
    assert json.dumps(release.values) == '{"ports": ["a", "b"], "n": 1}'


def test_templates_merge_in_name_order_and_share_definitions():
    files = chart(
        'version: "3.9"\nservices: {web: {image: {{ template "image" }}, command: [late]}}',
        **{
            "templates/Z.txt": "services: {web: {command: [early], user: app}}",
            "templates/_helpers.tpl": 'dropped {{ define "image" }}"tiny:1"{{ end }}',
            "templates/off.yaml": "{{ if false }}services: 1{{ end }}\n# nothing",
            "templates/nested/ignored.yaml": "{{ broken",
        },
    )
    assert manifest(render(files)) == {"services": {"web": {"image": "tiny:1", "command": ["late"], "user": "app"}}}


def test_a_second_document_is_left_out_with_a_warning():
    (warning,) = render(chart(WEB + "---\nservices: 1")).stack.warnings
    assert warning.startswith("shop/templates/stack.yaml:5: only the first YAML document")


def test_templates_share_one_limit_on_what_their_aliases_expand_to():
    levels = "".join(f"x-{n + 1}: &n{n + 1} [{f'*n{n},' * 9}]\n" for n in range(5))
    files = chart(**{f"templates/{n}": f"x-0: &n0 [a, b, c, d]\n{levels}" for n in range(500)})
    assert "takes the chart past the limit of 1,000,000 YAML nodes" in refusal(files)


def test_the_manifest_keeps_the_dollars_that_the_spec_loses():
    release = render(chart(WEB + "    environment: {A: $$$$x, B: '${HOME}'}"))
    assert environment(release.stack) == {"A": "$$x", "B": "${HOME}"}
    assert manifest(release)["services"]["web"]["environment"]["A"] == "$$$$x"


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (WEB + "    user: {{ .Values.usr }}", "shop/templates/stack.yaml:4: services.web.user: holds <no value>"),
        ("{{/*\n\n*/ -}}\n" + WEB + "    usr: a", "shop/templates/stack.yaml:7: services.web.usr: unknown key"),
        ("{{/*\n\n*/ -}}\na: 1\n  b: 2", "shop/templates/stack.yaml:5: in what this renders, line 2: invalid YAML"),
        ("- a", "shop/templates/stack.yaml:1: in what this renders, line 1: must be a mapping"),
        ("services: {}", "shop/templates: renders no services"),
    ],
)
def test_a_fault_in_the_output_points_to_the_template_line(template, message):
    assert refusal(chart(template)).startswith(message)


def test_a_schema_failure_gives_each_values_path_and_defaults_are_not_applied():
    port = {"type": "integer", "default": 80}
    schema = {
        "required": ["host"],
        "properties": {"ports": {"items": port}, "port": port, "tag": {"pattern": r"^\pL$"}},
    }
    files = chart(**{"values.schema.json": json.dumps(schema), "values.yaml": "ports: [1, two]\ntag: ab"})
    assert refusal(files).splitlines() == [
        "shop/values.schema.json: values.ports[1]: 'two' is not of type 'integer'",
        r"shop/values.schema.json: values.tag: 'ab' does not match '^\\pL$'",
        "shop/values.schema.json: values: 'host' is a required property",
    ]
    assert "port" not in render(files | {"v.yaml": "{host: a, ports: [], tag: ñ}"}, values=["v.yaml"]).values


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ('{"$ref": "other.json"}', "nothing else is fetched"),
        ('{\n"type": }', ":2: invalid JSON"),
        ('{"type": "text"}', "type: not a valid schema"),
        ("[]", "not a valid schema"),
    ],
)
def test_a_bad_schema_is_refused(schema, message):
    assert message in refusal(chart(**{"values.schema.json": schema}))


def test_only_the_files_that_the_manifest_names_are_recorded():
    template = WEB + "    env_file: ./files/a.env\nconfigs: {b: {file: files/x/../b}, c: {file: 'values/c.d[1]'}}"
    members = {"files/a.env": "A=1", "files/b": "{{ b }}", "files/unused": "x", "values.yaml": "c: {d: [no, text]}"}
    release = render(chart(template, **members))
    assert release.files == {"files/a.env": b"A=1", "files/b": b"{{ b }}", "values/c.d[1]": b"text"}
    assert [(each.name, each.data) for each in release.stack.contents] == [
        ("store_b", b"{{ b }}"),
        ("store_c", b"text"),
    ]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("configs: {c: {file: values.yaml}}", "is outside files/"),
        ("configs: {c: {file: files/../../other}}", "is outside files/"),
        ("configs: {c: {file: /files/a}}", "is outside files/"),
        ("configs: {c: {file: files/$$a}}", "must not hold a $"),
        ("configs: {c: {file: files/absent}}", "is not in the chart"),
        ("configs: {c: {file: values/empty}}", "must be text that is not empty"),
        ("configs: {c: {file: values/number}}", "must be text that is not empty"),
        ("secrets: {s: {file: values/text}}", "only a config's file may name values/"),
        ("    env_file: [values/text]", "only a config's file may name values/"),
    ],
)
def test_any_other_path_is_refused(keys, message):
    files = chart(WEB + keys, **{"values.yaml": "{empty: '', number: 1, text: A=b}", "files/a": "x"})
    assert message in refusal(files | {"other": "x"})


def test_without_requirements_an_external_network_is_an_attachable_overlay():
    assert render(chart(EXTERNAL)).requirements == (
        Requirement("network", "public", create={"Name": "public", "Driver": "overlay", "Attachable": True}),
        Requirement("secret", "token"),
    )


@pytest.mark.parametrize(
    ("keys", "create"),
    [("autoCreate: false", None), ("attachable: no", {"Name": "public", "Driver": "overlay", "Attachable": False})],
)
def test_requirements_are_a_template_and_only_those_in_use_count(keys, create):
    declared = (
        f"networks:\n- name: {{{{ .Values.net }}}}\n  {keys}\nsecrets: [{{name: token, description: Ask}}, {{name: b}}]"
    )
    release = render(chart(EXTERNAL, **{"requirements.yaml": declared, "values.yaml": "net: public"}))
    assert release.requirements == (Requirement("network", "public", "", create), Requirement("secret", "token", "Ask"))


def test_every_external_name_must_be_among_the_requirements():
    assert refusal(chart(EXTERNAL, **{"requirements.yaml": "networks: [{name: edge}]"})).splitlines() == [
        "shop/requirements.yaml: networks: lacks 'public', which the stack uses as external; add it",
        "shop/requirements.yaml: secrets: lacks 'token', which the stack uses as external; add it",
    ]


def test_the_inputs_digest_follows_only_what_can_change_the_result():
    template = WEB + "    user: u{{ randAlpha 9 }}\nconfigs: {c: {file: files/c}}"
    files = chart(template, **{"files/c": "1", "values.yaml": "{a: 1, b: 2}"})
    first = render(files)
    same = render(files | {"shop/README.md": "new", "shop/values.yaml": "b: 2 # two\na: 1"})
    assert (first.reproducible, same.inputs) == (False, first.inputs)
    assert same.stack.manifest != first.stack.manifest
    changes = {"files/c": "2", "values.yaml": "a: 2", "templates/_new": "x", "Chart.yaml": "{name: shop, version: 2}"}
    others = [render(files | {f"shop/{member}": text}) for member, text in changes.items()]
    assert len({each.inputs for each in (first, render(files, release="other"), *others)}) == 6


def test_no_key_is_asked_for_without_secret_material():
    release = render(chart(**{"values.yaml": "a: 1"}), digest=lambda _: pytest.fail("the key was used"))
    assert (release.reproducible, release.stack.secret_values) == (True, frozenset())
