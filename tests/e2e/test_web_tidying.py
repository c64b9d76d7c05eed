"""Selecting, changing and erasing many memories in a browser."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.support.served_site import serve_site
from tests.support.visitors import member_of
from tests.support.web import PHONE, Tabs, assert_accessible

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serve_site(tmp_path_factory.mktemp("site")) as served:
        yield served


@pytest.fixture
def visit(served, chromium, request):
    """Opens a vault with 70 memories of one project and 5 of another."""
    vault = request.node.name[5:25].replace("_", "")
    member = served.run(member_of, served.site, vault, "rw")
    records = [
        {"key": str(n), "body": f"Planning note {n}", "project": "tea" if n < 70 else "home"}
        for n in range(75)
    ]
    served.run(member.run, "import", records=records)
    with ExitStack() as contexts:
        tabs = Tabs(chromium, contexts)

        def opened(query, **options):
            page = tabs.signed_in(served, **options)
            page.goto(f"{served.url}/app/?vault={vault}&{query}")
            return page

        yield opened
    assert tabs.complaints == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_a_project_is_retagged_deleted_and_erased_on_a_phone(visit):
    page = visit("", viewport=PHONE, color_scheme="dark")
    page.get_by_label("Project", exact=True).fill("tea")
    page.get_by_label("Select all 70 that match").check()
    expect(page.get_by_text("70 selected")).to_be_visible()
    page.locator("[name=chosen]").first.uncheck()
    expect(page.get_by_text("29 selected")).to_be_visible()
    page.get_by_label("Select all 70 that match").check()
    page.locator("summary", has_text="Tags").click()
    page.get_by_label("Add tags").fill("饮食，健康")
    assert_accessible(page)
    page.get_by_label("Add tags").press("Enter")
    expect(page.get_by_text("Changed the tags of 70 items.")).to_be_visible()
    expect(page.get_by_role("link", name="#健康")).to_have_count(30)
    press(page, "Undo this change")
    expect(page.get_by_text("Undone for 70 items.")).to_be_visible()
    page.get_by_label("Select all 70 that match").check()
    press(page, "Move to trash")
    expect(page.get_by_text("Nothing matches")).to_be_visible()

    page.get_by_role("link", name="Trash", exact=True).click()
    page.get_by_label("Search", exact=True).fill("note 69")
    expect(page.locator(".rows > li")).to_have_count(1)
    page.get_by_label("Select this page").check()
    assert_accessible(page)
    page.get_by_role("group", name="Change the selection").get_by_text("Restore").click()
    expect(page.get_by_text("Restored 1 item.")).to_be_visible()
    page.get_by_role("link", name="Show everything").click()
    page.get_by_text("Empty the trash").click()
    press(page, "Erase everything")
    expect(page.get_by_text("Erased 69 items for good.")).to_be_visible()


def test_without_script_a_search_is_moved_whole(visit):
    page = visit("q=planned&project=tea", java_script_enabled=False)
    expect(page.locator("mark").first).to_have_text("Planning")
    page.get_by_label("Select all 70 that match").check()
    page.locator("summary", has_text="Move").click()
    page.get_by_label("Move to project").fill("home")
    press(page, "Move them")
    expect(page.get_by_text("Moved 70 items to home.")).to_be_visible()
