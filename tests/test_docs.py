"""The manual's links lead somewhere, and the whole app sets that it prints are valid."""

import re

import pytest
from markdown_it import MarkdownIt

from reconcile.appset.load import load_app_set
from tests.support.cli import ROOT

PAGES = {
    path: MarkdownIt("gfm-like", {"linkify": False}).parse(path.read_text())
    for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
}
APP_SETS = [
    pytest.param(token.content, id=page.name)
    for page, tokens in sorted(PAGES.items())
    for token in tokens
    if token.info == "yaml" and "applications:\n" in token.content and "repoURL:" in token.content
]


def links(page):
    """Each local link's file and anchor."""
    for token in (child for block in PAGES[page] for child in block.children or ()):
        target = token.attrs.get("href") or token.attrs.get("src")
        if target and ":" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    tokens = PAGES[page]
    titles = (tokens[index + 1].content for index, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page.name}: {file.name}#{anchor}"
        for page in PAGES
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    assert set(ROOT.glob("docs/*.md")) - {file for file, _ in links(ROOT / "README.md")} == set()


@pytest.mark.parametrize("text", APP_SETS)
def test_a_printed_app_set_is_valid(text):
    assert load_app_set(text.encode(), "printed").applications
