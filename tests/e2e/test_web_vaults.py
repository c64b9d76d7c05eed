"""Vaults and the audit log, as a person uses them in a browser."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.support.served_site import serve_site
from tests.support.visitors import member_of
from tests.support.web import PHONE, Tabs, assert_accessible

pytestmark = pytest.mark.slow


@pytest.fixture
def served(tmp_path):
    with serve_site(tmp_path) as served:
        yield served


@pytest.fixture
def tabs(chromium):
    with ExitStack() as contexts:
        tabs = Tabs(chromium, contexts)
        yield tabs
        assert tabs.complaints == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_the_owner_creates_renames_and_deletes_a_vault(served, tabs):
    tabs.expected_statuses.add(400)
    page = tabs.signed_in(served, viewport=PHONE, color_scheme="dark")
    for _ in ("first", "again"):
        page.get_by_role("link", name="Vaults", exact=True).first.click()
        page.get_by_label("Name").fill("Work")
        press(page, "Create vault")
        expect(page.get_by_text("Created work.")).to_be_visible()
        assert_accessible(page)
        page.get_by_role("link", name="Manage work").click()
        page.get_by_label("New name").fill("job")
        press(page, "Rename")
        page.get_by_role("link", name="Manage job").click()
        page.get_by_label("Type “job” to confirm").fill("work")
        press(page, "Delete for good")
        expect(page.get_by_role("alert")).to_contain_text("confirm its name: job")
        assert_accessible(page)
        page.get_by_label("Type “job” to confirm").fill("job")
        press(page, "Delete for good")
        expect(page.get_by_text("Deleted job.")).to_be_visible()
        expect(page.locator("main a.name")).to_have_text(["default"])


def test_a_secrets_page_leads_to_its_deliveries_which_can_be_filtered(served, tabs):
    ada = served.run(member_of, served.site, "default", "allow_all", "ada")
    bo = served.run(member_of, served.site, "default", "read", "bo")
    card = served.run(ada.run, "login_card", title="Forge", password="1234").asset
    for member in (ada, bo, bo):
        served.run(member.run, "credential_copy", asset=card)
    page = tabs.signed_in(served, viewport=PHONE, timezone_id="Asia/Tokyo")
    page.goto(f"{served.url}/app/memories/{card}")
    page.get_by_role("link", name="See each delivery").click()
    expect(page.get_by_text("3 entries")).to_be_visible()
    page.get_by_role("combobox", name="Person").select_option("bo")
    press(page, "Filter")
    expect(page.get_by_role("link", name="Forge: password")).to_have_count(2)
    expect(page.locator(".log time").first).to_contain_text("JST")
    assert_accessible(page)
    page.get_by_role("link", name="Clear filters").click()
    expect(page.get_by_text("5 entries")).to_be_visible()
