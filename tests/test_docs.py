import re
from functools import cache
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from gateway.config.settings import Settings
from mcp_tools.instructions import ADVISED_TOOLS, instructions
from scripts.generate_docs import DOCS, PAGES, generated

ROOT = DOCS.parent
MANUAL = sorted(DOCS.rglob("*.md"))


@cache
def parsed(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def anchors(page):
    """The ids that GitHub gives the page's headings."""
    tokens = parsed(page)
    headings = [tokens[i + 1] for i, token in enumerate(tokens) if token.type == "heading_open"]
    titles = ["".join(part.content for part in heading.children) for heading in headings]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def local_links(page):
    """The file and the anchor of each link or image that stays in the repository."""
    for token in parsed(page):
        for part in token.children or ():
            address = part.attrs.get("href") or part.attrs.get("src")
            if address and not (url := urlsplit(address)).scheme:
                file = (page.parent / unquote(url.path)).resolve() if url.path else page
                yield file, unquote(url.fragment)


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page.relative_to(ROOT)} -> {file}#{anchor}"
        for page in [*ROOT.glob("*.md"), *MANUAL]
        for file, anchor in local_links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_index_lists_every_page():
    index = DOCS / "README.md"
    assert set(MANUAL) - {file for file, _ in local_links(index)} == {index}


def test_every_page_that_the_source_names_exists():
    packages = ("center", "gateway", "mcp_tools", "oauth", "scripts", "seed")
    files = [ROOT / ".env.example", *ROOT.glob("*.toml"), *ROOT.glob("*.yaml")]
    for package in packages:
        files += [*(ROOT / package).rglob("*.py"), *(ROOT / package).rglob("*.html")]
    named = {
        (name, anchor)
        for file in files
        for name, anchor in re.findall(r"\bdocs/([\w/-]+\.md)#?([\w-]*)", file.read_text("utf-8"))
    }
    assert named
    for name, anchor in named:
        assert (DOCS / name).exists(), name
        assert not anchor or anchor in anchors(DOCS / name), (name, anchor)


@pytest.mark.parametrize("page", PAGES)
def test_a_generated_page_is_current(page):
    assert (DOCS / page).read_text(encoding="utf-8") == generated(page), "Run `make docs`."


def test_every_setting_is_described():
    assert [name for name, field in Settings.model_fields.items() if not field.description] == []


def test_the_text_for_rule_files_is_what_the_server_sends():
    page = " ".join((DOCS / "guides/clients.md").read_text(encoding="utf-8").split())
    assert instructions(ADVISED_TOOLS) in page
