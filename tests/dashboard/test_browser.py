"""Chromium, a real controller and a real swarm."""

import re

import pytest
from playwright.sync_api import expect

from devtools.browser import chromium, sign_in
from tests.support.browser import MARKUP, watched_page
from tests.support.controller import TOKEN, application
from tests.support.manifests import container, job, service, stack

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    # Not for the whole run: Django refuses the database to a thread on which Playwright's loop is open.
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with watched_page(browser) as page:
        yield page


def press(scope, name):
    scope.get_by_role("button", name=name).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def confirm(page, button, confirmation):
    press(page, button)
    press(page.get_by_role("dialog"), confirmation)
    expect(page.get_by_role("dialog")).to_be_hidden()


def expect_outcome(page, pattern):
    expect(page.locator("#latest")).to_contain_text(re.compile(pattern.replace(" ", r"\s+")))


def test_a_commit_rolls_out_on_an_open_page_which_keeps_its_place(page, controller, repository, name):
    repository.commit({"stack.yml": stack(a=service(), b=service())})
    controller.declare(application(name, repository))
    sign_in(page, f"{controller.url}/ui/applications/{name}", TOKEN)
    expect_outcome(page, "Sync succeeded")
    page.locator("#warnings summary").press("Enter")
    page.locator(f"#service-{name}_b h4").select_text()
    page.get_by_role("link", name=f"Logs of {name}_b").evaluate("link => (window.held = link).focus()")
    page.evaluate("scrollTo(0, 150); window.top0 = held.getBoundingClientRect().top")

    second = repository.commit({"stack.yml": stack(a=service(image="tiny:2"), b=service())})
    controller.ask(name, "refresh")
    expect(page.get_by_role("region", name="Progress")).to_contain_text(re.compile(rf"{name}_a\s+Progressing"))
    expect_outcome(page, f"Sync succeeded {second[:7]} by the controller")
    expect(page.locator(f"#service-{name}_a")).to_contain_text(re.compile(r"Healthy\s+tiny:2"))

    assert page.evaluate("document.activeElement === held && Math.abs(held.getBoundingClientRect().top - top0) < 2")
    assert page.evaluate("String(getSelection())") == f"{name}_b"
    expect(page.locator("#warnings li")).to_be_visible()


def test_a_person_reads_a_diff_syncs_just_that_commit_and_rolls_it_back(page, controller, swarm, repository, name):
    def commit(colour):
        return repository.commit({"stack.yml": stack(web=service(labels={"colour": colour}))}, f"Paint it {colour}")

    def colour():
        return container(swarm.services(name)["web"])["Labels"]["colour"]

    first = commit("red")
    controller.declare(application(name, repository, policy={"automated": False}))
    controller.do(name, "sync")
    sign_in(page, f"{controller.url}/ui/applications/{name}/diff", TOKEN)
    expect(page.locator("#tab")).to_contain_text("Nothing to change")

    reviewed = commit(MARKUP)
    press(page, "Refresh")
    expect(page.locator(".diff .removed")).to_contain_text("colour: red")
    expect(page.locator(".diff .added")).to_contain_text("<img src=x>")
    page.get_by_role("button", name="Sync…").press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text(re.compile(rf"Restarts\s*{name}_web"))
    controller.declare(application(name, repository, policy={"automated": False, "prune": True}))
    press(page.get_by_role("dialog"), f"Sync {reviewed[:7]}")
    expect(page.get_by_role("dialog")).to_contain_text("entry in the app set has changed")
    assert ["409" in error for error in page.errors] == [True]
    page.errors.clear()
    page.keyboard.press("Escape")
    controller.refresh(name)
    press(page, "Sync…")
    expect(page.get_by_role("dialog")).to_be_visible()
    unreviewed = commit("green")
    controller.refresh(name)
    expect(page.locator("#sync-state")).to_contain_text(unreviewed[:7])
    press(page.get_by_role("dialog"), f"Sync {reviewed[:7]}")
    expect_outcome(page, f"Sync succeeded {reviewed[:7]} by admin")
    assert colour() == MARKUP

    follow(page, "History")
    expect(page.locator("#tab")).to_contain_text(f"Paint it {MARKUP}")
    confirm(page, "Roll back to revision 1", f"Roll back to {first[:7]}")
    expect_outcome(page, f"Rollback succeeded {first[:7]}")
    assert colour() == "red"
    expect(page.locator("#notices")).to_contain_text("Suspended")
    confirm(page, "Resume", "Resume")
    expect_outcome(page, "Resume succeeded")
    expect(page.locator("#notices")).not_to_contain_text("Suspended")


def test_drift_appears_and_clears_and_logs_follow_a_restart(page, controller, swarm, repository, name):
    talker = service(command=["sh", "-c", 'echo "$$LINE"; echo other >&2; sleep 86400'], environment={"LINE": MARKUP})
    repository.commit({"stack.yml": stack(web=talker)})
    controller.declare(application(name, repository, driftDetection="live"))
    controller.settled(name)
    sign_in(page, f"{controller.url}/ui/applications/{name}", TOKEN)
    confirm(page, "Suspend", "Suspend")
    expect_outcome(page, "Suspend succeeded")

    swarm.docker("service", "update", "--detach", "--label-add", f"note={MARKUP}", f"{name}_web")
    drift = page.get_by_role("region", name=f"Drift in {name}")
    expect(drift.get_by_role("row").last).to_contain_text(re.compile(rf"labels\[note\].*{re.escape(MARKUP)}"))
    confirm(page, "Resume", "Resume")
    expect(drift).to_have_count(0)
    expect_outcome(page, "Sync succeeded")

    follow(page, f"Logs of {name}_web")
    expect(page.locator(".log .message")).to_have_count(2)
    page.keyboard.press("/")
    page.keyboard.type("IMG")
    expect(page.locator(".log .message:visible")).to_have_text([MARKUP])
    other_tab = page.context.new_page()
    other_tab.goto(f"{controller.url}/ui/applications/{name}")
    confirm(other_tab, f"Restart {name}_web", "Restart")
    expect(page.locator(".log .message:visible")).to_have_text([MARKUP, MARKUP])
    expect_outcome(page, "Restart succeeded")


def test_the_list_shows_a_failure_as_it_happens_and_says_when_it_is_not_live(page, controller, repository, name):
    repository.commit({"stack.yml": stack(migrate=job("exit 3"))})
    sign_in(page, f"{controller.url}/", TOKEN)
    expect(page.get_by_role("main")).to_contain_text("No applications yet")
    controller.declare(application(name, repository))
    expect(page.locator(f"#app-{name}")).to_contain_text(re.compile(r"Sync failed .*non-zero exit \(3\)"))
    expect(page).to_have_title("(1) Applications · swarmcli-cd")
    page.get_by_role("searchbox").press_sequentially("no such words")
    expect(page.get_by_role("main")).to_contain_text("Nothing matches")
    expect(page.get_by_role("searchbox")).to_have_value("no such words")
    expect(page.get_by_role("searchbox")).to_be_focused()

    follow(page, "Admin")
    follow(page, "Applications")
    expect(page.locator("#result_list")).to_contain_text(name)
    follow(page, "Dashboard")
    follow(page, "Controller")
    expect(page.get_by_role("main")).to_contain_text(re.compile(r"node1\s+Ready"))

    assert page.errors == []
    page.context.set_offline(True)
    expect(page.get_by_text("Not live")).to_be_visible()
    page.context.set_offline(False)
    expect(page.get_by_text("Not live")).to_be_hidden()
    page.errors.clear()

    other_tab = page.context.new_page()
    other_tab.goto(controller.url)
    press(other_tab, "Sign out")
    expect(page).to_have_url(f"{controller.url}/ui/login?next=%2Fui%2Fcontroller")
