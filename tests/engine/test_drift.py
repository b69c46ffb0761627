"""Hand edits: reported under the right field, and corrected."""

import re
import shlex

from devtools.proxy import Proxy
from tests.support.controller import application
from tests.support.manifests import container, guarded, idle, service, stack
from tests.support.stacks import STACK_FILES
from tests.support.waiting import eventually

BASE = {
    "cap_add": ["NET_ADMIN"],
    "configs": ["a"],
    "dns": ["192.0.2.1"],
    "dns_search": ["a.test"],
    "environment": {"A": "1"},
    "extra_hosts": ["a:192.0.2.1"],
    "group_add": ["7"],
    "healthcheck": {"test": "true"},
    "labels": {"a": "1"},
    "logging": {"driver": "json-file"},
    "networks": ["default", "spare"],
    "ports": ["80"],
    "secrets": ["a"],
    "sysctls": {"net.core.somaxconn": 1},
    "ulimits": {"nofile": 10},
    "volumes": ["/a"],
    "deploy": {
        "labels": {"a": "1"},
        "placement": {"constraints": ["node.role==manager"], "preferences": [{"spread": "node.labels.a"}]},
        "resources": {"reservations": {"generic_resources": [{"discrete_resource_spec": {"kind": "a", "value": 1}}]}},
        "restart_policy": {"condition": "any"},
        "rollback_config": {"parallelism": 1},
        "update_config": {"parallelism": 1},
    },
}
EDITS = {
    "--args x": "args",
    "--cap-add SYS_TIME": "capabilityAdd",
    "--cap-drop CHOWN": "capabilityDrop",
    "--config-add {b}": "configs[{b}]",
    "--config-rm {config}": "configs[{config}]",
    "--constraint-add node.labels.b==1": "constraints",
    "--constraint-rm node.role==manager": "constraints",
    "--container-label-add b=1": "containerLabels[b]",
    "--container-label-rm a": "containerLabels[a]",
    "--credential-spec file://x": "privileges.credentialSpec",
    "--dns-add 192.0.2.2": "dns.nameservers",
    "--dns-option-add ndots:2": "dns.options",
    "--dns-rm 192.0.2.1": "dns.nameservers",
    "--dns-search-add b.test": "dns.search",
    "--dns-search-rm a.test": "dns.search",
    "--endpoint-mode dnsrr --publish-rm 80": "endpointMode",
    "--entrypoint x": "command",
    "--env-add B=1": "env[B]",
    "--env-rm A": "env[A]",
    "--generic-resource-add b=1": "resources.reservations.genericResources",
    "--generic-resource-rm a": "resources.reservations.genericResources",
    "--group-add 8": "groups",
    "--group-rm 7": "groups",
    "--health-cmd false": "healthcheck.test",
    "--health-interval 7s": "healthcheck.interval",
    "--health-retries 7": "healthcheck.retries",
    "--health-start-period 7s": "healthcheck.startPeriod",
    "--health-timeout 7s": "healthcheck.timeout",
    "--host-add b:192.0.2.2": "hosts",
    "--host-rm a": "hosts",
    "--hostname x": "hostname",
    "--image tiny:2": "image",
    "--init": "init",
    "--isolation process": "isolation",
    "--label-add b=1": "labels[b]",
    "--label-rm a": "labels[a]",
    "--limit-cpu 1": "resources.limits.nanoCPUs",
    "--limit-memory 64m": "resources.limits.memoryBytes",
    "--limit-pids 7": "resources.limits.pids",
    "--log-driver none": "logDriver.name",
    "--log-driver json-file --log-opt max-size=1m": "logDriver.options",
    "--mount-add type=tmpfs,target=/b": "mounts[/b]",
    "--mount-rm /a": "mounts[/a]",
    "--network-add {b}": "networks",
    "--network-rm {name}_spare": "networks",
    "--no-healthcheck": "healthcheck.test",
    "--placement-pref-add spread=node.labels.b": "placement.preferences",
    "--placement-pref-rm spread=node.labels.a": "placement.preferences",
    "--publish-add 81": "ports[dynamic:81/tcp/ingress]",
    "--publish-rm 80": "ports[dynamic:80/tcp/ingress]",
    "--read-only": "readOnly",
    "--replicas 1 --constraint-add node.labels.b==1": "replicas",
    "--replicas-max-per-node 7": "placement.maxReplicas",
    "--reserve-cpu 1": "resources.reservations.nanoCPUs",
    "--reserve-memory 64m": "resources.reservations.memoryBytes",
    "--restart-condition none": "restartPolicy.condition",
    "--restart-delay 7s": "restartPolicy.delay",
    "--restart-max-attempts 7": "restartPolicy.maxAttempts",
    "--restart-window 7s": "restartPolicy.window",
    "--secret-add {b}": "secrets[{b}]",
    "--secret-rm {secret}": "secrets[{secret}]",
    "--stop-grace-period 7s": "stopGracePeriod",
    "--stop-signal SIGHUP": "stopSignal",
    "--sysctl-add net.ipv4.ip_forward=1": "sysctls[net.ipv4.ip_forward]",
    "--sysctl-rm net.core.somaxconn": "sysctls[net.core.somaxconn]",
    "--tty": "tty",
    "--ulimit-add nproc=7": "ulimits[nproc]",
    "--ulimit-rm nofile": "ulimits[nofile]",
    "--user x": "user",
    "--workdir /x": "workingDir",
    **{
        f"--{prefix}-{flag}": f"{prefix}Config.{field}"
        for prefix in ("update", "rollback")
        for flag, field in {
            "delay 7s": "delay",
            "failure-action continue": "failureAction",
            "max-failure-ratio 0.3": "maxFailureRatio",
            "monitor 7s": "monitor",
            "order start-first": "order",
            "parallelism 7": "parallelism",
        }.items()
    },
}
OTHER_FLAGS = {
    *("--detach", "--no-resolve-image", "--quiet", "--with-registry-auth", "--max-concurrent"),  # change no field
    *("--force", "--rollback", "--dns-option-rm"),  # have tests of their own, or undo an edit above
    *("--health-start-interval", "--oom-score-adj", "--memory-swap", "--memory-swappiness"),  # need a newer Engine
}


def drifted_services(status):
    return {each["name"]: each for each in status["releases"][0]["drift"].get("services", ())}


def test_every_flag_of_service_update_is_reported_under_its_field_and_corrected(controller, swarm, name, deploy):
    flags = set(re.findall(r"(?m)^ {2,6}(?:-\w, )?(--[\w-]+)", swarm.docker("service", "update", "--help").stdout))
    assert flags - OTHER_FLAGS <= {word for edit in EDITS for word in edit.split()}

    top = {"configs": {"a": {"content": "a"}}, "secrets": {"a": {"file": "a"}}, "networks": {"spare": None}}
    services = {f"s{index}": idle(**BASE) for index in range(len(EDITS))}
    deploy(stack(top, **services), {"a": "a password"}, driftDetection="live", policy={"automated": False})
    assert controller.do(name, "sync")["state"] == "succeeded"
    swarm.api.create_config(name, b"b")
    swarm.api.create_secret(name, b"b")
    swarm.api.create_network(name, driver="overlay")
    names = {"b": name, "name": name}
    names |= {"config": swarm.configs(name)[0]["Spec"]["Name"], "secret": swarm.secrets(name)[0]["Spec"]["Name"]}

    update = ["service", "update", "--detach", "--no-resolve-image"]
    for index, edit in enumerate(EDITS):
        swarm.docker(*update, *shlex.split(edit.format(**names)), f"{name}_s{index}")
    reported = drifted_services(controller.refresh(name))
    for index, (edit, field) in enumerate(EDITS.items()):
        found = [each["field"] for each in reported[f"{name}_s{index}"]["fields"]]
        assert field.format(**names) in found, edit
        assert len(found) <= edit.count("--"), (edit, found)

    assert controller.do(name, "sync")["state"] == "succeeded"
    assert controller.settled(name)["drift"] == {"state": "none", "services": 0}
    assert len(controller.revisions(name)) == 1


def test_an_untouched_stack_that_uses_every_key_shows_no_drift(alone, repository):
    swarm, controller = alone
    swarm.drain()
    files = {path.name: path.read_text() for path in (STACK_FILES / "every-key").iterdir()}
    repository.commit(files | {"stack.yml": files["stack.yml"].replace(", subpath: web", "")})
    allow = {"hostPaths": ["/etc"], "networks": ["every-key-back"], "volumes": ["every-key-shared"]}
    controller.declare(application("all", repository, driftDetection="live", allow=allow))
    controller.until("all", sync="synced")
    written = {key: each["Version"] for key, each in swarm.services("all").items()}
    for _ in range(3):
        assert controller.refresh("all")["drift"] == {"state": "none", "services": 0}
    assert {key: each["Version"] for key, each in swarm.services("all").items()} == written
    assert "live-drift-detected" not in controller.events("all")


def test_an_edit_is_corrected_at_once_with_no_new_revision_until_something_keeps_at_it(controller, swarm, name, deploy):
    deploy(stack(web=idle(environment={"KEY": "from-git"})), driftDetection="live")
    controller.settled(name)
    for _ in range(3):
        swarm.docker("service", "update", "-d", "--env-add", "KEY=by-hand", f"{name}_web")
        eventually(lambda: container(swarm.services(name)["web"])["Env"] == ["KEY=from-git"])
        controller.settled(name)
    assert controller.events(name).count("live-drift-detected") == controller.events(name).count("drift-converged") == 3

    swarm.docker("service", "update", "-d", "--env-add", "KEY=by-hand", f"{name}_web")
    (entry,) = drifted_services(controller.until(name, sync="out-of-sync")).values()
    assert "something else keeps changing it" in entry["message"]
    assert entry["fields"] == [{"field": "env[KEY]", "desired": "set", "live": "changed"}]
    controller.settled(name)
    assert len(controller.revisions(name)) == 1


def test_manifest_mode_leaves_an_edit_alone(controller, swarm, name, deploy):
    deploy(stack(web=idle()))
    controller.settled(name)
    swarm.docker("service", "update", "-d", "--user", "7", f"{name}_web")
    status = controller.refresh(name)
    assert (status["sync"]["state"], "drift" in status) == ("synced", False)
    assert controller.do(name, "sync")["state"] == "succeeded"
    assert container(swarm.services(name)["web"])["User"] == "7"


def test_a_removed_service_comes_back_and_a_strangers_is_only_reported(controller, swarm, name, deploy):
    deploy(stack(web=idle()), driftDetection="live", policy={"pruneResources": True})
    controller.settled(name)
    swarm.remove_services(name)
    eventually(lambda: "web" in swarm.services(name))

    label = f"com.docker.stack.namespace={name}"
    swarm.docker("service", "create", "-d", "--name", f"{name}_x", "--replicas", "0", "--label", label, "tiny:1")
    status = controller.until(name, sync="out-of-sync")
    assert list(drifted_services(status).values()) == [{"name": f"{name}_x", "reason": "unexpected"}]
    controller.do(name, "sync")
    assert [(each["state"], each["delete"]) for each in controller.diff(name)["leftovers"]] == [("unmanaged", False)]
    assert "x" in swarm.services(name)


def test_ignored_fields_are_no_drift_and_survive_an_upgrade(controller, swarm, name, deploy):
    ignored = [{"service": "web", "fields": ["replicas", "env[TUNED]"]}]
    deploy(stack(web=idle(environment={"TUNED": "1"})), driftDetection="live", ignoreDifferences=ignored)
    controller.settled(name)
    swarm.docker("service", "update", "-d", "--replicas", "1", "--env-add", "TUNED=2", f"{name}_web")
    assert controller.refresh(name)["drift"]["state"] == "none"

    deploy(stack(web=idle(environment={"TUNED": "1", "NEW": "1"})))
    web = swarm.services(name)["web"]
    assert (web["Spec"]["Mode"]["Replicated"]["Replicas"], container(web)["Env"]) == (1, ["NEW=1", "TUNED=2"])


def test_a_persons_rollback_is_an_edit_and_swarms_rollback_of_an_edit_is_history(controller, swarm, name, deploy):
    deploy(stack(web=guarded()), driftDetection="live", policy={"automated": False})
    controller.do(name, "sync")
    swarm.docker("service", "update", "-d", "--args", "false", f"{name}_web")
    eventually(lambda: swarm.services(name)["web"].get("UpdateStatus", {}).get("State") == "rollback_completed")
    controller.refresh(name)
    assert controller.settled(name)["releases"][0]["services"][0]["updateState"] == "rollback_completed"

    deploy(stack(web=guarded(user="1")))
    controller.do(name, "sync")
    swarm.docker("service", "rollback", "-d", f"{name}_web")
    assert drifted_services(controller.until(name, sync="out-of-sync"))[f"{name}_web"]["reason"] == "modified"


def test_a_change_that_needs_no_restart_restarts_nothing(controller, swarm, name, deploy):
    web = service(environment={"B": "1", "C": "1"})
    deploy(stack(web=web), policy={"automated": False})
    controller.do(name, "sync")
    tasks = swarm.running(name)

    deploy(
        stack(
            web=web
            | {"deploy": {"replicas": 2, "labels": {"a": "1"}, "placement": {"constraints": ["node.role==manager"]}}}
        )
    )
    (change,) = controller.diff(name)["releases"][0]["services"]
    assert (change["fields"], change["effect"]) == (["replicas", "labels[a]", "constraints"], "none")
    assert controller.do(name, "sync")["state"] == "succeeded"
    assert tasks < swarm.running(name)


def test_a_write_that_another_client_overtakes_is_tried_again(own_controller, swarm, repository, name):
    overtakings = iter("ab")

    def overtake(request):
        if request.startswith("POST /services/") and "/update" in request and (label := next(overtakings, None)):
            swarm.docker("service", "update", "-d", "--label-add", f"{label}=1", f"{name}_web")

    with Proxy(swarm.host) as proxy:
        own_controller.environment["DOCKER_HOST"], proxy.before = proxy.host, overtake
        repository.commit({"stack.yml": stack(web=idle())})
        own_controller.declare(application(name, repository, policy={"automated": False}))
        own_controller.start().declare()
        own_controller.do(name, "sync")
        repository.commit({"stack.yml": stack(web=idle(user="1"))})
        assert own_controller.do(name, "sync")["state"] == "succeeded"
    assert (next(overtakings, None), container(swarm.services(name)["web"])["User"]) == (None, "1")
    assert len(swarm.records(name)) == 2
