"""The Projects page, as a person uses it in a browser."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.support.web import PHONE, Tabs, assert_accessible

pytestmark = pytest.mark.slow


def test_a_person_merges_renames_and_takes_both_back(chromium, program):
    with program.quickstart() as server, ExitStack() as contexts:
        page = Tabs(chromium, contexts).signed_in(server)

        def press(name):
            page.get_by_role("button", name=name, exact=True).first.click()

        for project in ("ledgerly", "/Users/me/code/ledgerly", "ledgerly-api", "<b>garden"):
            page.goto(f"{server.url}/app/new")
            page.locator("[name=body]").fill(f"About {project}")
            page.locator("[name=project]").evaluate("(field, text) => field.value = text", project)
            press("Save")
            expect(page.get_by_text("Saved.")).to_be_visible()
            expect(page.get_by_text("close to ledgerly")).to_have_count(int("api" in project))
        page.get_by_role("link", name="Projects").click()
        page.get_by_role("link", name="Manage ledgerly-api").click()
        page.get_by_label("New alias").fill("git@example.test:me/backend.git")
        press("Add alias")
        page.get_by_label("New name").fill("ledgerly")
        press("Rename")
        expect(page.get_by_role("alert")).to_contain_text("Merge the two instead")
        expect(page.get_by_label("New name")).to_have_value("ledgerly")
        assert_accessible(page)
        page.get_by_label("Into").select_option("ledgerly")
        press("Merge")
        page.get_by_role("link", name="Manage ledgerly").click()
        page.get_by_label("New name").fill("books")
        press("Rename")
        expect(page.get_by_text("3 items · also")).to_be_visible()
        page.set_viewport_size(PHONE)
        assert_accessible(page)
        for returned in ("3 items to ledgerly.", "1 item to ledgerly-api."):
            press("Take back")
            expect(page.get_by_text(f"Returned {returned}")).to_be_visible()
        expect(page.locator("main a.name")).to_have_text(["<b>garden", "ledgerly", "ledgerly-api"])
