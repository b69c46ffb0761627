"""Nobody waits for anybody."""

from types import SimpleNamespace

from tests.support.controller import application
from tests.support.git_servers import HangingServer
from tests.support.manifests import container, idle, service, stack
from tests.support.waiting import eventually


def test_a_commit_goes_through_while_a_hundred_rollouts_are_stuck_and_twenty_remotes_hang(alone, repository):
    swarm, controller = alone
    swarm.drain()
    repository.commit({"stuck.yml": stack(web=service()), "stack.yml": stack(web=idle(user="1"))})
    stuck = [
        application(f"stuck{index}", repository, files=["stuck.yml"], policy={"wait": True}) for index in range(100)
    ]
    with HangingServer() as server:
        hung = [application(f"hung{index}", SimpleNamespace(url=server.url(f"{index}.git"))) for index in range(20)]
        controller.declare(*hung, *stuck, application("shop", repository))
        eventually(lambda: len(swarm.api.services()) == 101)

        repository.commit({"stack.yml": stack(web=idle(user="2"))})
        assert controller.do("shop", "sync")["state"] == "succeeded"
        assert container(swarm.services("shop")["web"])["User"] == "2"
        statuses = {each["spec"]["name"]: each["status"] for each in controller.get("applications")["applications"]}
        assert all("runningSync" in statuses[each["name"]] for each in stuck)
        assert all(
            statuses[each["name"]]["sync"]["state"] == "unknown" and "error" not in statuses[each["name"]]
            for each in hung
        )
        assert controller.stop() == 0
