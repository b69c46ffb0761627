"""The commands that ask for something, against a real controller."""

import json
import shutil
import signal
from urllib.parse import urlsplit

import pytest

from tests.support.cli import CommandLine, words
from tests.support.controller import TOKEN, application
from tests.support.manifests import service, stack
from tests.support.waiting import eventually


@pytest.fixture
def controller(own_controller):
    # A client that waits through a restart must find it at the same address.
    own_controller.flags += ["--listen", urlsplit(own_controller.start().url).netloc]
    return own_controller


@pytest.fixture
def cli(controller):
    return CommandLine({"SWARMCLI_CD_SERVER": controller.url, "SWARMCLI_CD_ADMIN_TOKEN": TOKEN})


@pytest.fixture
def commit(controller, repository):
    """Commits a stack with the one service `web`, and declares its application."""

    def commit(name, *, automated=False, **web):
        revision = repository.commit({"stack.yml": stack(web=service(**web))})
        controller.declare(application(name, repository, policy={"automated": automated}))
        return revision

    return commit


def read_until(process, text):
    assert any(text in line for line in iter(process.stderr.readline, ""))


def test_a_person_reviews_deploys_restarts_and_rolls_back(cli, commit, controller, swarm, name):
    first = commit(name)
    assert cli("app", "refresh", name).stdout == f"Refreshed {name}: out-of-sync at {first[:7]}\n"
    done = cli("app", "sync", name, "--wait")
    assert done.stdout == f"Synced {name} at {first[:7]}\n"
    assert words(done.stderr)[-1] == f"{name}_web converged 1/1"
    assert len(swarm.running(name)) == 1

    second = commit(name, image="tiny:2")
    cli("app", "refresh", name)
    plan = {"- image: tiny:1", "+ image: tiny:2", f"{name}_web update restarts image"}
    assert plan <= set(words(cli("app", "diff", name).stdout))
    commit(name, image="tiny:2", user="unreviewed")
    synced = json.loads(cli("app", "sync", name, "--revision", second[:7], "--wait", "-o", "json").stdout)
    assert (synced["state"], synced["revision"]) == ("succeeded", second)

    before = swarm.running(name)
    assert cli.on_terminal("app", "restart", name, "web", "--wait").endswith("Restarted web\r\n")
    assert swarm.running(name) - before

    assert first[:7] in cli("app", "rollback", name, "--number", "1", "--wait").stdout
    assert swarm.services(name)["web"]["Spec"]["TaskTemplate"]["ContainerSpec"]["Image"].startswith("tiny:1")
    assert controller.status(name)["suspended"]


def test_suspended_and_resumed_are_true_once_said(cli, commit, controller, name):
    commit(name, automated=True, deploy={"replicas": 0})
    controller.settled(name)
    assert cli("app", "suspend", name).stdout.startswith(f"Suspended {name}.")
    assert controller.status(name)["suspended"]
    assert cli("app", "resume", name).stdout == f"Resumed {name}\n"
    assert not controller.status(name).get("suspended")


def test_a_failing_sync_is_only_called_accepted_unless_awaited(cli, commit, name):
    commit(name, imagee="tiny:1")
    assert cli("app", "sync", name).stdout.startswith(f"The sync of {name} was accepted")
    failed = cli("app", "sync", name, "--wait", code=1)
    assert failed.stdout == ""
    assert "imagee" in failed.stderr.partition(f"Error: The sync of {name} failed:")[2]
    assert json.loads(cli("app", "sync", name, "--wait", "-o", "json", code=1).stdout)["state"] == "failed"


def test_a_stuck_rollout_times_out_with_its_cause_and_a_wait_outlasts_a_restart(cli, commit, controller, swarm, name):
    commit(name, deploy={"placement": {"constraints": [f"node.labels.{name} == ready"]}})
    with cli.start("app", "sync", name, "--wait") as interrupted:
        read_until(interrupted, "progressing")
        interrupted.send_signal(signal.SIGINT)
        assert interrupted.communicate()[1].endswith("has not been cancelled.\n")
    assert interrupted.returncode == 130

    eventually(lambda: any("Err" in task["Status"] for task in swarm.api.tasks({"service": f"{name}_web"})))
    error = cli("app", "sync", name, "--wait", "--timeout", "3s", code=1).stderr
    assert "no suitable node" in error.partition("did not finish within 3s")[2]

    with cli.start("app", "sync", name, "--wait", "--timeout", "90s") as waiting:
        read_until(waiting, "progressing")
        controller.stop(signal.SIGKILL)
        read_until(waiting, "Waiting for the controller")
        controller.start()
        swarm.docker("node", "update", "--label-add", f"{name}=ready", swarm.api.nodes()[0]["ID"])
        assert waiting.communicate()[0].startswith(f"Synced {name}")
    assert waiting.returncode == 0


def test_a_controller_that_lost_its_database_gives_no_false_success(cli, commit, controller, name):
    commit(name, deploy={"placement": {"constraints": ["node.hostname == nowhere"]}})
    with cli.start("app", "sync", name, "--wait", "--timeout", "90s") as waiting:
        read_until(waiting, "progressing")
        controller.stop()
        shutil.rmtree(controller.data)
        controller.start()
        assert "its outcome is unknown" in waiting.communicate()[1]
    assert waiting.returncode == 1
