"""The companion on PostgreSQL and Redis, with each role in a process of its own."""

import yaml

from devtools.servers import PostgreSQL, Redis
from tests.support.controller import TOKEN, application
from tests.support.identity import Guest
from tests.support.inboxes import Webhook
from tests.support.manifests import container, idle, stack
from tests.support.scaled_out import ScaledOut
from tests.support.waiting import eventually


def test_only_the_worker_holds_the_key_and_beat_retries_a_notification(swarm, repository, key, name, tmp_path):
    with PostgreSQL() as database, Redis() as broker, Webhook() as hook:
        hook.status = 503
        destination = {"name": "hook", "url": hook.apprise_url(), "events": ["sync-succeeded"]}
        (file := tmp_path / "notifications.yaml").write_text(yaml.safe_dump({"destinations": [destination]}))
        controller = ScaledOut(tmp_path / "roles", swarm.host, name, database, broker)
        controller.shared |= {"SWARMCLI_CD_ACCOUNTS": "true", "SWARMCLI_CD_NOTIFICATIONS_FILE": str(file)}
        controller.shared["SWARMCLI_CD_AUDIT_DAYS"] = "365"
        repository.commit({"stack.yml": stack(web=idle(env_file=["a.env"])), "a.env": key.encrypt("A=b\n", "dotenv")})
        shop = application(name, repository, project="web", policy={"automated": False})
        controller.write_app_set(yaml.safe_dump({"projects": [{"name": "web"}], "applications": [shop]}))
        with controller:
            controller.run("worker", SWARMCLI_CD_AUDIT_DAYS="", **key.environment), controller.run("beat")
            controller.connect()
            eventually(lambda: controller.get("projects")["projects"])
            with Guest(controller) as admin:
                admin.with_token(TOKEN)
                token = admin.make_token("ci", "web", "operator")
            assert database.query("UPDATE audit_entry SET at = now() - interval '100 days' RETURNING id")
            with Guest(controller, token) as script:
                operation = script.post(f"/api/v1/applications/{name}/sync").json()["id"]
            assert controller.outcome(name, operation)["state"] == "succeeded"
            assert container(swarm.services(name)["web"])["Env"] == ["A=b"]
            eventually(lambda: controller.get("capabilities")["seams"]["secrets"] == "sops")

            eventually(lambda: hook.requests)
            hook.status = 200
            eventually(lambda: hook.titles() == [f"{name}: sync succeeded"])
            trail = [each["action"] for each in controller.get("audit?actor=token:ci")["entries"]]
            assert trail == ["sync-succeeded", "sync"]
            assert "create-token" in [each["action"] for each in controller.get("audit")["entries"]]
        assert "Traceback" not in controller.logs()
