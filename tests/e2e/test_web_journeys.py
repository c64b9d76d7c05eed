"""Connections, Access, importing and registering, as a person does them in a browser."""

import json

import pytest
from playwright.sync_api import expect

from center.access.requests import NewRequest
from tests.support.served_site import serve_site
from tests.support.site import query_of
from tests.support.upstream import Reply, Upstream
from tests.support.visitors import HOSTILE, member_of
from tests.support.web import PHONE, assert_accessible, chromium, tabs  # noqa: F401

# ruff: noqa: F811


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serve_site(tmp_path_factory.mktemp("site")) as served:
        yield served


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


def test_the_owner_connects_an_assistant_undoes_it_narrows_it_and_cuts_it_off(
    served, tabs, callback
):
    page = tabs.signed_in(served, "/app/connections", viewport=PHONE, color_scheme="dark")
    assistant = start_connecting(served, page, callback, HOSTILE)
    allow(served, page, callback, assistant)
    served.run(assistant.call, "memory_save", title="A mistake", content="Ada hates tea.")

    page.goto(f"{served.url}/app/connections")
    row = page.get_by_role("listitem").filter(has_text=HOSTILE)
    expect(row).to_contain_text("1 write in 14 days")
    assert_accessible(page)
    row.get_by_role("link", name="Undo").click()
    expect(page.get_by_role("listitem")).to_contain_text("A mistake")
    assert_accessible(page)
    assert "A mistake" in titles(served, assistant)
    press(page, "Revert 1 item")
    expect(page.get_by_role("status")).to_have_text("Reverted 1 item.")
    assert "A mistake" not in titles(served, assistant)

    row.get_by_text("Narrow").click()
    row.get_by_role("checkbox", name="Save").uncheck()
    press(row, "Apply")
    expect(page.get_by_role("status")).to_contain_text("Saved")
    assert served.run(assistant.attempt, "memory_save", content="Again").status_code == 403

    row.get_by_text("Revoke", exact=True).click()
    press(row, "Revoke access")
    expect(row).to_contain_text("Revoked")
    assert served.run(assistant.attempt, "memory_list").status_code == 401


def test_the_owner_approves_a_request_and_revokes_its_grant(served, tabs):
    center = served.site.services.center
    ada = served.run(member_of, served.site, "team", "read", "ada").principal
    asked = served.run(center.requests.create, ada, NewRequest(scope="rw", reason=HOSTILE))
    page = tabs.signed_in(served, "/app/access?vault=team")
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
    expect(page.get_by_role("listitem").first).to_contain_text("grant.revoke")
    assert_accessible(page)


def test_a_file_is_chosen_once_previewed_imported_and_downloaded_again(served, tabs):
    assistant = served.run(served.site.connect, target="imports")
    export = json.dumps([{"id": "1", "memory": "Likes green tea"}]).encode()
    page = tabs.signed_in(served, "/app/transfer?vault=imports", viewport=PHONE)
    chosen = {"name": "mem0.json", "mimeType": "application/json", "buffer": export}
    page.get_by_label("File").set_input_files(chosen)
    press(page, "Preview")
    expect(page.get_by_role("listitem")).to_have_text("Likes green tea")
    assert_accessible(page)
    assert titles(served, assistant) == []
    press(page, "Import 1 item")
    expect(page.get_by_role("heading", name="Imported mem0.json")).to_be_visible()
    assert titles(served, assistant) == ["Likes green tea"]
    with page.expect_download() as download:
        press(page, "Download the vault")
    assert b"Likes green tea" in download.value.path().read_bytes()
