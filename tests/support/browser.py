"""Pages as a person meets them: in Chromium, or fetched with a session and read as text."""

from contextlib import contextmanager
from html.parser import HTMLParser

from django.conf import settings
from django.test import Client

MARKUP = "<img src=x>\"'&amp;<u>7</u>"
"""Text that changes the page, or is itself changed, if it is ever taken for HTML."""


@contextmanager
def watched_page(browser):
    """A page of its own session. An error in its console, a refusal by the CSP among them, fails the test."""
    with browser.new_context(viewport={"width": 1100, "height": 500}) as context:
        page, errors = context.new_page(), []
        page.set_default_timeout(60_000)
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", errors.append)
        page.errors = errors
        yield page
    assert errors == []


class Visitor(Client):
    """Asks for HTML, keeps cookies, and passes the CSRF check only by submitting a page's token."""

    def __init__(self, headers=None, **options):
        super().__init__(enforce_csrf_checks=True, headers={"Accept": "text/html", **(headers or {})}, **options)

    def submit(self, path, **fields):
        if settings.CSRF_COOKIE_NAME not in self.cookies:
            self.get("/ui/login", follow=True)
        return self.post(path, {"csrfmiddlewaretoken": self.cookies[settings.CSRF_COOKIE_NAME].value, **fields})

    def read(self, path):
        reply = self.get(path)
        assert reply.status_code == 200, reply.text
        return Document(reply.text)


class Document(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self._pieces = [], []
        self.feed(html)
        self.text = " ".join("".join(self._pieces).split())

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))
        self._pieces.append(" ")

    def handle_data(self, data):
        self._pieces.append(data)

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.elements if attribute in attributes]
