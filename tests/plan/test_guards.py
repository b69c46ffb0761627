"""Each way for a manifest to reach outside its release."""

import posixpath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconcile.appset.types import Allow
from reconcile.errors import InputError
from reconcile.plan import guards
from tests.support.manifests import service, stack
from tests.support.plans import declared, live_object, live_service, plan, record, release, snapshot


def uses(kind, definition, key="x"):
    reference = {"volumes": [f"{key}x:/x"]} if kind == "volumes" else {kind: [f"{key}x"]}
    return stack({kind: {f"{key}x": definition}}, web=service(**reference))


def driver(**options):
    return uses("volumes", {"driver_opts": options})


def bind(source):
    return stack(web=service(volumes=[{"type": "bind", "source": source, "target": "/x"}]))


def lacking(text, *things, allow=None):
    forbidden, entries = guards.refusals(release(text).stack, Allow.model_validate(allow or {}), snapshot(*things))
    assert forbidden == []
    return entries


@pytest.mark.parametrize(
    ("text", "key", "entry"),
    [
        *(
            (uses(kind, {"external": True, "name": "theirs"}), kind, "theirs")
            for kind in ("secrets", "configs", "volumes", "networks")
        ),
        *(
            (uses(kind, {"external": True, "name": "shop_x"}), kind, "shop_x")
            for kind in ("secrets", "configs", "volumes", "networks")
        ),
        (uses("volumes", {"name": "theirs"}), "volumes", "theirs"),
        (uses("volumes", {"name": "data-{{.Task.Slot}}"}), "volumes", "data-Task.Slot"),
        (uses("networks", {"name": "theirs"}), "networks", "theirs"),
        (uses("networks", {"external": True, "name": "host"}), "networks", "host"),
        (uses("secrets", {"name": "theirs", "driver": "vault"}), "secrets", "theirs"),
        (stack({"secrets": {"unused": {"name": "theirs", "driver": "vault"}}}, web=service()), "secrets", "theirs"),
        (bind("/var/run/docker.sock"), "hostPaths", "/var/run/docker.sock"),
        (bind("/srv/shop/../../etc"), "hostPaths", "/etc"),
        (bind("//etc"), "hostPaths", "/etc"),
        (bind("/srv/shopping"), "hostPaths", "/srv/shopping"),
        (bind('/srv/shop/{{index .Service.Labels "escape"}}'), "hostPaths", "/"),
        (bind("/srv/shop{{.Task.Slot}}"), "hostPaths", "/srv"),
        (driver(type="none", o="bind", device="/etc"), "hostPaths", "/etc"),
        (driver(type="nfs", o="ro,rbind", device="/etc"), "hostPaths", "/etc"),
        (driver(type="none", o="bind", device="etc"), "hostPaths", "/"),
        (driver(type="ext4", device="/dev/sda1"), "hostPaths", "/dev/sda1"),
        (driver(type="overlay", o="lowerdir=/etc:/root", device="/srv/shop"), "hostPaths", "/"),
        (driver(type="proc", device="/srv/shop"), "hostPaths", "/"),
        (driver(type="nfs", o='{{index .Service.Labels "o"}}', device="/etc"), "hostPaths", "/"),
        (uses("volumes", {"driver": "local-persist", "driver_opts": {"mountpoint": "/etc"}}), "hostPaths", "/etc"),
        *(
            (stack(web=service(cap_add=[name.lower()])), "capabilities", name)
            for name in sorted(guards.ROOT_CAPABILITIES)
        ),
    ],
)
def test_it_is_refused_until_allow_names_it(text, key, entry):
    assert lacking(text, allow={"hostPaths": ["/srv/shop"]}) == {key: {entry}}
    assert lacking(text, allow={key: [entry]}) == {}
    assert any(entry in refusal for refusal in plan([release(text)]).refusals)


@pytest.mark.parametrize(
    "text",
    [
        *(uses(kind, None) for kind in ("volumes", "networks")),
        *(uses(kind, {"file": "file", "name": "anything"}) for kind in ("configs", "secrets")),
        uses("volumes", {"name": "{{.Service.Name}}-{{.Task.Slot}}"}),
        driver(type="nfs", o="addr=192.0.2.1", device=":/export"),
        driver(type="cifs", o="guest", device="//192.0.2.1/share"),
        stack(web=service(cap_add=["NET_ADMIN"], volumes=["/anonymous"])),
    ],
)
def test_what_stays_inside_needs_no_entry(text):
    assert lacking(text) == {}


def test_a_name_that_only_starts_with_the_releases_own_is_no_proof():
    neighbour = release(stack({"volumes": {"xx": None}}, db=service(volumes=["xx:/x"])), "shop_db")
    assert lacking(uses("volumes", None, "db_x"), record(neighbour)) == {"volumes": {"shop_db_xx"}}
    assert lacking(uses("networks", None, "db_x"), live_object("network", "shop_db_xx", "shop_db")) == {
        "networks": {"shop_db_xx"}
    }
    assert lacking(uses("secrets", {"driver": "vault"}), live_object("secret", "shop_xx")) == {"secrets": {"shop_xx"}}

    ours = release(uses("volumes", None, "db_x"))
    running = live_service(ours.stack.services[0].spec)
    assert lacking(uses("volumes", None, "db_x"), running, record(neighbour)) == {}
    assert guards.refusals(neighbour.stack, Allow(), snapshot(running)) == ([], {"volumes": {"shop_db_xx"}})


@given(st.lists(st.sampled_from(["srv", "shop", "etc", "..", ".", ""]), max_size=7))
def test_an_allowed_host_path_covers_exactly_what_lies_beneath_it(steps):
    path = "/" + "/".join(steps)
    inside = (posixpath.normpath("/" + path.lstrip("/")) + "/").startswith("/srv/shop/")
    assert (lacking(bind(path), allow={"hostPaths": ["/srv/shop"]}) == {}) == inside


CONTROLLER = stack(
    {
        "secrets": {"token": {"external": True}},
        "configs": {"set": {"external": True}},
        "volumes": {"data": None},
        "networks": {"proxy": {"external": True}},
    },
    cd=service(
        image="example/cd:1.2.0",
        deploy={"update_config": {"failure_action": "rollback"}},
        command=["controller", "--config", "/set"],
        environment={"SWARMCLI_CD_ADMIN_TOKEN_FILE": "/run/secrets/token"},
        secrets=["token"],
        configs=["set"],
        volumes=["data:/data", "/var/run/docker.sock:/var/run/docker.sock"],
        networks=["default", "proxy"],
    ),
)


def with_controller():
    running = live_service(release(CONTROLLER, "home").stack.services[0].spec)
    objects = [live_object("network", "home_default", "home"), live_object("network", "proxy")]
    objects += [live_object("secret", "token"), live_object("config", "set")]
    return snapshot(running, *objects, own_service=running.id)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("secrets", "token"),
        ("configs", "set"),
        ("volumes", "home_data"),
        ("networks", "home_default"),
        ("configs", "swarmcli.release.bank.v1"),
        ("configs", "swarmcli.cd.key"),
    ],
)
def test_no_allow_grants_what_is_the_controllers(kind, name):
    try:
        rendered = release(uses(kind, {"external": True, "name": name}))
        refusals = plan([rendered], with_controller(), declared(allow={kind: [name]})).refusals
    except InputError as error:
        refusals = [str(error)]
    assert any("controller" in refusal for refusal in refusals)


def test_a_network_that_the_controller_merely_joins_can_be_allowed():
    rendered = release(uses("networks", {"external": True, "name": "proxy"}))
    assert plan([rendered], with_controller(), declared(allow={"networks": ["proxy"]})).refusals == []


def test_only_a_self_application_may_use_the_controllers_name_and_it_must():
    assert "controller's own stack" in "".join(
        plan([release(CONTROLLER, "home")], with_controller(), declared(adopt=True)).refusals
    )
    assert plan([release(CONTROLLER, "home")], with_controller(), declared(self=True)).refusals == []
    assert "must be named home" in plan([release(CONTROLLER)], with_controller(), declared(self=True)).refusals[0]
    (refusal,) = plan([release(stack(web=service(volumes=["/srv:/srv"])))], application=declared(self=True)).refusals
    assert "does not run in a stack" in refusal


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("/var/run/docker.sock:/var/run/docker.sock", "/anonymous", "without the Docker socket"),
        ("secrets:\n    - token", "secrets: []", "without the admin token"),
        ("- /set", "- /elsewhere", "without an app set"),
        ("failure_action: rollback", "failure_action: pause", "without failure_action: rollback"),
        ("  cd:", "  renamed:", "must keep the controller's own service"),
        ("cd:1.2.0", "cd:1.2.0-rc.1", "would go back from 1.2.0 to 1.2.0-rc.1"),
        ("cd:1.2.0", "cd:1.10.0", None),
        ("cd:1.2.0", "cd:latest", None),
        ("example/cd:1.2.0", "mirror/cd:1.0.0", None),
    ],
)
def test_a_self_update_may_not_take_away_what_performs_the_next_one(old, new, message):
    assert old in CONTROLLER
    refusals = plan([release(CONTROLLER.replace(old, new), "home")], with_controller(), declared(self=True)).refusals
    assert [message in each for each in refusals] == ([True] if message else [])


def test_the_write_that_replaces_the_controller_comes_last():
    text = CONTROLLER.replace("cd:1.2.0", "cd:1.3.0").replace("services:\n", "services:\n  zz: {image: 'tiny:1'}\n")
    (batch,) = plan([release(text, "home")], with_controller(), declared(self=True)).frontier.batches
    assert [each.key for each in batch.services] == ["zz"]
