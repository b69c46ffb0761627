"""Takes the documentation's screenshots from the demo: python -m devtools.screenshots"""

from pathlib import Path

from playwright.sync_api import Page

from devtools.browser import chromium, sign_in
from devtools.demo import Demo
from devtools.demo.repository import EXAMPLE_URL

IMAGES = Path(__file__).parents[1] / "docs" / "images"
WIDTH = 1120
SHOW_EXAMPLE_URL = """([folder, url]) => {
    for (const code of document.querySelectorAll("code")) if (code.textContent === folder) code.textContent = url;
}"""


def save(page: Page, demo: Demo, name: str, height: int) -> None:
    page.set_viewport_size({"width": WIDTH, "height": height})
    # A hidden page stops updating, so the demo's temporary folder stays replaced by the URL that it stands for.
    page.evaluate("Object.defineProperty(document, 'hidden', {value: true})")
    page.wait_for_function("() => !document.querySelector('.htmx-request')")
    page.evaluate(SHOW_EXAMPLE_URL, [str(demo.repository), EXAMPLE_URL])
    page.screenshot(path=IMAGES / f"{name}.png", animations="disabled")


def main() -> None:
    with Demo() as demo, chromium() as browser:
        page = browser.new_page()
        sign_in(page, f"{demo.url}/", demo.token)
        page.get_by_text("Sync failed").wait_for()
        save(page, demo, "applications", 480)

        page.goto(f"{demo.url}/ui/applications/shop")
        page.get_by_role("button", name="Sync…").click()
        page.get_by_role("dialog").wait_for()
        save(page, demo, "sync", 700)

        page.emulate_media(color_scheme="dark")
        page.goto(f"{demo.url}/ui/applications/greeter")
        save(page, demo, "application", 660)


if __name__ == "__main__":
    main()
