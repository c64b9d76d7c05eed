"""Cards and secrets, as a person changes them in a browser."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.support.samples import SECRET as SEED
from tests.support.served_site import serve_site
from tests.support.web import PHONE, Tabs, assert_accessible

pytestmark = pytest.mark.slow

PEM = "-----BEGIN KEY-----\nAAAA\n-----END KEY-----\n"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serve_site(tmp_path_factory.mktemp("site")) as served:
        yield served


@pytest.fixture
def tabs(chromium):
    with ExitStack() as contexts:
        yield (tabs := Tabs(chromium, contexts))
    assert tabs.complaints == []


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def follow(within, name):
    within.get_by_role("link", name=name, exact=True).click()


def box(page, name):
    return page.get_by_role("textbox", name=name)


def test_a_type_and_its_card_are_made_and_changed(served, tabs):
    page = tabs.signed_in(served, "/app/types/new")
    box(page, "Name").fill("Server")
    box(page, "Field 1").fill("phone")
    box(page, "Field 2").fill("key")
    page.get_by_label("Kind of field 2").select_option("secret")
    box(page, "Field 2").press("Enter")
    box(page, "phone").fill("111")
    box(page, "key").fill(PEM)
    expect(box(page, "key")).to_have_css("-webkit-text-security", "disc")
    page.get_by_label("Show").check()
    expect(box(page, "key")).to_have_css("-webkit-text-security", "none")
    assert_accessible(page)
    press(page, "Save")
    press(page, "Reveal")
    assert page.get_by_role("code").text_content() == PEM
    card = page.url

    follow(page, "Edit")
    box(page, "phone").fill("222")
    assert_accessible(page)
    press(page, "Save")
    expect(page.get_by_role("status")).to_have_text("Saved.")
    page.goto(f"{served.url}/app/cards")
    assert_accessible(page)
    follow(page, "Change Server")
    box(page, "Field 1").fill("tel")
    press(page, "Move field 1 down")
    expect(box(page, "Field 2")).to_have_value("tel")
    assert_accessible(page)
    press(page, "Save")
    expect(page.get_by_role("status").first).to_have_text("Saved.")
    page.goto(card)
    expect(page.get_by_role("listitem").filter(has_text="tel")).to_contain_text("222")


def test_a_login_loses_its_code_key_on_a_phone(served, tabs):
    page = tabs.signed_in(served, "/app/secrets/new", viewport=PHONE, color_scheme="dark")
    for name, text in [("Title", "Bank"), ("Password", "p"), ("One-time code key", SEED)]:
        box(page, name).fill(text)
    expect(box(page, "Password")).to_have_css("-webkit-text-security", "disc")
    press(page, "Save")
    follow(page, "Edit")
    page.get_by_label("Remove").check()
    assert_accessible(page)
    press(page, "Save")
    expect(page.get_by_role("button", name="Reveal")).to_be_visible()
    expect(page.get_by_role("button", name="Show code")).to_have_count(0)
    page.goto(f"{served.url}/app/secrets")
    assert_accessible(page)
