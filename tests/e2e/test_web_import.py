"""Importing two folders of one name in a browser, and taking them back."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.support.accounts import auth_settings
from tests.support.exports import zipped
from tests.support.served_site import serve_site
from tests.support.web import PHONE, Tabs, assert_accessible

pytestmark = pytest.mark.slow


@pytest.fixture
def served(tmp_path):
    with serve_site(tmp_path, **auth_settings(tmp_path)) as served:
        yield served


@pytest.fixture
def page(chromium, served):
    with ExitStack() as contexts:
        tabs = Tabs(chromium, contexts)
        tabs.expected_statuses.add(410)
        yield tabs.signed_in(served, "/app/transfer", viewport=PHONE, color_scheme="dark")
        assert tabs.complaints == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def preview(page, name, notes):
    chosen = {"name": name, "mimeType": "application/zip", "buffer": zipped(notes)}
    page.locator("[name=file]").set_input_files(chosen)
    press(page, "Preview")
    expect(page.get_by_role("heading", name=f"Preview of {name}")).to_be_visible()


def test_two_folders_of_one_name_stay_apart_and_each_can_be_taken_back(served, page):
    preview(page, "home.zip", {f"Notes/{n}.md": f"At home {n}" for n in range(40)})
    press(page, "Import 40 items")
    expect(page.get_by_role("link", name="Notes", exact=True)).to_be_visible()

    preview(page, "work.zip", {"Notes/1.md": "At work"})
    expect(page.get_by_role("radio", name="A new source")).to_be_checked()
    page.get_by_role("radio", name="40 items").check()
    press(page, "Check this choice")
    expect(page.get_by_text("39 other items of this source are left")).to_be_visible()
    assert_accessible(page)
    page.get_by_label("Name of the new source").fill("Work")
    press(page, "Import 1 item")
    expect(page.get_by_role("link", name="Work", exact=True)).to_be_visible()
    page.get_by_text("Take it back").click()
    assert_accessible(page)
    press(page, "Take the import back")
    expect(page.get_by_text("Undone for 1 item.")).to_be_visible()
    expect(page.get_by_role("link", name="Work", exact=True)).to_have_count(0)

    page.get_by_role("link", name="Notes", exact=True).click()
    page.get_by_label("Select all 40 that match").check()
    assert_accessible(page)
    press(page, "Move to trash")
    expect(page.get_by_role("heading", name="Nothing from this source is left")).to_be_visible()

    page.goto(f"{served.url}/reset?code=used")
    expect(page.get_by_role("alert")).to_contain_text("used or expired")
    assert_accessible(page)
    page.goto(f"{served.url}/password")
    assert_accessible(page)


def test_import_cannot_be_pressed_in_vain_while_a_preview_is_made(page):
    waiting, button = [], page.get_by_role("button", name="Import", exact=True)
    page.route("**/transfer/import", lambda request: waiting.append(request))
    page.get_by_text("Or paste a list").click()
    page.locator("[name=pasted]").fill("Likes tea")
    with page.expect_request("**/transfer/import"):
        press(page, "Preview")
    expect(button).to_be_disabled()
    waiting[0].continue_()
    expect(button).to_be_enabled()
