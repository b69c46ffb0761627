"""Real swarms beside the controller's own."""

import pytest
import yaml

from companion.swarms.configuration import Swarms
from companion.swarms.registry import FileRegistry
from devtools.proxy import Proxy
from reconcile.swarm.engine import Engine, UnreachableError
from seams.swarms import Endpoint, Node, Target, Tls
from tests.support.controller import application
from tests.support.git_servers import HangingServer
from tests.support.manifests import container, idle, stack
from tests.support.remote_engines import certificates, over_ssh, over_tls
from tests.support.swarm import NAMESPACE, Swarm
from tests.support.waiting import eventually


def start(controller, **file):
    path = controller.folder / "swarms.yaml"
    path.write_text(yaml.safe_dump(file))
    controller.environment["SWARMCLI_CD_SWARMS_FILE"] = str(path)
    controller.flags += ["--prune", "--prune-volumes"]
    return controller.start()


def user(swarm, release):
    return container(swarm.services(release)["web"])["User"]


def test_a_swarm_over_mutual_tls_is_deployed_to_and_swept_and_its_outage_delays_no_other(
    own_controller, swarm, repository, name, tmp_path
):
    with Swarm() as edge, over_tls(edge.manager, tmp_path / "tls") as reach:
        stranger, _ = certificates(tmp_path / "stranger")
        with pytest.raises(UnreachableError):
            Engine(Endpoint(reach["host"], Tls(reach["tls"]["ca"], stranger["cert"], stranger["key"]))).negotiate()

        controller = start(own_controller, swarms=[{"name": "edge", **reach}])
        repository.commit({"stack.yml": stack(web=idle(user="1"))})
        controller.declare(
            application("near", repository, compose={"release": name}),
            application("far", repository, compose={"release": name}, destination={"swarm": "edge"}),
            application("lost", repository, destination={"swarm": "egde"}),
        )
        controller.settled("near"), controller.settled("far")
        assert (user(swarm, name), user(edge, name)) == ("1", "1")
        assert "egde, which SWARMCLI_CD_SWARMS_FILE does not list" in controller.refresh("lost")["error"]
        capabilities = controller.get("capabilities")
        assert capabilities["features"]["multi-swarm"]
        assert capabilities["capabilities"]["nodeReach"]

        edge.manager.stop()
        commit = repository.commit({"stack.yml": stack(web=idle(user="2"))})
        assert controller.do("near", "sync")["state"] == "succeeded"
        assert user(swarm, name) == "2"
        assert "cannot reach the Docker Engine" in controller.refresh("far")["error"]

        edge.manager.start()
        controller.settled("far", revision=commit)
        assert user(edge, name) == "2"

        controller.declare(without=["far", "lost"])
        eventually(lambda: not edge.versions(name))
        assert user(swarm, name) == "2"
        controller.stop()


def test_volumes_are_pruned_on_every_node_of_a_swarm_reached_over_ssh(own_controller, repository, name, tmp_path):
    with Swarm(nodes=3) as edge, over_ssh(edge.manager, tmp_path / "ssh") as reach:
        _, second, third = edge.nodes
        nodes = [{"name": second.name, "host": second.host}]
        nodes.append({"name": third.api.info()["Swarm"]["NodeID"], "host": third.host})
        controller = start(own_controller, swarms=[{"name": "edge", "nodes": nodes, **reach}])
        web = idle(volumes=["data:/data"]) | {"deploy": {"mode": "global"}}
        repository.commit({"stack.yml": stack({"volumes": {"data": None}}, web=web), "idle.yml": stack(web=idle())})
        controller.declare(
            application("store", repository, destination={"swarm": "edge"}),
            application(name, repository, files=["idle.yml"]),
        )
        controller.settled("store")

        def volumes():
            return [sorted(each["Name"] for each in node.api.volumes()["Volumes"] or ()) for node in edge.nodes]

        second.api.create_volume("other_data", labels={NAMESPACE: "other"})
        assert volumes() == [["store_data"], ["other_data", "store_data"], ["store_data"]]
        controller.declare(without=["store"])
        eventually(lambda: not edge.records("store"))
        assert volumes() == [[], ["other_data"], []]
        controller.stop()


def test_an_ssh_host_with_an_unknown_key_is_refused_and_the_log_says_why(drained_swarm, tmp_path, caplog):
    with over_ssh(drained_swarm.manager, tmp_path / "ssh") as reach:
        registry = FileRegistry(Swarms.model_validate({"swarms": [{"name": "edge", **reach}]}))
        (tmp_path / "ssh" / "known_hosts").write_text("")
        with pytest.raises(UnreachableError, match=r"/127\.0\.0\.1"):
            Engine(registry.endpoint(Target("edge"))).negotiate()
    assert "Host key verification failed" in caplog.records[-1].error


def test_an_endpoint_that_leads_to_another_node_is_not_used(drained_swarm):
    registry = FileRegistry(Swarms.model_validate({"nodes": [{"name": "node1", "host": drained_swarm.host}]}))
    own_id = drained_swarm.api.info()["Swarm"]["NodeID"]
    assert registry.node_endpoint(Node("", own_id, "node1")) == Endpoint(drained_swarm.host)
    assert registry.node_endpoint(Node("", "another", "node1")) is None
    assert registry.node_endpoint(Node("edge", own_id, "node1")) is None


def test_a_swarm_that_never_answers_delays_no_other(own_controller, repository, name, tmp_path):
    with HangingServer() as silent:
        reach = {"host": f"tcp://127.0.0.1:{silent.port}", "tls": certificates(tmp_path / "tls")[0]}
        controller = start(own_controller, swarms=[{"name": "silent", **reach}])
        repository.commit({"stack.yml": stack(web=idle())})
        stuck = [application(f"stuck{index}", repository, destination={"swarm": "silent"}) for index in range(12)]
        controller.declare(*stuck, application(name, repository))
        controller.settled(name, timeout=25)


def test_a_release_that_is_declared_under_another_name_of_its_swarm_is_not_swept(
    own_controller, swarm, repository, name
):
    with Proxy(swarm.host) as alias:
        controller = start(own_controller, swarms=[{"name": "alias", "host": alias.host}])
        repository.commit({"stack.yml": stack(web=idle())})
        controller.declare(application(name, repository), application(f"{name}-gone", repository))
        controller.settled(name)
        controller.settled(f"{name}-gone")
        keys = {"compose": {"release": name}, "destination": {"swarm": "alias"}, "policy": {"automated": False}}
        controller.declare(application("renamed", repository, **keys), without=[name, f"{name}-gone"])
        eventually(lambda: controller.get("status")["appSet"].get("pruned") == [f"{name}-gone"])
        assert list(swarm.services(name)) == ["web"]
