"""The Status page in a browser."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.support.served_site import serve_site
from tests.support.visitors import member_of
from tests.support.web import PHONE, Tabs, assert_accessible, chromium  # noqa: F401

pytestmark = pytest.mark.slow


def test_it_follows_a_save_and_fits_a_phone(chromium, tmp_path):  # noqa: F811
    backups = {"MEMORIES_BACKUP_HOURS": "24", "MEMORIES_BACKUP_FOLDER": str(tmp_path / ("a" * 80))}
    with serve_site(tmp_path, **backups) as server, ExitStack() as contexts:
        ada = server.run(member_of, server.site, "team", "read_write")
        server.run(server.site.services.backups.run_if_due)
        page = Tabs(chromium, contexts).signed_in(server, viewport=PHONE, color_scheme="dark")
        page.goto(f"{server.url}/app/status")
        expect(page.get_by_text("is not a folder")).to_be_visible()
        server.run(ada.note)
        page.get_by_role("link", name="Refresh").click()
        expect(page.get_by_text("1 memory")).to_be_visible()
        assert_accessible(page)
        page.get_by_role("link", name="team").click()
        expect(page.get_by_role("heading", name="What it holds")).to_be_visible()
