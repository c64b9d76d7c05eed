"""A team, from the invitation to the removal, in two browsers."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.support.served_site import serve_site
from tests.support.teams import PASSWORD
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


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def arrive(page, words):
    expect(page.get_by_text(words).first).to_be_visible()
    assert_accessible(page)


def test_a_reader_joins_asks_for_more_uses_it_and_is_removed(served, tabs):
    owner = tabs.signed_in(served, "/app/access/members")
    arrive(owner, "No members")
    press(owner, "Invite someone", "link")
    owner.get_by_label("Their name").fill("ada")
    arrive(owner, "The link works for")
    owner.get_by_role("button", name="Make the link").dblclick()
    arrive(owner, "Send this link to ada")
    link = owner.locator("code.copy").inner_text()

    ada = tabs.open(viewport=PHONE, color_scheme="dark")
    ada.goto(link)
    arrive(ada, "Join the vault default")
    for box in ada.locator("[type=password]").all():
        box.fill(PASSWORD)
    press(ada, "Join")
    press(ada, "Access", "link")
    press(ada, "Ask for more access", "link")
    ada.get_by_label("Why").fill("To add the release notes")
    arrive(ada, "For how long")
    press(ada, "Ask")
    arrive(ada, "Once it is approved")

    press(owner, "Done", "link")
    owner.get_by_role("link", name="1 request is waiting").click()
    arrive(owner, "To add the release notes")
    press(owner, "Approve")
    arrive(owner, "Approved.")
    ada.reload()
    press(ada, "Start now")
    arrive(ada, "Your access until")
    ada.goto(f"{served.url}/app/new")
    ada.locator("[name=body]").fill("We release on Tuesdays.")
    press(ada, "Save")
    arrive(ada, "Saved.")

    press(owner, "Grants", "link")
    press(owner, "New grant", "link")
    arrive(owner, "In whose name")
    press(owner, "Issue grant")
    arrive(owner, "mgr_")
    press(owner, "Done", "link")
    arrive(owner, "2 active grants")
    press(ada, "Give it up")
    arrive(ada, "your usual access again")

    press(owner, "Members", "link")
    press(owner, "Manage ada", "link")
    owner.get_by_label("Editor").first.check()
    arrive(owner, "Reset their sign-in")
    press(owner, "Save")
    owner.get_by_label("Select ada").check()
    owner.get_by_text("Remove selected").click()
    arrive(owner, "What they wrote stays")
    press(owner, "Remove members")
    arrive(owner, "Removed 1 member")
    ada.reload()
    arrive(ada, "Sign in")
    tabs.expected_statuses.add(409)
    ada.goto(link)
    arrive(ada, "used already")
