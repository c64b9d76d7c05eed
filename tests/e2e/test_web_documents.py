"""Making documents searchable in a browser."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.support.documents import pdf
from tests.support.served_site import serve_site
from tests.support.web import Tabs, assert_accessible

pytestmark = pytest.mark.slow


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_a_stored_document_is_made_searchable_found_and_taken_back(chromium, tmp_path):
    lease = tmp_path / "lease.pdf"
    lease.write_bytes(pdf(*["The tenant keeps all receipts."] * 40, "The boiler is new."))
    with serve_site(tmp_path / "site") as served, ExitStack() as contexts:
        tabs = Tabs(chromium, contexts)
        page = tabs.signed_in(served)
        page.goto(f"{served.url}/app/files")
        page.locator("[name=file]").set_input_files(lease)
        press(page, "Upload")
        page.get_by_label("Select this page").check()
        page.locator("summary", has_text="Make searchable").click()
        assert_accessible(page)
        press(page, "Read their text")
        expect(page.get_by_text("Made 1 document searchable.")).to_be_visible()

        page.goto(f"{served.url}/app/?q=boiler")
        expect(page.locator(".rows")).to_contain_text("The boiler is new.")
        page.locator(".rows").get_by_role("link", name="lease.pdf").click()
        page.locator(".linked").get_by_role("link", name="lease.pdf").click()
        expect(page.get_by_role("button", name="Delete the text")).to_be_visible()
        assert_accessible(page)
        press(page, "Delete the text")
        page.goto(f"{served.url}/app/?q=boiler")
        expect(page.get_by_text("The boiler is new.")).to_have_count(0)
    assert tabs.complaints == []
