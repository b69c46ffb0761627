"""One controller with SSO and two projects, for the tests of who may do what."""

import pytest
import yaml

from tests.support.controller import TOKEN, application
from tests.support.git import Repository
from tests.support.identity import Guest, IdentityProvider, sso_controller
from tests.support.manifests import idle, stack
from tests.support.sops import AgeKey
from tests.support.waiting import eventually

PROJECTS = [
    {"name": "web", "viewers": ["developers"], "operators": ["web-oncall"]},
    {"name": "data", "viewers": [], "operators": ["analysts"]},
]
GROUPS = {
    "nobody": ["sales"],
    "viewer": ["developers"],
    "operator": ["developers", "web-oncall"],
    "analyst": ["analysts"],
    "owner": ["owners"],
}


@pytest.fixture
def key(tmp_path):
    return AgeKey(tmp_path / "key")


@pytest.fixture(scope="package")
def running_provider():
    with IdentityProvider() as provider:
        for subject, groups in GROUPS.items():
            provider.enrol(subject, preferred_username=subject, groups=groups)
        yield provider


@pytest.fixture
def provider(running_provider):
    yield running_provider
    running_provider.reset()


@pytest.fixture(scope="package")
def site(running_provider, drained_swarm, tmp_path_factory):
    """The applications `shop` in the project web, `warehouse` in data, and `proxy` in none."""
    folder = tmp_path_factory.mktemp("site")
    repository = Repository(folder / "repository")
    repository.commit({"stack.yml": stack(web=idle())})
    (folder / "notifications.yaml").write_text("destinations: []")
    notifying = {"SWARMCLI_CD_NOTIFICATIONS_FILE": str(folder / "notifications.yaml")}
    controller = sso_controller(folder, drained_swarm.host, running_provider, **notifying)
    applications = [
        application(name, repository, compose={"release": f"{folder.name}-{name}"}, project=project)
        for name, project in {"shop": "web", "warehouse": "data", "proxy": None}.items()
    ]
    controller.declared = {"projects": PROJECTS, "applications": applications}
    controller.write_app_set(yaml.safe_dump(controller.declared))
    with controller:
        eventually(lambda: controller.get("status")["applications"])
        for each in applications:
            controller.settled(each["name"])
        yield controller
    drained_swarm.remove_services(folder.name)


@pytest.fixture
def admin(site):
    with Guest(site) as admin:
        assert admin.with_token(TOKEN).status_code == 303
        yield admin


@pytest.fixture
def guest(site):
    with Guest(site) as guest:
        yield guest
