from itertools import islice

import pytest
import schemathesis

from tests.support.controller import Controller, application
from tests.support.git import Repository
from tests.support.swarm import Swarm
from tests.support.waiting import eventually
from tests.support.web import frames

LOGS = "/api/v1/applications/edge/services/{}/logs"
STACK = """
    services:
      greeter:
        image: tiny:1
        command: [sh, -c, "seq 3; sleep 0.1; echo oops >&2; sleep 600"]
        stop_grace_period: 1ms
      counter:
        image: tiny:1
        command: [sh, -c, "for n in $$(seq 6000); do echo $$n; sleep 0.1; done"]
        stop_grace_period: 1ms
"""


@pytest.fixture(scope="module")
def controller(tmp_path_factory):
    folder = tmp_path_factory.mktemp("api")
    repository = Repository(folder / "repository")
    repository.commit({"stack.yml": STACK})
    with Swarm() as swarm, Controller(folder, swarm.host, "default") as controller:
        controller.declare(application("edge", repository))
        controller.settled("edge")
        yield controller


def lines(controller, service, count=None, **query):
    with controller.http.stream("GET", LOGS.format(service), params=query) as response:
        return [frame["data"] for frame in islice(frames(response), count)]


def messages(lines):
    return [line["message"] for line in lines]


def test_lines_are_read_by_tail_or_since_or_followed_without_gap_or_repeat(controller):
    eventually(lambda: messages(lines(controller, "greeter")) == ["1", "2", "3", "oops"])
    three, oops = lines(controller, "edge_greeter", tail=2)
    assert set(oops) == {"service", "taskID", "nodeID", "stream", "message", "timestamp"}
    assert (three["stream"], oops["stream"], oops["service"]) == ("stdout", "stderr", "edge_greeter")
    assert lines(controller, "greeter", since=three["timestamp"]) == [oops]
    assert len(lines(controller, "greeter", since="1h")) == 4
    assert lines(controller, "greeter", tail=0) == []
    numbers = list(map(int, messages(lines(controller, "counter", 25, tail=1, follow="true"))))
    assert numbers == list(range(numbers[0], numbers[0] + 25))


def test_what_real_passes_store_is_served_within_the_schema(controller):
    real = {"app": "edge", "id": str(controller.do("edge", "sync")["id"])}
    eventually(lambda: controller.get("nodes")["nodes"])
    schema = schemathesis.openapi.from_dict(controller.get("schema"))
    for found in schema.include(method="GET").exclude(path_regex="/(events|logs)$").get_all_operations():
        reply = controller.http.get(found.ok().path.format(**real))
        assert reply.status_code == 200
        found.ok().validate_response(reply)
