"""Health, images and volumes on a swarm of three nodes, with a private registry."""

import re

import pytest

from devtools.sandbox import busybox_image
from tests.support.controller import Controller
from tests.support.manifests import container, idle, job, service, stack
from tests.support.registry import Registry
from tests.support.swarm import Swarm
from tests.support.waiting import eventually

ON_A_WORKER = {"placement": {"constraints": ["node.hostname == node2"]}}


@pytest.fixture(scope="module")
def shared_swarm():
    with Swarm(nodes=3) as swarm:
        yield swarm


@pytest.fixture(scope="module")
def shared_controller(shared_swarm, tmp_path_factory):
    with Controller(tmp_path_factory.mktemp("controller"), shared_swarm.host, "shared") as controller:
        yield controller


@pytest.fixture
def registry(swarm, controller, tmp_path, name):
    registry = Registry(swarm, tmp_path / "registry").start()
    (controller.secrets / name).write_text(registry.login())
    yield registry
    registry.stop()


def counts(status):
    found = status["releases"][0]["services"]
    return {
        each["name"].partition("_")[2]: (each["running"], each.get("completed", 0), each["desired"]) for each in found
    }


def image(swarm, name, key="web"):
    return container(swarm.services(name)[key])["Image"]


def test_each_mode_counts_its_own_target_and_a_drained_node_counts_only_for_completions(
    controller, swarm, name, deploy
):
    everywhere = job("true") | {"deploy": {"mode": "global-job"}}
    workers = service(deploy={"mode": "global", "placement": {"constraints": ["node.role != manager"]}})
    deploy(
        stack(
            all=service(deploy={"mode": "global"}),
            workers=workers,
            two=service(deploy={"replicas": 2}),
            jobs=everywhere,
            none=idle(),
        )
    )
    assert counts(controller.settled(name)) == {
        "all": (3, 0, 3),
        "workers": (2, 0, 2),
        "two": (2, 0, 2),
        "jobs": (0, 3, 3),
        "none": (0, 0, 0),
    }
    swarm.docker("node", "update", "--availability", "drain", "node3")
    try:
        drained = {"all": (2, 0, 2), "workers": (1, 0, 1), "two": (2, 0, 2), "jobs": (0, 3, 3), "none": (0, 0, 0)}
        controller.until(name, lambda status: counts(status) == drained, health="healthy")
    finally:
        swarm.docker("node", "update", "--availability", "active", "node3")


def test_a_task_that_dies_on_a_worker_shows_without_a_fetch_or_an_event(controller, swarm, name, deploy):
    deploy(stack(web=service(deploy=ON_A_WORKER | {"restart_policy": {"condition": "none"}})))
    controller.settled(name)
    worker = swarm.nodes[1].api
    worker.kill(worker.containers(filters={"name": name})[0]["Id"])
    assert "non-zero exit (137)" in controller.until(name, health="degraded")["health"]["message"]
    assert controller.events(name)[-1] == "health-degraded"


def test_a_worker_pulls_a_private_image_with_the_credential_and_says_why_without(
    controller, swarm, registry, name, deploy
):
    swarm.api.import_image_from_data(busybox_image(name), name, "1", changes=['CMD ["sleep", "999"]'])
    digest = registry.push(f"{name}:1", "app:1")
    text = stack(web=service(image=f"{registry.address}/app:1", deploy=ON_A_WORKER))
    deploy(text)
    status = controller.until(name, health="degraded")
    assert re.search("No such image|pull access denied", status["health"]["message"])
    assert any("deployed by tag" in warning for warning in status["warnings"])

    deploy(text, registryAuth=name)
    controller.settled(name)
    assert len(swarm.running(name)) == 1
    assert controller.do(name, "sync", pull=True)["state"] == "succeeded"
    assert image(swarm, name) == f"{registry.address}/app:1@{digest}"
    assert registry.password not in repr([controller.log(), controller.status(name), swarm.records(name)])


def test_a_digest_is_kept_until_a_pull_and_a_rollback_brings_it_back(controller, swarm, registry, name, deploy):
    reference = f"{registry.address}/app:latest"
    first = registry.push("tiny:1", "app:latest")
    deploy(stack(web=idle(image=reference.removesuffix(":latest"))), registryAuth=name, driftDetection="live")
    assert image(swarm, name) == f"{reference}@{first}"
    # The Engine names no platform for a lone OCI manifest, which is what Engine 29 pushes.
    known = swarm.api.inspect_distribution(reference, {"username": "deploy", "password": registry.password})[
        "Platforms"
    ]
    placement = swarm.services(name)["web"]["Spec"]["TaskTemplate"]["Placement"]
    assert [each["OS"] for each in placement.get("Platforms", ())] == [each["os"] for each in known or ()]

    second = registry.push("tiny:2", "app:latest")
    deploy(stack(web=idle(image=reference, user="1")))
    assert image(swarm, name) == f"{reference}@{first}"
    assert controller.do(name, "sync", pull=True)["state"] == "succeeded"
    assert image(swarm, name) == f"{reference}@{second}"

    registry.stop()
    swarm.docker("service", "update", "-d", "--no-resolve-image", "--image", "tiny:1", f"{name}_web")
    eventually(lambda: image(swarm, name) == f"{reference}@{second}")
    assert "no registry gave a digest" in controller.do(name, "sync", pull=True)["error"]
    assert controller.do(name, "rollback")["state"] == "succeeded"
    assert image(swarm, name) == f"{reference}@{first}"


def test_a_tag_that_does_not_exist_is_refused_before_any_write(swarm, registry, name, deploy):
    registry.push("tiny:1", "app:1")
    for absent in ("app:2", "other:1"):
        status = deploy(stack(a=idle(), web=idle(image=f"{registry.address}/{absent}")), registryAuth=name)
        assert f"the registry has no image {registry.address}/{absent}" in status["error"]
    assert swarm.versions(name) == {}


def test_a_tracked_tag_is_followed_and_an_outage_changes_nothing(controller, swarm, registry, name, deploy):
    reference = f"{registry.address}/app:1"
    first = registry.push("tiny:1", "app:1")
    policy = {"trackImages": ["web"], "interval": "10s"}
    deploy(stack(web=idle(image=reference), fixed=idle(image=reference)), registryAuth=name, policy=policy)
    second = registry.push("tiny:2", "app:1")
    eventually(lambda: image(swarm, name) == f"{reference}@{second}")
    controller.settled(name)
    assert (image(swarm, name, "fixed"), len(swarm.records(name))) == (f"{reference}@{first}", 2)

    written = swarm.versions(name)
    registry.stop()
    assert controller.refresh(name)["sync"]["state"] == "synced"
    assert swarm.versions(name) == written


def test_a_rotated_credential_is_written_but_restarts_and_reruns_nothing(controller, swarm, registry, name, deploy):
    registry.push("tiny:1", "app:1")
    private = {"image": f"{registry.address}/app:1"}
    deploy(stack(web=service(**private), once=job("true", **private)), registryAuth=name, policy={"automated": False})
    assert "error" not in controller.do(name, "sync")
    tasks, before = swarm.running(name), swarm.services(name)

    registry.stop()
    (controller.secrets / name).write_text(registry.start("second-password").login())
    controller.refresh(name)
    (change,) = controller.diff(name)["releases"][0]["services"]
    assert change == {"name": f"{name}_web", "action": "update", "fields": ["registryAuth"], "effect": "none"}
    assert controller.do(name, "sync")["state"] == "succeeded"
    after = swarm.services(name)
    assert (after["once"]["Version"], swarm.running(name)) == (before["once"]["Version"], tasks)
    assert after["web"]["Version"] != before["web"]["Version"]
    assert (controller.status(name)["sync"]["state"], len(swarm.records(name))) == ("synced", 1)


def test_one_registrys_password_is_not_sent_to_the_next_images_registry(
    controller, swarm, registry, name, deploy, tmp_path
):
    # The second registry accepts the same password, so a pull from it succeeds only if the password leaks.
    other = Registry(swarm, tmp_path / "other", port=5001).start()
    try:
        registry.push("tiny:1", "app:1")
        other.push("tiny:2", "app:1")
        deploy(stack(web=service(image=f"{registry.address}/app:1", deploy=ON_A_WORKER)), registryAuth=name)
        controller.settled(name)
        deploy(stack(web=service(image=f"{other.address}/app:1", deploy=ON_A_WORKER)))
        assert re.search(
            "No such image|pull access denied", controller.until(name, health="degraded")["health"]["message"]
        )
    finally:
        other.stop()


def test_a_volume_prune_says_which_nodes_it_could_not_reach(controller, swarm, name, deploy):
    policy = {"prune": True, "pruneVolumes": True}
    deploy(stack({"volumes": {"data": None}}, web=idle(volumes=["data:/data"])), policy=policy)
    deploy(stack(web=idle()), policy=policy, compose={"release": f"{name}-new"})
    query = "SELECT message FROM notify_event WHERE application = ? AND message LIKE 'pruned release%'"
    ((message,),) = eventually(lambda: controller.query(query, name))
    assert "volumes on node2, node3 are out of reach" in message
