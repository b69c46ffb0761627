import pytest

from tests.support.stacks import container, digest, load, one_service, refusal

TWO_SERVICES = """
services:
  web: {image: tiny:1, configs: [site], secrets: [token]}
  other: {image: tiny:1}
configs: {site: {file: conf/site.conf, labels: {role: site}}}
secrets: {token: {file: token, name: shared-token}}
"""
FILES = {"stack.yml": TWO_SERVICES, "conf/site.conf": "one", "token": "hunter2\n"}


def names(files, **settings):
    return [content.name for content in load(files, **settings).contents]


@pytest.mark.parametrize(("path", "kind"), [("conf/site.conf", "Configs"), ("token", "Secrets")])
def test_an_edit_makes_a_new_version_at_the_same_path_for_its_users_alone(path, kind):
    before, after = load(FILES), load(FILES | {path: "two"})
    (old,), (new,) = container(before)[kind], container(after)[kind]
    assert old != new
    assert old["File"] == new["File"]
    assert container(before, "other") == container(after, "other")
    assert before.manifest != after.manifest


def test_a_content_has_its_plain_name_its_data_and_its_labels():
    config, secret = load(FILES).contents
    assert (config.plain_name, config.data, secret.plain_name) == ("app_site", b"one", "shared-token")
    assert config.spec == {"Name": config.name, "Labels": {"role": "site", "com.docker.stack.namespace": "app"}}
    assert config.name == "app_site-d1ba7592a453", "another naming scheme would restart every user's services"
    assert "hunter2" not in load(FILES).manifest


def test_only_secret_material_is_named_with_the_key():
    def other_key(data):
        return digest(b"other" + data)

    def same_names(**settings):
        return [
            a == b for a, b in zip(names(FILES, **settings), names(FILES, digest=other_key, **settings), strict=True)
        ]

    assert same_names() == [True, False]
    assert same_names(sensitive=["conf/site.conf"]) == [False, False]


def test_a_stack_without_secret_material_never_asks_for_the_key():
    stack = load(one_service("configs: [a]", "configs: {a: {content: a}}"), secrets="UNUSED=1", digest=None)
    assert stack.secret_values == frozenset()


def test_two_releases_never_share_a_version():
    assert not set(names(FILES)) & set(names(FILES, release="other"))


def test_long_names_are_shortened_without_collisions():
    key = "k" * 70
    first, second = names(one_service("", f"configs: {{{key}1: {{content: a}}, {key}2: {{content: a}}}}"))
    assert first != second
    assert len(first) == len(second) == 64


def test_a_label_keeps_the_version_and_a_template_driver_does_not():
    plain, labelled, templated = (
        names(one_service("", f"configs: {{a: {{content: a, {more}}}}}"))
        for more in ("", "labels: [a]", "template_driver: golang")
    )
    assert plain == labelled != templated


def test_a_secret_from_a_driver_keeps_its_name():
    (secret,) = load(one_service("secrets: [a]", "secrets: {a: {driver: vault, driver_opts: {path: 1}}}")).contents
    assert (secret.name, secret.spec["Driver"]) == ("app_a", {"Name": "vault", "Options": {"path": "1"}})


def test_only_the_networks_volumes_and_externals_in_use_are_listed():
    top = """
networks: {used: {external: true}, idle: }
volumes: {used: {name: kept}, idle: }
configs: {used: {external: true}, idle: {external: true}}"""
    stack = load(one_service("networks: [used], volumes: ['used:/a'], configs: [used]", top))
    found = [(each.name, each.external) for each in (*stack.networks, *stack.volumes, *stack.contents)]
    assert found == [("used", True), ("kept", False), ("used", True)]


@pytest.mark.parametrize(
    ("top", "data", "cause"),
    [
        ("configs: {a: {file: f}}", b"", "configs.a.file: is empty"),
        ("configs: {a: {file: f}}", b"x" * 1000 * 1024, "under 1000 KiB"),
        ("secrets: {a: {file: f}}", b"x" * 500 * 1024, "under 500 KiB"),
        ("secrets: {a: {file: f}}", b"x" * (10 * 2**20 + 1), "10 MiB a file"),
        ("secrets: {a: {file: gone}}", b"x", "gone does not exist"),
        ("secrets: {a: {file: ../f}}", b"x", "outside the repository"),
        ("secrets: {a: {file: /etc/passwd}}", b"x", "outside the repository"),
        ("secrets: {a: {file: f, content: a}}", b"x", "exactly one of"),
        ("secrets: {a: }", b"x", "exactly one of"),
        ("secrets: {a: {environment: U}}", b"x", "no value for U"),
        ("secrets: {a b: {file: f}}", b"x", "no valid name"),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_content_that_cannot_be_deployed_is_refused_at_its_line(top, data, cause):
    message = refusal({"stack.yml": one_service("", top), "f": data})
    assert message.startswith("stack.yml:3: ")
    assert cause in message
    assert "\n" not in message
