"""Notifications, as a webhook and a mail server receive them."""

from datetime import UTC, datetime
from typing import get_args

import yaml

from companion.notifications.wording import compose
from seams.notify import Event, EventType
from tests.support.controller import application
from tests.support.database import change
from tests.support.git_servers import HangingServer
from tests.support.inboxes import Webhook, mailbox
from tests.support.manifests import idle, stack
from tests.support.waiting import eventually


def start(controller, *destinations):
    path = controller.folder / "notifications.yaml"
    path.write_text(yaml.safe_dump({"dashboard": "https://cd.example.com/", "destinations": list(destinations)}))
    controller.environment["SWARMCLI_CD_NOTIFICATIONS_FILE"] = str(path)
    return controller.start()


def listed(controller):
    return {each.pop("name"): each for each in controller.get("notifications")["destinations"]}


def test_every_type_of_event_has_words_and_fits_a_chat_message():
    for kind in get_args(EventType):
        message = compose(Event("shop", "edge", kind, datetime.now(UTC), "c" * 40, "why " * 9000, "ada", "web"), "")
        assert message["title"].startswith("shop: ")
        assert len(message["title"] + message["body"]) < 2000


def test_a_cause_alerts_nobody_by_name_and_leaves_addresses_as_they_are():
    def body(cause):
        return compose(Event("shop", "", "sync-failed", datetime.now(UTC), message=cause), "")["body"]

    for mention in ("@everyone", "x@here", "@channel", "@ada", "<@123>", "<@&123>"):
        assert body(mention).startswith(mention.replace("@", "@\u200b"))
    assert body(plain := "web@sha256:00 git@example.com:infra ops@allied.example").startswith(plain)


def test_a_message_says_what_happened_to_what_at_which_commit_and_why(own_controller, repository, name):
    with Webhook() as hook, mailbox() as box, HangingServer() as dead:
        controller = start(
            own_controller,
            {"name": "dead", "url": f"json://127.0.0.1:{dead.port}/?rto=600"},
            {"name": "all", "url": hook.apprise_url()},
            {"name": "web", "url": hook.apprise_url("web"), "projects": ["web"], "events": ["sync-succeeded"]},
            {"name": "data", "url": hook.apprise_url("data"), "projects": ["data"]},
            {"name": "mail", "url": box.url, "events": ["reconcile-failed"]},
        )
        commit = repository.commit({"stack.yml": stack(web=idle())})
        shop = application(name, repository, project="web", policy={"automated": False})
        controller.write_app_set(yaml.safe_dump({"projects": [{"name": "web"}], "applications": [shop]}))
        eventually(lambda: dead.waiting)
        assert controller.do(name, "sync")["state"] == "succeeded"
        eventually(lambda: hook.titles("web") == [f"{name}: sync succeeded"])
        happenings = ["git has changes to deploy", "sync started", "sync succeeded"]
        eventually(lambda: hook.titles() == [f"{name}: {each}" for each in happenings])
        link = f"https://cd.example.com/ui/applications/{name}"
        *facts, _, last = hook.taken[-1][1]["message"].splitlines()
        assert (facts, last) == (["Project: web", f"Commit: {commit}", "Asked by: admin"], link)

        commit = repository.commit({"stack.yml": stack(web=idle(**{"<b>imgae": "x"}))})
        error = controller.refresh(name)["error"]
        (mail,) = eventually(lambda: box.mails)
        assert (mail["To"], mail["Subject"]) == ("ops@example.com", f"{name}: cannot be compared with git")
        text = mail.get_content()
        assert all(part in text for part in (error, commit, link))
        assert mail.get_content_type() == "text/plain"

        assert (hook.titles("data"), dead.connections) == ([], 1)
        eventually(lambda: listed(controller)["dead"] == {"waiting": 4, "dropped": 0})
        assert listed(controller)["web"]["lastResult"]["succeeded"]
        assert listed(controller)["data"] == {"projects": ["data"], "waiting": 0, "dropped": 0}


def test_messages_wait_in_order_through_an_outage_and_a_restart_and_are_given_up_in_the_end(
    own_controller, repository, name
):
    with Webhook() as hook:
        hook.status = 500
        controller = start(own_controller, {"name": "hook", "url": hook.apprise_url()})
        repository.commit({"stack.yml": stack(web=idle())})
        controller.declare(application(name, repository))
        controller.settled(name)
        eventually(lambda: len(hook.requests) > 1 and listed(controller)["hook"]["waiting"] == 3)
        assert "500" in listed(controller)["hook"]["lastResult"]["error"]

        controller.stop()
        change(controller, "UPDATE notifications_outbox SET failures = 9")
        controller.start()
        eventually(lambda: listed(controller)["hook"]["dropped"] == 1)
        hook.status = 200
        eventually(lambda: listed(controller)["hook"]["waiting"] == 0)
        assert hook.titles() == [f"{name}: sync started", f"{name}: sync succeeded"]
        assert listed(controller)["hook"]["lastResult"]["succeeded"]
