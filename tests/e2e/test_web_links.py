"""A note's links and the graph, in a browser."""

import base64
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.support.served_site import serve_site
from tests.support.visitors import member_of
from tests.support.web import DESKTOP, PHONE, Tabs, assert_accessible

pytestmark = pytest.mark.slow

PIXEL = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")
BODY = f"""- [x] [[Leaf 1]] and [[Missing]]

![[dot.gif]]

|{"Temperature|" * 8}
|{"-|" * 8}
|{"unbreakable|" * 8}
"""


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serve_site(tmp_path_factory.mktemp("site")) as served:
        yield served


@pytest.fixture(scope="module")
def tree(served):
    member = served.run(member_of, served.site, "default", "rw")
    leaves = [{"key": f"{n}", "title": f"Leaf {n}", "body": "[[Tree]]"} for n in range(40)]
    served.run(member.run, "import", records=leaves)
    served.run(member.note, base64.urlsafe_b64encode(PIXEL).decode(), kind="file", title="dot.gif")
    return served.run(member.note, BODY, title="Tree").asset


@pytest.fixture
def tabs(chromium):
    with ExitStack() as contexts:
        tabs = Tabs(chromium, contexts)
        yield tabs
    assert tabs.complaints == []


def test_a_note_reads_well_on_a_phone(served, tabs, tree):
    page = tabs.signed_in(served, f"/app/memories/{tree}", viewport=PHONE, color_scheme="dark")
    expect(page.locator(".prose img")).to_have_js_property("naturalWidth", 1)
    assert page.locator(".wide").evaluate("table => table.scrollWidth > table.clientWidth")
    assert_accessible(page)
    page.get_by_role("link", name="Missing").click()
    expect(page.locator("[name=title]")).to_have_value("Missing")


@pytest.mark.parametrize(("viewport", "scheme"), [(DESKTOP, "light"), (PHONE, "dark")])
def test_a_note_is_found_and_opened_in_the_graph(served, tabs, tree, viewport, scheme):
    page = tabs.signed_in(served, "/app/graph", viewport=viewport, color_scheme=scheme)
    page.locator("#graph[data-settled]").wait_for()
    page.get_by_role("searchbox").fill("leaf 1")
    expect(page.locator("#graph .chosen strong")).to_have_text("Leaf 1")
    assert_accessible(page)
    page.get_by_role("link", name="Its links").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Leaf 1")

    page.goto(f"{served.url}/app/graph?q=leaf+3")
    page.locator("#graph[data-settled]").wait_for()
    before = page.locator("canvas").evaluate("canvas => canvas.toDataURL()")
    page.get_by_role("button", name="Zoom in").click()
    page.evaluate("new Promise(requestAnimationFrame)")
    assert page.locator("canvas").evaluate("canvas => canvas.toDataURL()") != before

    page.goto(f"{served.url}/app/graph")
    page.locator("#graph[data-settled]").wait_for()
    page.locator("canvas").click()
    title = page.locator("#graph .chosen strong").inner_text()
    page.locator("canvas").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(title)
