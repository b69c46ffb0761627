"""Commits keep arriving while processes and servers fail. FAULTS and FAULT_SEED make a longer or another run."""

import os
import random
import shutil
import signal
import threading
from collections import Counter
from contextlib import suppress

import pytest
import requests

from tests.support.controller import Controller, application
from tests.support.manifests import container, idle, service, stack
from tests.support.scaled_out import HURRIED, ScaledOut
from tests.support.swarm import Swarm
from tests.support.waiting import eventually

NAMES = [f"app{number}" for number in range(4)]
POLICY = {"interval": "1s", "prune": True, "pruneResources": True, "historyMax": 0}
HOLDERS = " UNION ".join(
    f"SELECT holder FROM reconcile_{table} WHERE holder <> ''" for table in ("application", "repository")
)


def stack_file(number):
    return stack(moving=idle(environment={"NUMBER": str(number)}), steady=service(), resting=idle())


def number_in(spec):
    return int(container({"Spec": spec})["Env"][0].removeprefix("NUMBER="))


class Traffic(threading.Thread):
    """Commits a higher number to some stacks several times a second, and notes any service that goes back."""

    def __init__(self, repository, swarm, seed):
        super().__init__(daemon=True)
        self.repository, self.swarm, self.random = repository, swarm, random.Random(seed)
        self.commits = [repository.commit({f"{name}.yml": stack_file(0) for name in NAMES})]
        self.wanted, self.seen = dict.fromkeys(NAMES, 0), dict.fromkeys(NAMES, 0)
        self.went_back = []
        self.stopping = threading.Event()

    def run(self):
        while not self.stopping.is_set():
            changed = dict.fromkeys(self.random.sample(NAMES, 2), len(self.commits))
            self.commits.append(self.repository.commit({f"{name}.yml": stack_file(n) for name, n in changed.items()}))
            self.wanted |= changed
            for _ in range(3):
                with suppress(requests.RequestException):
                    self.look()
                self.stopping.wait(0.1)

    def look(self):
        for each in self.swarm.api.services():
            name, _, key = each["Spec"]["Name"].partition("_")
            if key == "moving":
                # The previous spec shows a write that came and went between two looks.
                now, before = number_in(each["Spec"]), number_in(each.get("PreviousSpec") or each["Spec"])
                if now < max(before, self.seen[name]) or (now > self.seen[name] > before):
                    self.went_back.append((name, self.seen[name], before, now))
                self.seen[name] = now

    def await_deployment(self):
        newest = len(self.commits)
        eventually(lambda: max(self.seen.values()) >= newest)

    def let_pass(self, commits):
        target = len(self.commits) + commits
        eventually(lambda: len(self.commits) >= target)


class Faults:
    def __init__(self, workers, beats, database, broker, swarm, traffic, seed):
        self.workers, self.beats, self.database, self.broker = workers, beats, database, broker
        self.swarm, self.traffic, self.random = swarm, traffic, random.Random(seed)

    def inflict(self, count):
        """Every kind in turn, in a new order each round."""
        kinds = [self.kill_worker, self.freeze_worker, self.wipe_mirrors, self.kill_beat, self.flush_redis]
        kinds += [self.restart_redis, self.restart_postgresql, self.restart_docker]
        rounds = [kind for _ in range(0, count, len(kinds)) for kind in self.random.sample(kinds, len(kinds))]
        for number, fault in enumerate(rounds[:count]):
            fault(self.random.choice(self.workers))
            # Faults come in pairs, so that one strikes work in full flow and the other the recovery.
            if number % 2:
                self.traffic.await_deployment()
        return Counter(fault.__name__ for fault in rounds[:count])

    def kill_worker(self, worker):
        self._catch_at_work(worker)
        worker.stop(signal.SIGKILL)
        worker.start()

    def freeze_worker(self, worker):
        turns = self._catch_at_work(worker)
        eventually(lambda: not turns & set(self.database.query(HOLDERS)))
        self.traffic.let_pass(3)
        worker.process.send_signal(signal.SIGCONT)

    def wipe_mirrors(self, worker):
        shutil.rmtree(worker.data / "mirrors", ignore_errors=True)

    def kill_beat(self, _):
        beat = self.random.choice(self.beats)
        beat.stop(signal.SIGKILL)
        beat.start()

    def flush_redis(self, _):
        self.broker.send("FLUSHALL")

    def restart_redis(self, _):
        self._restart(self.broker)

    def restart_postgresql(self, _):
        self._restart(self.database)

    def restart_docker(self, _):
        self._restart(self.swarm.manager)

    def _restart(self, server):
        server.stop()
        self.traffic.let_pass(2)
        server.start()

    def _catch_at_work(self, worker):
        """Leave it stopped, during a turn if one comes soon. Returns the turns that then stood still."""
        for _ in range(5):
            worker.process.send_signal(signal.SIGCONT)
            with suppress(AssertionError):
                eventually(lambda: self.database.query(HOLDERS), timeout=1)
            worker.process.send_signal(signal.SIGSTOP)
            before = set(self.database.query(HOLDERS))
            self.traffic.let_pass(1)
            if turns := before & set(self.database.query(HOLDERS)):
                break
        return turns


@pytest.fixture
def swarm():
    """Tasks run on the second node alone, so that they outlive the manager's engine."""
    with Swarm(nodes=2) as swarm:
        swarm.docker("node", "update", "--availability", "drain", swarm.manager.name)
        swarm.docker("swarm", "update", "--dispatcher-heartbeat", "5m")
        yield swarm


def test_three_workers_and_two_beats_end_at_the_newest_commit_whatever_fails(
    tmp_path, swarm, repository, database, broker
):
    seed, count = int(os.environ.get("FAULT_SEED", 1)), int(os.environ.get("FAULTS", 8))
    traffic = Traffic(repository, swarm, seed)
    layout = ScaledOut(tmp_path / "layout", swarm.host, "faults", database, broker, HURRIED)
    layout.declare(*(application(name, repository, files=[f"{name}.yml"], policy=POLICY) for name in NAMES))

    def untouched():
        kept = {each["ID"] for each in swarm.api.services()} | {
            each["Id"] for name in NAMES for each in swarm.networks(name)
        }
        written = {each["Spec"]["Name"] for each in swarm.api.services() if "PreviousSpec" in each}
        return kept, {name: swarm.running(name) for name in NAMES}, written - {f"{name}_moving" for name in NAMES}

    with layout:
        workers, beats = [layout.run("worker", "--prune") for _ in range(3)], [layout.run("beat") for _ in range(2)]
        layout.connect()
        eventually(lambda: all(map(swarm.running, NAMES)), timeout=120)
        before = untouched()
        traffic.start()
        try:
            print(Faults(workers, beats, database, broker, swarm, traffic, seed).inflict(count))
        finally:
            traffic.stopping.set()
            traffic.join()
        for name in NAMES:
            layout.settled(name, revision=traffic.commits[-1], timeout=90)
        traffic.look()
        assert (traffic.seen, traffic.went_back) == (traffic.wanted, [])
        assert untouched() == before
        for name in NAMES:
            revisions = sorted(layout.revisions(name), key=lambda each: each["revision"])
            assert [each["revision"] for each in revisions] == list(range(1, len(swarm.records(name)) + 1))
            deployed = [traffic.commits.index(each["commit"]) for each in revisions]
            assert deployed == sorted(set(deployed))
        assert [each.process.poll() for each in layout.processes] == [None] * 6
        assert "deadlock" not in database.log()


def test_the_embedded_controller_killed_again_and_again_installs_each_of_100_stacks_once(tmp_path, repository):
    names = [f"stack{number}" for number in range(100)]
    commit = repository.commit({"stack.yml": stack(web=idle(), db=idle())})
    with Swarm() as swarm:
        controller = Controller(tmp_path / "controller", swarm.host, "killed")
        controller.declare(*(application(name, repository) for name in names))
        with controller:
            for services in range(1, 180, 30):
                eventually(lambda services=services: len(swarm.api.services()) >= services)
                controller.restart(signal.SIGKILL)
            for name in names:
                controller.settled(name, revision=commit)
        services = swarm.api.services()
        assert len(services) == 200
        assert [each["Spec"]["Name"] for each in services if "PreviousSpec" in each] == []
        assert {len(swarm.records(name)) for name in names} == {1}
