"""What would fail halfway, or reach outside the release, is refused before the first write."""

import re

import pytest
import yaml

from tests.support.controller import application
from tests.support.manifests import idle, job, service, stack

EXTERNAL = {"external": True, "name": "absent"}
ONE_SHOT = {"restart_policy": {"condition": "none"}, "update_config": {"failure_action": "rollback"}}
AWAITING = idle(depends_on={"once": {"condition": "service_completed_successfully"}})


def volume(**options):
    return stack({"volumes": {"data": {"driver_opts": options}}}, web=idle(volumes=["data:/data"]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            stack({"networks": {"n": EXTERNAL}}, web=idle(networks=["n"])),
            "docker network create --driver overlay absent",
        ),
        (stack({"secrets": {"s": EXTERNAL}}, web=idle(secrets=["s"])), "docker secret create absent"),
        (stack({"configs": {"c": EXTERNAL}}, web=idle(configs=["c"])), "docker config create absent"),
        (stack(a=idle(ports=["19100:80"]), b=idle(ports=["19100:80"])), "already publishes"),
        (stack(once=service(deploy=ONE_SHOT), web=AWAITING), "takes a clean exit for a failed update"),
        (stack(once=service(), web=AWAITING), "always restarts"),
    ],
)
def test_an_install_that_cannot_work_is_refused(swarm, name, deploy, text, message):
    allow = {kind: ["absent"] for kind in ("networks", "secrets", "configs")}
    assert message in deploy(text, allow=allow)["error"]
    assert swarm.versions(name) == {}


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        (stack(web=idle()), stack(web=job("true")), "cannot change the mode of"),
        (
            stack(web=idle()),
            stack({"networks": {"default": {"internal": True}}}, web=idle()),
            "the internal of the network",
        ),
        (volume(type="tmpfs", device="tmpfs"), volume(type="tmpfs", device="tmpfs", o="size=1m"), "rename the volume"),
        (stack(old=idle(ports=["19101:80"])), stack(new=idle(ports=["19101:80"])), "set syncPolicy.pruneResources"),
    ],
)
def test_a_change_that_swarm_cannot_make_is_refused(controller, swarm, name, deploy, before, after, message):
    deploy(before)
    controller.settled(name)
    written = swarm.versions(name)
    assert message in deploy(after)["error"]
    assert message in controller.diff(name)["refused"]
    assert swarm.versions(name) == written


def test_a_port_moves_between_two_services_in_one_commit(controller, swarm, name, deploy):
    deploy(stack(a=idle(), b=idle(ports=["19102:80"])))
    deploy(stack(a=idle(ports=["19102:80"]), b=idle()))
    controller.settled(name)
    assert swarm.services(name)["a"]["Endpoint"]["Ports"][0]["PublishedPort"] == 19102


def test_a_release_name_must_leave_room_for_its_records(swarm, name, deploy):
    release = name.ljust(41, "x")
    assert "use at most 40 characters" in deploy(stack(web=idle()), compose={"release": release})["error"]
    assert swarm.versions(release) == {}


def test_a_missing_external_object_is_noticed_when_it_appears(controller, swarm, name, deploy):
    text = stack({"networks": {"n": {"external": True, "name": name}}}, web=idle(networks=["n"]))
    assert "does not exist" in deploy(text, allow={"networks": [name]})["error"]
    swarm.api.create_network(name, driver="overlay")
    assert "error" not in controller.settled(name)


def test_a_refusal_lists_all_that_is_needed_as_yaml_that_works_when_pasted(controller, swarm, repository, name, deploy):
    swarm.api.create_secret(f"{name}-key", b"theirs")
    swarm.api.create_config(f"{name}-page", b"theirs")
    top = {
        "secrets": {"s": {"external": True, "name": f"{name}-key"}},
        "configs": {"c": {"external": True, "name": f"{name}-page"}},
        "volumes": {
            "kept": {"name": "theirs"},
            "bound": {"driver_opts": {"type": "none", "o": "bind", "device": "/srv"}},
        },
        "networks": {"h": {"external": True, "name": "host"}},
    }
    mounts = ["/tmp/../etc:/a", "kept:/b", "bound:/c"]
    web = idle(secrets=["s"], configs=["c"], networks=["h"], volumes=mounts, cap_add=["SYS_ADMIN", "NET_ADMIN"])
    error = deploy(stack(top, web=web), driftDetection="live")["error"]
    assert swarm.versions(name) == {}

    pasted = yaml.safe_load(re.search(r"(?ms)^allow:.*", error)[0])
    assert pasted["allow"] == {
        "capabilities": ["SYS_ADMIN"],
        "configs": [f"{name}-page"],
        "hostPaths": ["/etc", "/srv"],
        "networks": ["host"],
        "secrets": [f"{name}-key"],
        "volumes": ["theirs"],
    }
    controller.declare(application(name, repository, driftDetection="live", **pasted))
    assert controller.settled(name)["drift"]["state"] == "none"


def test_a_volume_that_a_longer_named_stack_left_behind_is_not_ours(controller, swarm, name, deploy):
    swarm.api.create_volume(f"{name}_db_data", labels={"com.docker.stack.namespace": f"{name}_db"})
    status = deploy(stack({"volumes": {"db_data": None}}, web=idle(volumes=["db_data:/data"])))
    assert f"- {name}_db_data" in status["error"]
    assert swarm.versions(name) == {}
