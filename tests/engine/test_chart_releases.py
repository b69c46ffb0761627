"""Charts on a swarm: waves, requirements, compatibility, holds, and the Go controller's records."""

import base64
import gzip

import yaml

from tests.support.controller import application
from tests.support.manifests import NOWHERE, container, idle, job, stack
from tests.support.waiting import eventually

CHART = {"chart": {"path": "chart"}}
RELEASES = {"releaseFile": "releases.yaml"}
TEMPLATE = """
    services:
      app:
        image: tiny:1
        command: [sh, -c, "{{ .Values.script }}"]
        deploy: {mode: replicated-job, restart_policy: {condition: none}}
"""


def chart(template, metadata="", **files):
    members = {"Chart.yaml": f"name: shop\nversion: 1.0.0\n{metadata}", "templates/stack.yaml": template}
    return {f"chart/{path}": text for path, text in (members | files).items()}


def test_a_wave_that_fails_keeps_later_waves_from_getting_a_service_or_a_record(controller, swarm, repository, name):
    waves = [
        {"name": f"{name}-{wave}", "chart": "./chart", "values": [f"{wave}.yaml"], "wave": wave} for wave in (2, 1)
    ]
    files = {"releases.yaml": yaml.safe_dump({"releases": waves}), "1.yaml": "script: exit 4", "2.yaml": "script: exit"}
    repository.commit(chart(TEMPLATE) | files)
    controller.declare(application(name, repository, source=RELEASES))
    controller.until(name, lambda status: "non-zero exit (4)" in status["sync"].get("lastSync", {}).get("error", ""))
    status = controller.refresh(name)
    assert [(each["wave"], each["action"]) for each in status["releases"]] == [(2, "install"), (1, "unchanged")]
    assert swarm.versions(f"{name}-2") == {}

    repository.commit({"1.yaml": "script: exit 0"})
    controller.refresh(name)
    controller.settled(name)

    # The first wave has converged, so its later ill health holds nothing.
    swarm.remove_services(f"{name}-1")
    repository.commit({"2.yaml": "script: exit 0"})
    assert controller.do(name, "refresh")["state"] == "succeeded"
    assert container(swarm.services(f"{name}-2")["app"])["Args"][-1] == "exit 0"


def test_a_required_network_is_created_recorded_and_never_pruned(controller, swarm, repository, name):
    text = stack({"networks": {"edge": {"external": True, "name": name}}}, web=idle(networks=["edge"]))
    repository.commit(chart(text, **{"requirements.yaml": f"networks: [{{name: {name}}}]"}))
    controller.declare(
        application(name, repository, source=CHART, allow={"networks": [name]}, policy={"pruneResources": True})
    )
    controller.settled(name)
    assert swarm.api.inspect_network(name)["Attachable"]
    assert payload(swarm.records(name)[0])["managedNetworks"] == [name]

    for user in "12":
        repository.commit(chart(stack(web=idle(user=user))))
        controller.refresh(name)
    assert "leftovers" not in controller.diff(name)
    assert swarm.api.inspect_network(name)["Name"] == name


def test_a_chart_for_a_newer_engine_blocks_the_apply(controller, swarm, repository, name):
    repository.commit(chart(stack(web=idle()), "swarmcliVersion: '>= 99'"))
    controller.declare(application(name, repository, source=CHART))
    status = controller.refresh(name)
    assert (status["releases"][0]["compat"]["status"], swarm.versions(name)) == ("incompatible", {})
    assert ">= 99" in status["error"]


def test_changed_content_under_a_fixed_name_is_refused_and_a_secrets_file_is_not_recorded(
    controller, swarm, repository, name
):
    top = {"configs": {"page": {"file": "files/page"}}, "secrets": {"key": {"file": "files/key"}}}
    files = chart(
        stack(top, web=idle(configs=["page"], secrets=["key"])), **{"files/page": "one", "files/key": "hunter2"}
    )
    repository.commit(files)
    controller.declare(application(name, repository, source=CHART))
    controller.settled(name)
    written, recorded = swarm.versions(name), payload(swarm.records(name)[0])["files"]
    assert b"hunter2" not in map(base64.b64decode, recorded.values())
    for path in ("chart/files/page", "chart/files/key"):
        repository.commit(files | {path: "two"})
        assert "put a hash of the content in its name" in controller.refresh(name)["error"]
    assert swarm.versions(name) == written


def test_a_chart_that_renders_differently_each_time_is_deployed_once(own_controller, swarm, repository, name):
    controller = own_controller
    repository.commit(
        chart(stack(web=idle(user="{{ randAlphaNum 9 }}", hostname="{{ .Values.v }}")), **{"values.yaml": "v: a"})
    )
    controller.declare(application(name, repository, source=CHART, driftDetection="live"))
    controller.start().settled(name)
    written = swarm.versions(name)

    controller.restart()
    status = controller.refresh(name)
    assert (status["sync"]["state"], swarm.versions(name)) == ("synced", written)
    assert any("renders differently every time" in each for each in status["warnings"])
    assert controller.do(name, "sync")["state"] == "succeeded"
    assert len(swarm.records(name)) == 2
    repository.commit({"chart/values.yaml": "v: b"})
    controller.refresh(name)
    controller.refresh(name)
    assert len(swarm.records(name)) == 3


def test_a_release_that_the_go_controller_recorded_is_taken_over_with_no_write(controller, swarm, repository, name):
    top = {"secrets": {"key": {"file": "files/key"}}}
    manifest = stack(top, web=idle(user="7", secrets=["key"]))
    values = {"user": 7, "ratio": 1}
    template = manifest.replace("'7'", "'{{ .Values.user }}'")
    repository.commit(
        chart(template, **{"values.yaml": "user: 7\nratio: 1.0", "files/key": "k", "by-hand.yml": manifest})
    )
    swarm.docker("stack", "deploy", "-d", "-c", repository.path / "chart/by-hand.yml", name)
    for revision in (1, 2):
        shared = {"release": name, "status": "deployed", "created": f"2026-01-0{revision}T00:00:00Z"}
        shared["owner"] = f"cd/shared/{name}:release/{name}"
        record = shared | {"revision": revision, "chart": {"name": "shop", "version": "1.0.0"}, "values": values}
        record |= {"manifest": yaml.safe_dump(yaml.safe_load(manifest), indent=4), "namespace": name, "future": 1}
        record["files"] = {"files/key": "aw=="}
        labels = shared | {"type": "release", "revision": str(revision), "chart": "shop", "chart.version": "1.0.0"}
        data = gzip.compress(yaml.safe_dump(record).encode())
        swarm.api.create_config(
            f"swarmcli.release.{name}.v{revision}", data, {f"com.swarmcli.{k}": v for k, v in labels.items()}
        )
    written = swarm.versions(name)

    controller.declare(application(name, repository, source=CHART, driftDetection="live"))
    assert controller.settled(name)["releases"][0]["action"] == "unchanged"
    assert controller.do(name, "sync")["state"] == "succeeded"
    assert [(each["revision"], each["status"]) for each in controller.revisions(name)] == [
        (2, "deployed"),
        (1, "superseded"),
    ]
    assert swarm.versions(name) == written

    repository.commit({"chart/values.yaml": "user: 8", "chart/files/key": "changed"})
    assert "put a hash of the content" in controller.refresh(name)["error"]
    repository.commit({"chart/files/key": "k"})
    controller.refresh(name)
    controller.settled(name)
    assert container(swarm.services(name)["web"])["User"] == "8"


def test_a_chart_that_renders_differently_keeps_its_values_through_a_barrier_a_rename_and_drift(
    controller, swarm, repository, name, tmp_path
):
    migrate = job("test -e /gate/open", hostname="h{{ randAlphaNum 9 }}", volumes=[f"{tmp_path}:/gate"])
    web = idle(hostname="h{{ randAlphaNum 9 }}", depends_on={"migrate": {"condition": "service_healthy"}})
    migrate["deploy"] = {"mode": "replicated-job", "restart_policy": {"delay": "300ms"}}
    repository.commit(chart(stack(migrate=migrate, web=web)))
    keys = {
        "source": {"chart": {"path": "chart", "release": name}},
        "allow": {"hostPaths": [str(tmp_path)]},
        "driftDetection": "live",
    }
    controller.declare(application(name, repository, **keys))
    eventually(lambda: "sync-failed" in controller.events(name))
    controller.refresh(name)
    (tmp_path / "open").touch()
    controller.settled(name)
    (record,) = swarm.records(name)
    recorded = yaml.safe_load(payload(record)["manifest"])["services"]["web"]["hostname"]

    controller.declare(application(f"{name}-new", repository, **keys), without=[name])
    controller.refresh(f"{name}-new")
    swarm.docker("service", "update", "-d", "--hostname", "edited", f"{name}_web")
    eventually(lambda: container(swarm.services(name)["web"])["Hostname"] == recorded)
    assert "PreviousSpec" not in swarm.services(name)["migrate"]


def two_waves(name, **values):
    """Releases named after the keywords, a wave each, with a user and a number of tasks that never start."""
    text = stack(app=idle(user="{{ .Values.user }}", deploy=NOWHERE)).replace(
        "replicas: 0", "replicas: {{ .Values.tasks }}"
    )
    entries = [
        {"name": f"{name}-{key}", "chart": "./chart", "values": [f"{key}.yaml"], "wave": wave}
        for wave, key in enumerate(values)
    ]
    files = {f"{key}.yaml": f"{{user: {user}, tasks: {tasks}}}" for key, (user, tasks) in values.items()}
    return chart(text) | files | {"releases.yaml": yaml.safe_dump({"releases": entries})}


def test_a_wave_that_is_reverted_while_it_waits_is_never_deployed(controller, swarm, repository, name):
    repository.commit(two_waves(name, a=(1, 0), b=(1, 0)))
    controller.declare(application(name, repository, source=RELEASES))
    controller.settled(name)
    written = swarm.versions(f"{name}-b")
    for b in ((666, 0), (1, 0)):
        repository.commit(two_waves(name, a=(2, 1), b=b))
        controller.refresh(name)
    swarm.docker("service", "scale", "-d", f"{name}-a_app=0")
    controller.settled(name)
    assert swarm.versions(f"{name}-b") == written


def test_a_sync_that_a_person_replaced_is_not_resumed(controller, swarm, repository, name):
    repository.commit(two_waves(name, a=(1, 0), b=(1, 1)))
    controller.declare(application(name, repository, source=RELEASES, policy={"automated": False, "wait": True}))
    controller.ask(name, "sync")
    eventually(lambda: swarm.services(f"{name}-b"))
    repository.commit(two_waves(name, a=(2, 0)))
    assert controller.do(name, "sync")["state"] == "succeeded"
    controller.refresh(name)
    assert container(swarm.services(f"{name}-a")["app"])["User"] == "2"
    assert swarm.records(f"{name}-b")[0]["Spec"]["Labels"]["com.swarmcli.status"] == "failed"


def payload(record):
    return yaml.safe_load(gzip.decompress(base64.b64decode(record["Spec"]["Data"])))
