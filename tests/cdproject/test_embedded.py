import signal
import socket
import ssl
import sys

import httpx
import pytest
import trustme

from tests.support.controller import application
from tests.support.git import Repository
from tests.support.waiting import eventually
from tests.support.web import frames


def refusal(controller, *flags, status=1):
    done = controller.cli("controller", "--data", controller.data, "--listen", "127.0.0.1:0", *flags)
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    assert "Traceback" not in done.stderr
    assert "msg=listening" not in done.stderr
    return done.stderr


@pytest.fixture
def stopped(controller):
    controller.url = ""
    return controller


def test_misuse_exits_2_with_every_fault_and_makes_no_folder(stopped):
    stopped.environment["SWARMCLI_CD_LOG_FORMAT"] = "xml"
    faults = refusal(stopped, "--prune=false", "--prune-volumes", status=2).splitlines()
    assert [fault.split()[0] for fault in faults] == ["--log-format", "--prune-volumes"]
    assert "true or false" in refusal(stopped, "--ui=perhaps", status=2)
    assert not stopped.data.exists()


def test_without_a_token_it_does_not_start(stopped):
    del stopped.environment["SWARMCLI_CD_ADMIN_TOKEN"]
    assert "set SWARMCLI_CD_ADMIN_TOKEN" in refusal(stopped)


def test_without_git_it_does_not_start(stopped):
    stopped.environment["PATH"] = ""
    assert "git is not on PATH" in refusal(stopped)


def test_what_else_stops_the_start_is_named(stopped, tmp_path):
    assert "missing.yaml" in refusal(stopped, "--config", tmp_path / "missing.yaml")
    assert "must be a PEM certificate" in refusal(stopped, "--tls-cert", stopped.app_set, "--tls-key", stopped.app_set)
    stopped.environment["SWARMCLI_CD_WEBHOOK_SECRET_FILE"] = str(tmp_path / "typo")
    assert "SWARMCLI_CD_WEBHOOK_SECRET_FILE: cannot read" in refusal(stopped)
    stopped.environment["SWARMCLI_CD_DATABASE_URL"] = "nonsense://user:password@/"
    assert "password" not in (message := refusal(stopped))
    assert "SWARMCLI_CD_DATABASE_URL" in message


def test_a_second_controller_gets_neither_the_folder_nor_the_port(controller, tmp_path):
    with controller:
        assert "another controller is using" in refusal(controller)
        taken = ("--data", tmp_path / "other", "--listen", controller.url.removeprefix("http://"))
        assert "Address already in use" in refusal(controller, *taken)
        assert controller.get("status")["appSet"]["mode"] == "path"


def test_a_flag_beats_its_variable_and_the_whole_log_is_json(controller):
    controller.environment |= {"SWARMCLI_CD_UI": "true", "SWARMCLI_CD_LOG_LEVEL": "debug"}
    controller.flags.append("--ui=false")
    with controller:
        assert controller.http.get("/assets/rest_framework/css/default.css").status_code == 404
        seams = controller.get("capabilities")["seams"]
        assert {path.stat().st_mode & 0o077 for path in [controller.data, *controller.data.iterdir()]} == {0}
    lines = {line["msg"]: line for line in controller.log()}
    assert lines["seams"].items() > seams.items()
    assert "GET /api/v1/status" in lines["routes"]["guarded"]
    assert "public route" not in lines


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_streams_and_exits_0_even_while_the_engine_hangs(controller, tmp_path, number):
    repository = Repository(tmp_path / "repository")
    repository.commit({"stack.yml": "services: {web: {image: busybox}}"})
    controller.declare(application("edge", repository))
    with socket.socket(socket.AF_UNIX) as engine:
        engine.bind(str(tmp_path / "engine.sock"))
        engine.listen()
        engine.settimeout(60)
        with controller, engine.accept()[0], controller.http.stream("GET", "/api/v1/events") as response:
            controller.process.send_signal(number)
            assert [frame for frame in frames(response) if frame["event"] == "error"] == []
            assert controller.process.wait(15) == 0


def test_it_exits_1_when_a_workers_thread_dies(controller):
    script = "from cdproject.cli.main import main; from celery import beat; beat.Service.start = id; main()"
    controller.command, controller.url = [sys.executable, "-c", script], ""
    done = controller.cli("controller", "--data", controller.data, "--listen", "127.0.0.1:0", *controller.location)
    assert done.returncode == 1
    assert "a thread ended" in done.stderr


def test_with_a_certificate_it_speaks_only_https(controller, tmp_path):
    authority = trustme.CA()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem := tmp_path / "server.pem")
    authority.configure_trust(trust := ssl.create_default_context())
    controller.flags += ["--tls-cert", pem, "--tls-key", pem]
    with controller, httpx.Client(verify=trust, headers=controller.http.headers, trust_env=False) as client:
        url = f"https://127.0.0.1:{controller.http.base_url.port}/api/v1/status"
        eventually(lambda: client.get(url).json()["workers"]["alive"] == 1)
        assert "Secure" in client.get(url, headers={"Accept": "text/html"}).headers["Set-Cookie"]
        with pytest.raises(httpx.TransportError):
            client.get(url.replace("https", "http"))
