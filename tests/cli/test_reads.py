"""The commands that report, against a real controller."""

import json
import os
import signal

import pytest

from tests.support.cli import CommandLine, words
from tests.support.controller import TOKEN, Controller, application
from tests.support.git import Repository
from tests.support.manifests import service, stack
from tests.support.swarm import Swarm
from tests.support.waiting import eventually

TALK = r"printf 'first\n\033[2Jsecond\n'; sleep 999"


@pytest.fixture(scope="module")
def controller(tmp_path_factory):
    """It runs shop, which was edited by hand, beside an application that cannot render."""
    folder = tmp_path_factory.mktemp("reads")
    repository = Repository(folder / "repository")
    stacks = {"shop": service(command=["sh", "-c", TALK]), "broken": service(imagee="tiny:1")}
    repository.commit({f"{name}.yml": stack(web=web) for name, web in stacks.items()}, "Change [b]web")
    settings = {"policy": {"automated": False}, "driftDetection": "live"}
    with Swarm() as swarm, Controller(folder, swarm.host, "cli") as controller:
        controller.declare(*(application(name, repository, files=[f"{name}.yml"], **settings) for name in stacks))
        assert controller.do("shop", "sync")["state"] == "succeeded"
        swarm.docker("service", "update", "--detach", "--label-add", "by=hand", "shop_web")
        controller.until("shop", lambda status: status.get("drift", {}).get("state") == "detected", health="healthy")
        controller.until("broken", lambda status: "error" in status)
        yield controller


@pytest.fixture
def cli(controller):
    return CommandLine({"SWARMCLI_CD_SERVER": controller.url, "SWARMCLI_CD_ADMIN_TOKEN": TOKEN})


@pytest.fixture
def shop(controller):
    """Its commit, as tables give it."""
    return controller.status("shop")["sync"]["revision"][:7]


def test_status_shows_the_app_set_and_the_workers(cli):
    assert {"Mode path", "Applications 2", "Workers 1 alive"} <= set(words(cli("status").stdout))


def test_the_list_gives_the_reason_for_a_failing_pass_and_still_exits_0(cli, shop):
    lines = words(cli("app", "list").stdout)
    assert lines[0] == "NAME SYNC DRIFT HEALTH SERVICES REVISION RECONCILE NOTE"
    assert lines[2] == f"shop out-of-sync detected healthy 1/1 {shop} ok 1 warning"
    assert lines[4] == "broken: reconcile failed"
    assert "imagee" in lines[5]


def test_get_and_diff_show_drift_as_desired_against_live(cli):
    assert "shop_web replicated 1/1 healthy" in words(cli("app", "get", "shop").stdout)
    for command in ("get", "diff"):
        assert {"labels[by] desired absent", "live hand"} <= set(words(cli("app", command, "shop").stdout))


def test_history_shows_the_commit_and_who_deployed_it(cli, shop):
    assert words(cli("app", "history", "shop").stdout)[-1].endswith(f"{shop} admin Change [b]web (Test)")


def test_json_is_the_reply_and_has_the_fields_that_alerts_read(cli, controller):
    status = json.loads(cli("status", "-o", "json").stdout)
    assert (status["appSet"]["stale"], status["applications"]) == (False, 2)
    view = json.loads(cli("app", "list", "-o", "json").stdout)["applications"][1]
    assert view["spec"]["name"] == "shop"
    assert (view["status"]["sync"]["state"], view["status"]["health"]["state"]) == ("out-of-sync", "healthy")
    assert json.loads(cli("app", "history", "shop", "-o", "json").stdout) == controller.get("applications/shop/history")


def test_logs_cannot_clear_the_screen(cli):
    lines = cli("app", "logs", "shop", "web").stdout.splitlines()
    assert [line.partition(" | ")[2] for line in lines] == ["first", "\\u001b[2Jsecond"]


def test_followed_logs_arrive_at_once_and_end_quietly_on_ctrl_c(cli):
    with cli.start("app", "logs", "shop", "shop_web", "--follow", "--tail", "1", "-o", "json") as process:
        assert json.loads(process.stdout.readline())["message"] == "\x1b[2Jsecond"
        process.send_signal(signal.SIGINT)
        assert process.communicate() == ("", "")
    assert process.returncode == 130


def test_colour_is_for_a_terminal_that_wants_it(cli):
    assert "\x1b[32mhealthy\x1b[0m" in cli.on_terminal("app", "list")
    assert "\x1b" not in cli.on_terminal("app", "list", env={"NO_COLOR": "1"})


@pytest.mark.parametrize("arguments", [("app", "list"), ("app", "logs", "shop", "web"), ("version",)])
def test_a_closed_pipe_is_quiet(cli, arguments):
    reader, writer = os.pipe()
    os.close(reader)
    assert cli(*arguments, stdout=writer, code=1).stderr == ""
    os.close(writer)


@pytest.mark.parametrize(
    ("arguments", "token", "advice"),
    [
        ("status", "", "needs a token. Set SWARMCLI_CD_ADMIN_TOKEN or"),
        ("status", "mistaken", "rejected the token from SWARMCLI_CD_ADMIN_TOKEN."),
        ("app get shpo", None, "There is no application named shpo. Did you mean shop?"),
        ("app sync ..", None, "There is no application named ..."),
        ("app logs shop db", None, "no such service; shop has shop_web"),
        ("app logs shop web --since yesterday", None, "must be a duration"),
    ],
)
def test_a_mistake_is_explained(cli, arguments, token, advice):
    done = cli(*arguments.split(), env={} if token is None else {"SWARMCLI_CD_ADMIN_TOKEN": token}, code=1)
    assert advice in done.stderr
    assert done.stdout == ""


def test_what_shows_a_status_warns_of_a_stale_app_set(cli, controller):
    controller.write_app_set("applications: 3")
    eventually(lambda: controller.get("status")["appSet"]["stale"])
    warnings = [cli("app", *command.split()).stderr for command in ("list", "get shop", "diff shop")]
    controller.declare()
    eventually(lambda: not controller.get("status")["appSet"]["stale"])
    assert all(warning.startswith("Warning: the newest app set does not load") for warning in warnings)


def test_names_complete(cli):
    assert cli.complete("app sync s") == ["shop"]
    assert cli.complete("app logs shop ") == ["shop_web"]
    assert cli.complete("app r") == ["refresh", "resume", "rollback", "restart"]


@pytest.mark.parametrize("arguments", ["healthcheck", "app list", "app refresh shop", "app logs shop web", "--help"])
def test_client_commands_load_nothing_of_the_controller(cli, arguments):
    loaded = cli.imports(*arguments.split())
    assert "typer" in loaded
    assert not loaded & {"django", "celery", "docker", "git", "yaml", "httpx"}
