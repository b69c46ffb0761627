import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconcile.stacks.report import UnsetVariablesError
from tests.support.stacks import container, environment, load, one_service, refusal


def using(text):
    return one_service(f"environment: {{A: {json.dumps(text, ensure_ascii=False)}}}")


def expand(text, dotenv="", **settings):
    return environment(load({"stack.yml": using(text), ".env": dotenv.encode()}, **settings))["A"]


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("$V-x ${V}y", "v-x vy"),
        ("${V:-x} ${E:-x} ${U:-x}", "v x x"),
        ("${V-x} ${E-x} ${U-x}", "v  x"),
        ("${V:+x} ${E:+x} ${U:+x}", "x  "),
        ("${V+x} ${E+x} ${U+x}", "x x "),
        ("${V:?why} ${E?why}", "v "),
        ("${U:-${E:-${V}}}", "v"),
        ("${V:-${U}}", "v"),
        ("${U:-{{.Node.ID}}}|${V:-{{.Node.ID}}}", "{{.Node.ID}}|v"),
        ("$$V $${V} $$$V", "$V ${V} $v"),
        ("5$ $(date) $1 }", "5$ $(date) $1 }"),
        ("$DOLLAR", "$V"),
    ],
)
def test_interpolation_follows_the_compose_specification(text, result):
    assert expand(text, env={"V": "v", "E": "", "DOLLAR": "$V"}) == result


@given(st.text("a${}:-?+ é"))
def test_doubling_every_dollar_keeps_any_text(text):
    stack = load(one_service(f"labels: {{a: {json.dumps(text.replace('$', '$$'))}}}"))
    assert container(stack)["Labels"]["a"] == text


@pytest.mark.parametrize("text", ["${", "${}", "${1}", "${V", "${V:-x", "${V/a/b}", "${ V }"])
def test_a_malformed_reference_is_refused(text):
    assert "stack.yml:2: services.web.environment.A: has a ${" in refusal(using(text), env={"V": "v"})


def test_the_env_file_beside_the_first_stack_file_is_read():
    files = {"shop/stack.yml": one_service('environment: {C: "${COLOUR}"}'), "shop/.env": "COLOUR=teal"}
    assert container(load(files, paths=["shop/stack.yml"]))["Env"] == ["C=teal"]


def test_a_required_variable_may_have_a_hyphen_in_its_reason():
    assert expand("${TOKEN:?ask the on-call}", env={"TOKEN": "t"}) == "t"
    for settings in ({}, {"env": {"TOKEN": ""}}, {"unset_variables": "empty"}):
        assert "TOKEN needs a value (ask the on-call)" in refusal(using("${TOKEN:?ask the on-call}"), **settings)


def test_two_applications_never_see_each_others_variables():
    assert [expand("${V:-none}", env=env) for env in ({"V": "1"}, {"V": "2"}, {})] == ["1", "2", "none"]


def test_the_controllers_environment_is_never_an_input(monkeypatch):
    monkeypatch.setenv("LEAK", "leaked")
    files = {
        "stack.yml": one_service('environment: [LEAK, "A=${LEAK:-}", "B=$B"], env_file: [a.env, {path: b.env}]'),
        ".env": "B=${LEAK:-}\nLEAK",
        "a.env": "LEAK",
        "b.env": "C=${LEAK:-}",
    }
    assert container(load(files))["Env"] == ["A=", "B=", "C=", "LEAK"]


def test_later_sources_win():
    files = {"stack.yml": using("$W$X$Y$Z"), ".env": "W=1\nX=1\nY=1\nZ=1", "prod.env": "X=2\nY=2\nZ=2"}
    stack = load(files, env_files=["prod.env"], env={"Y": "3", "Z": "3"}, secrets="Z=4")
    assert environment(stack) == {"A": "1234"}


def test_env_files_and_the_applications_settings_see_each_other():
    dotenv = "TAG=1\nUSER=shop\nIMAGE=app:$TAG\nIMAGE=$IMAGE-slim\nURL=db://$LOGIN"
    assert expand("$IMAGE $URL", dotenv, env={"TAG": "2"}, secrets="LOGIN=$USER:pw") == "app:2-slim db://shop:pw"


def test_every_unset_variable_is_listed_at_once_with_the_remedy():
    message = refusal("services:\n  web:\n    image: $IMAGE\n    user: $WHO$IMAGE\n    hostname: $HOST")
    assert message.startswith("stack.yml:3: services.web.image: no value for HOST (line 5), IMAGE, WHO (line 4); set")
    assert "\n" not in message
    assert expand("a${U}b", unset_variables="empty") == "ab"


def test_a_variable_that_nothing_deployed_uses_may_be_unset():
    files = {"stack.yml": one_service("build: $U, x-note: $U", "x-top: $U"), ".env": "CACHE=$HOME/.cache"}
    assert container(load(files))["Image"] == "tiny:1"


def test_variables_that_multiply_or_circle_are_refused():
    doubling = "V=0123456789\n" + "V=$V$V$V$V$V$V$V$V\n" * 20
    assert "64 MiB" in refusal({"stack.yml": using("$V"), ".env": doubling})
    assert "in a circle" in refusal({"stack.yml": using("$V"), ".env": "V=$W"}, secrets="W=$V")
    assert "32 levels" in refusal(using("${V:-" * 5000 + "}" * 5000))


def test_the_error_names_the_variables_that_need_a_value():
    with pytest.raises(UnsetVariablesError) as raised:
        load(using("$A ${B:?for C, D} ${E:-e} $V"), env={"V": "v"})
    assert raised.value.names == {"A", "B"}
