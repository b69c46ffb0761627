"""Whose a stack is, and how it changes hands."""

from devtools.proxy import Proxy
from tests.support.controller import Controller, application
from tests.support.manifests import container, idle, service, stack
from tests.support.waiting import eventually

TOP = {"configs": {"page": {"file": "page.txt"}}, "volumes": {"data": None}}


def by_hand(swarm, repository, name, text, **environment):
    repository.commit({"stack.yml": text, "page.txt": "one"})
    swarm.docker("stack", "deploy", "-d", "-c", repository.path / "stack.yml", name, env=environment)
    return eventually(lambda: swarm.running(name))


def test_a_running_stack_is_refused_until_it_is_adopted_and_then_nothing_restarts(
    controller, swarm, repository, name, deploy
):
    text = stack(TOP, web=service(configs=["page"], volumes=["data:/data"]))
    tasks = by_hand(swarm, repository, name, text)
    written = swarm.versions(name)
    status = deploy(text)
    assert "set adopt: true" in status["error"]
    assert (status["health"]["state"], swarm.versions(name)) == ("missing", written)

    deploy(text, adopt=True, policy={"automated": False})
    shown = controller.cli("app", "diff", name).stdout
    assert "would adopt what is running, and write no service" in shown
    assert f"=== {name} (adopt)" in shown

    deploy(text, adopt=True, driftDetection="live")
    controller.settled(name)
    assert written.items() < swarm.versions(name).items()
    placed = {"placement": {"constraints": ["node.role==manager"]}}
    deploy(stack(TOP, web=service(configs=["page"], volumes=["data:/data"], deploy=placed)))
    controller.settled(name)
    assert swarm.running(name) == tasks
    assert "Limits" not in swarm.services(name)["web"]["Spec"]["TaskTemplate"]["Resources"]

    deploy(text, {"page.txt": "two"})
    assert container(swarm.services(name)["web"])["Configs"][0]["ConfigName"] != f"{name}_page"
    assert f"{name}_page" in [each["Spec"]["Name"] for each in swarm.configs(name)]


def test_an_adoption_that_would_restart_something_waits_for_a_person(controller, swarm, repository, name, deploy):
    text = stack(web=service(environment={"PASSWORD": "${PASSWORD:-}"}))
    by_hand(swarm, repository, name, text, PASSWORD="forgotten")
    written = swarm.versions(name)
    assert f"would restart {name}_web (env[PASSWORD])" in deploy(text, adopt=True)["held"]
    assert swarm.versions(name) == written
    assert controller.do(name, "sync")["state"] == "succeeded"
    assert container(swarm.services(name)["web"])["Env"] == ["PASSWORD="]


def test_of_two_applications_that_declare_one_release_the_stamped_one_keeps_it(controller, swarm, repository, name):
    chart = {"c/Chart.yaml": "name: c\nversion: 1.0.0", "c/templates/stack.yaml": stack(web=idle())}
    repository.commit(
        chart | {"stack.yml": stack(web=idle(user="1")), "r.yaml": f"releases: [{{name: {name}, chart: ./c}}]"}
    )
    controller.declare(application(name, repository))
    controller.settled(name)
    written = swarm.versions(name)

    controller.declare(application(f"{name}-rival", repository, source={"releaseFile": "r.yaml"}, adopt=True))
    assert f"applications {name} and {name}-rival both declare" in controller.refresh(f"{name}-rival")["error"]
    assert "error" not in controller.refresh(name)
    assert swarm.versions(name) == written


def test_two_controllers_leave_each_others_stacks_alone(controller, own_controller, swarm, repository, name):
    repository.commit({"stack.yml": stack(web=idle())})
    controller.declare(application(name, repository, adopt=True))
    controller.settled(name)
    written = swarm.versions(name)

    own_controller.flags += ["--prune", "--prune-volumes"]
    own_controller.declare(application(f"{name}-mine", repository), application(name, repository))
    own_controller.start().settled(f"{name}-mine")
    assert f"is stamped cd/shared/{name}:release/{name}" in own_controller.refresh(name)["error"]
    own_controller.declare(application(f"{name}-kept", repository), without=[name, f"{name}-mine"])
    eventually(lambda: own_controller.get("status")["appSet"].get("pruned") == [f"{name}-mine"])
    assert swarm.versions(name) == written

    own_controller.declare(application(name, repository, adopt=True))
    own_controller.settled(name)
    assert "has taken" in controller.refresh(name)["held"]
    assert len(swarm.records(name)) == 2


def test_an_application_renamed_during_a_pass_leaves_no_lease(tmp_path, swarm, repository, name):
    repository.commit({"stack.yml": stack(web=idle(user="1"))})
    keys = {"compose": {"release": name}}
    with Proxy(swarm.host) as proxy, Controller(tmp_path / "controller", proxy.host, name) as controller:
        controller.declare(application("before", repository, **keys))
        controller.settled("before")

        def rename(request):
            if request.startswith("POST /services/"):
                proxy.before = lambda _: None
                controller.declare(application("after", repository, **keys), without=["before"])

        proxy.before = rename
        repository.commit({"stack.yml": stack(web=idle(user="2"))})
        controller.ask("before", "refresh")
        eventually(lambda: container(swarm.services(name)["web"])["User"] == "2")
        eventually(lambda: not controller.query("SELECT name FROM reconcile_lease"), timeout=10)
        controller.settled("after")
