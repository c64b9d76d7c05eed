"""Second clicks, lost replies, unsaved drafts and clashing tabs, in Chromium."""

import asyncio
import secrets
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from center.vault.assets import Put
from tests.support.served_site import serve_site
from tests.support.visitors import member_of
from tests.support.web import PHONE, Tabs, assert_accessible

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serve_site(tmp_path_factory.mktemp("site")) as served:
        yield served


@pytest.fixture
def member(served):
    return served.run(member_of, served.site, secrets.token_hex(4), "allow_all")


@pytest.fixture
def visit(served, member, chromium):
    def visit(path, **options):
        page = tabs.open(**options)
        cookies = member.browser.http.cookies.items()
        page.context.add_cookies([{"name": k, "value": v, "url": served.url} for k, v in cookies])
        page.goto(served.url + path)
        return page

    with ExitStack() as contexts:
        tabs = Tabs(chromium, contexts)
        yield visit


def save(page):
    page.get_by_role("button", name="Save", exact=True).click()


def test_a_second_click_that_drops_the_first_connection_pins_once(
    served, member, visit, monkeypatch
):
    note, dispatcher = served.run(member.note), served.site.services.center.dispatcher
    run, entered, may_go_on = dispatcher.run, asyncio.Event(), asyncio.Event()

    async def held(caller, operation):
        if isinstance(operation, Put):
            entered.set()
            await may_go_on.wait()
        return await run(caller, operation)

    page = visit(f"/app/memories/{note.asset}", java_script_enabled=False)
    monkeypatch.setattr(dispatcher, "run", held)
    box = page.get_by_role("button", name="Pin", exact=True).bounding_box()
    page.mouse.click(box["x"] + 5, box["y"] + 5)
    served.run(entered.wait)
    with page.expect_request("**/pin"):
        page.mouse.click(box["x"] + 5, box["y"] + 5)
    served.run(may_go_on.set)
    expect(page.get_by_role("status")).to_have_text("Pinned.")
    assert len(served.run(member.run, "history", asset=note.asset).revisions) == 2


def test_a_lost_reply_makes_one_memory_and_back_gives_a_new_form(served, member, visit):
    def lose(route):
        route.fetch(max_redirects=0)
        route.abort()

    page = visit("/app/new")
    page.route("**/app/new", lose, times=1)
    page.get_by_label("Text").fill("tea")
    save(page)
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.get_by_label("Text").fill("green tea")
    save(page)
    expect(page.get_by_role("article")).to_contain_text("green tea")
    page.go_back()
    page.get_by_label("Text").fill("coffee")
    save(page)
    expect(page.get_by_role("article")).to_contain_text("coffee")
    bodies = [each.body for each in served.run(member.run, "list").assets]
    assert sorted(bodies) == ["coffee", "green tea"]


def test_only_an_unsaved_draft_asks_before_it_is_left(served, member, visit):
    note, asked = served.run(member.note), []
    page = visit(f"/app/memories/{note.asset}/edit", viewport=PHONE, color_scheme="dark")
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))

    def stays():
        with page.expect_event("dialog"):
            page.get_by_role("link", name="Cancel").click(no_wait_after=True)
        expect(page.get_by_label("Text")).to_have_value("my words")

    page.get_by_role("link", name="Cancel").click()
    page.get_by_role("link", name="Edit", exact=True).click()
    page.get_by_label("Text").fill("my words")
    stays()
    served.run(member.run, "put", asset=note.asset, content={"body": "theirs", "private": True})
    save(page)
    expect(page.get_by_role("region", name="Changed meanwhile")).to_contain_text("theirs")
    expect(page.get_by_label("Private")).to_be_checked()
    assert_accessible(page)
    stays()
    save(page)
    page.get_by_role("link", name="History").click()
    expect(page.get_by_role("heading", name="Version 3")).to_be_visible()
    assert asked == ["beforeunload"] * 2
    assert page.evaluate("localStorage.length") == 0
    assert "my words" not in page.evaluate("JSON.stringify(sessionStorage)")


def test_a_file_is_replaced_and_its_first_version_restored(visit):
    def choose(label, data):
        file = {"name": "plan.txt", "mimeType": "text/plain", "buffer": data}
        page.get_by_label(label).set_input_files(file)

    page = visit("/app/files")
    choose("Add a file", b"one")
    page.get_by_role("button", name="Upload").click()
    expect(page.get_by_text("Uploaded.")).to_be_visible()
    assert_accessible(page)
    page.get_by_role("link", name="plan.txt", exact=True).click()
    page.get_by_role("link", name="Edit", exact=True).click()
    choose("Replace the file", b"second")
    assert_accessible(page)
    save(page)
    expect(page.get_by_role("article")).to_contain_text("6 bytes")
    for link in ("History", "Version 1", "Whole version"):
        page.get_by_role("link", name=link, exact=True).click()
    expect(page.get_by_role("link", name="Whole version")).to_have_attribute("aria-current", "true")
    assert_accessible(page)
    page.get_by_role("button", name="Restore this version").click()
    expect(page.get_by_role("article")).to_contain_text("3 bytes")
