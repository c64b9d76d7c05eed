"""The web app, as a person uses it in a browser."""

import json
import re
from contextlib import ExitStack

import pyotp
import pytest
from playwright.sync_api import expect

from center.access.requests import NewRequest
from tests.support.accounts import PASSWORD, auth_settings
from tests.support.mail import run_relay
from tests.support.samples import SECRET
from tests.support.served_site import serve_site
from tests.support.site import query_of
from tests.support.upstream import Reply, Upstream
from tests.support.visitors import HOSTILE, member_of
from tests.support.web import DESKTOP, PHONE, Tabs, assert_accessible

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def relay(tmp_path_factory):
    with run_relay(tmp_path_factory.mktemp("relay")) as relay:
        yield relay


@pytest.fixture(scope="module")
def served(tmp_path_factory, relay):
    folder = tmp_path_factory.mktemp("site")
    with serve_site(folder, **auth_settings(folder, relay.table())) as served:
        yield served


@pytest.fixture(scope="module")
def tabs(chromium):
    with ExitStack() as contexts:
        yield Tabs(chromium, contexts)


@pytest.fixture(scope="module")
def owners_tab(served, tabs):
    """One for all tests: starting a tab, and compiling axe in it, takes longer than most do."""
    page = tabs.signed_in(served, locale="fr-CA", permissions=["clipboard-read", "clipboard-write"])
    return page, page.context.cookies()


@pytest.fixture
def visit(served, tabs, owners_tab):
    """Opens a path as the owner. Any complaint of the browser fails the test."""
    page, cookies = owners_tab
    page.context.set_offline(False)
    page.context.clear_cookies()
    page.context.add_cookies(cookies)

    def visit(path, viewport=DESKTOP, color_scheme="light"):
        page.set_viewport_size(viewport)
        page.emulate_media(color_scheme=color_scheme)
        page.goto(served.url + path)
        return page

    yield visit
    complaints = tabs.complaints
    tabs.forget()
    assert complaints == []


@pytest.fixture(scope="module")
def callback():
    with Upstream().running() as app:
        app.reply = Reply(b"<h1>Back in the app</h1>", headers={"content-type": "text/html"})
        yield f"{app.url}/callback"


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def start_connecting(served, page, callback, name):
    assistant = served.run(served.site.register, client_name=name, redirect_uris=[callback])
    page.goto(served.url + assistant.authorization_url(redirect_uri=callback))
    return assistant


def allow(served, page, callback, assistant):
    press(page, "Allow")
    page.wait_for_url(f"{callback}?*")
    assert served.run(assistant.redeem, query_of(page.url)["code"]).status_code == 200


def titles(served, assistant):
    return [memory["title"] for memory in served.run(assistant.call, "memory_list")["memories"]]


def save(served, assistant, **memory):
    return served.run(assistant.call, "memory_save", **memory)["memory"]["id"]


def follow(within, name):
    within.get_by_role("link", name=name, exact=True).click()


def test_the_owner_finds_edits_compares_and_restores_what_an_assistant_saved(served, visit):
    assistant = served.run(served.site.connect, target="notes", client_name="Claude")
    saved = save(served, assistant, title=HOSTILE, content="Ada likes oolong.")
    save(served, assistant, title="Bicycle", content="It is red.")
    page = visit("/app/?vault=notes")
    expect(page.get_by_role("listitem")).to_have_count(2)
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to content")).to_be_focused()
    page.keyboard.type("/oolo")
    expect(page.get_by_role("listitem")).to_have_text([re.compile("oolong.*Claude", re.DOTALL)])
    assert_accessible(page)

    follow(page, HOSTILE)
    follow(page, "Edit")
    page.get_by_label("Text").fill("Ada likes sencha.")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("status")).to_have_text("Saved.")
    expect(page).to_have_url(re.compile(f"/{saved}\\?vault=notes&from="))
    assert "sencha" in str(served.run(assistant.call, "memory_get", id=saved))

    follow(page, "History")
    expect(page.locator(".diff del")).to_have_text("Ada likes oolong.")
    expect(page.locator(".diff ins")).to_have_text("Ada likes sencha.")
    assert_accessible(page)
    follow(page, "Version 1")
    press(page, "Restore this version")
    expect(page.get_by_role("article")).to_contain_text("Ada likes oolong.")


def test_a_draft_outlasts_a_lost_connection_a_lost_session_and_a_conflict(served, visit, tabs):
    assistant = served.run(served.site.connect, target="drafts")
    saved = save(served, assistant, content="The first words")
    page = visit(f"/app/memories/{saved}/edit?vault=drafts", viewport=PHONE)
    tabs.expected_statuses = {401, 409}
    tabs.expected_words = {"DISCONNECTED", "htmx:afterRequest", "htmx:sendError", "Error Code 401"}

    def save_fails_because(reason):
        press(page, "Save")
        expect(page.get_by_role("alert")).to_contain_text(reason)
        expect(page.get_by_label("Text")).to_have_value("My words")

    page.get_by_label("Text").fill("My words")
    page.context.set_offline(True)
    save_fails_because("cannot be reached")
    page.context.set_offline(False)
    cookies = page.context.cookies()
    page.context.clear_cookies(name=re.compile("session"))
    save_fails_because("signed out")
    page.context.add_cookies(cookies)
    served.run(assistant.call, "memory_update", id=saved, content="Their words")
    save_fails_because("changed this while you were editing")
    press(page, "Save")
    expect(page.get_by_role("article")).to_contain_text("My words")


def test_a_file_is_uploaded_and_downloaded(visit):
    page, data = visit("/app/files"), bytes(range(256))
    chosen = {"name": "<b>茶.html", "mimeType": "text/html", "buffer": data}
    page.get_by_label("Add a file").set_input_files(chosen)
    press(page, "Upload")
    with page.expect_download() as download:
        follow(page, "Download <b>茶.html")
    assert download.value.path().read_bytes() == data


def test_a_secret_is_copied_unseen_revealed_and_its_code_read(served, visit, tabs):
    page = visit("/app/secrets/new", color_scheme="dark")
    for label, text in [("Title", "Forge"), ("Password", HOSTILE), ("One-time code key", SECRET)]:
        page.get_by_label(label).fill(text)
    press(page, "Save")
    password = page.get_by_role("listitem").filter(has_text="password")
    press(password, "Copy")
    expect(password).to_contain_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == HOSTILE
    assert "onerror" not in page.content()

    press(password, "Reveal")
    expect(password.get_by_role("code")).to_have_text(HOSTILE)
    follow(password, "Hide")
    expect(password.get_by_role("code")).to_have_count(0)

    press(page, "Show code")
    expect(page.get_by_role("code")).to_be_visible()
    assert_accessible(page)

    card, page = page.url, tabs.open(storage_state={"cookies": page.context.cookies()})
    page.clock.install()  # For good, so in a tab of its own.
    page.goto(card)
    press(page, "Show code")
    for _ in range(2):  # The second comes by itself.
        code = pyotp.TOTP(SECRET).at(int(served.site.clock.now))
        expect(page.get_by_role("code")).to_have_text(code)
        page.clock.run_for(500)
        served.site.clock.advance(30)
        page.clock.fast_forward(31_000)
    page.close()


def test_the_owner_connects_an_assistant_undoes_it_narrows_it_and_cuts_it_off(
    served, visit, callback
):
    page = visit("/app/connections", viewport=PHONE, color_scheme="dark")
    for link in page.get_by_role("navigation", name="Main").get_by_role("link").all():
        expect(link).to_be_in_viewport(ratio=1)
    assistant = start_connecting(served, page, callback, HOSTILE)
    allow(served, page, callback, assistant)
    save(served, assistant, title="A mistake", content="Ada hates tea.")

    page.goto(f"{served.url}/app/connections")
    row = page.get_by_role("listitem").filter(has_text=HOSTILE)
    expect(row).to_contain_text("1 write in 14 days")
    assert_accessible(page)
    follow(row, "What it saved")
    expect(page.get_by_role("listitem")).to_contain_text("Ada hates tea.")
    page.go_back()
    row.get_by_role("link", name="Undo").click()
    expect(page.get_by_role("listitem")).to_contain_text("A mistake")
    assert "A mistake" in titles(served, assistant)
    press(page, "Revert 1 item")
    expect(page.get_by_role("status")).to_have_text("Reverted 1 item.")
    assert "A mistake" not in titles(served, assistant)
    follow(page, "Preview")
    assert_accessible(page)
    press(page, "Take back")
    assert "A mistake" in titles(served, assistant)

    page.goto(f"{served.url}/app/connections")
    row.get_by_text("Narrow").click()
    row.get_by_role("checkbox", name="Save").uncheck()
    press(row, "Apply")
    expect(page.get_by_role("status")).to_contain_text("Saved")
    assert served.run(assistant.attempt, "memory_save", content="Again").status_code == 403

    row.get_by_text("Revoke", exact=True).click()
    press(row, "Revoke access")
    expect(row).to_contain_text("Revoked")
    assert served.run(assistant.attempt, "memory_list").status_code == 401


def test_the_owner_approves_a_request_and_revokes_its_grant(served, visit):
    center = served.site.services.center
    ada = served.run(member_of, served.site, "team", "read", "ada").principal
    asked = served.run(center.requests.create, ada, NewRequest(scope="rw", reason=HOSTILE))
    page = visit("/app/access?vault=team")
    expect(page.get_by_text(HOSTILE)).to_be_visible()
    assert_accessible(page)
    press(page, "Approve")
    expect(page.get_by_role("status")).to_contain_text("Approved")
    grant = served.run(center.requests.claim, ada, asked.id)

    page.get_by_role("link", name="Grants").click()
    page.get_by_text("Revoke", exact=True).click()
    press(page, "Revoke grant")
    expect(page.get_by_text("No active grants")).to_be_visible()
    assert served.run(center.bearers.grant, center.store, grant.id) is None
    page.get_by_role("link", name="Audit log").click()
    expect(page.get_by_role("listitem").first).to_contain_text("Temporary access revoked")


def test_a_file_is_chosen_once_previewed_imported_and_downloaded_again(served, visit):
    assistant = served.run(served.site.connect, target="imports")
    export = json.dumps([{"id": "1", "memory": "Likes green tea"}]).encode()
    page = visit("/app/transfer?vault=imports", viewport=PHONE)
    chosen = {"name": "mem0.json", "mimeType": "application/json", "buffer": export}
    page.locator("[name=file]").set_input_files(chosen)
    press(page, "Preview")
    expect(page.get_by_role("listitem")).to_have_text("Likes green tea")
    assert titles(served, assistant) == []
    press(page, "Import 1 item")
    expect(page.get_by_role("heading", name="Imported mem0.json")).to_be_visible()
    assert titles(served, assistant) == ["Likes green tea"]
    with page.expect_download() as download:
        press(page, "Download the vault")
    assert b"Likes green tea" in download.value.path().read_bytes()


def test_a_stranger_registers_by_email_and_connects_an_assistant(served, visit, relay, callback):
    page, ada = visit("/", PHONE), "ada@example.com"
    page.context.clear_cookies()
    assistant = start_connecting(served, page, callback, "Claude")
    follow(page, "Create an account")
    page.get_by_role("textbox", name="E-mail", exact=True).fill(ada)
    assert_accessible(page)
    press(page, "Send me a code")
    expect(page.get_by_role("heading")).to_have_text("Check your e-mail")
    assert_accessible(page)
    assert relay.sent_to(ada)[0]["Content-Language"] == "fr"

    page.goto(relay.link_for(ada))
    page.get_by_label("Choose a password").fill(PASSWORD)
    page.get_by_label("Type it again").fill(PASSWORD)
    press(page, "Create account")
    expect(page.locator("[type=radio][name=target]")).to_have_count(1)
    allow(served, page, callback, assistant)

    save(served, assistant, title="Tea", content="Ada likes it green.")
    expect(visit("/app/", PHONE).get_by_role("listitem")).to_contain_text("Tea")
    expect(visit("/app/connections", PHONE).get_by_role("main")).to_contain_text("1 write")
