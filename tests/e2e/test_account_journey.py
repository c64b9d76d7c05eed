"""A stranger's first visit, in a browser."""

from playwright.sync_api import expect

from tests.support.accounts import PASSWORD, auth_settings
from tests.support.mail import run_relay
from tests.support.served_site import serve_site
from tests.support.site import query_of
from tests.support.upstream import Reply, Upstream
from tests.support.web import PHONE, assert_accessible, chromium, tabs  # noqa: F401

# ruff: noqa: F811

ADA = "ada@example.com"


def test_a_person_registers_by_email_and_connects_an_assistant(tmp_path, tabs):
    with (
        run_relay(tmp_path) as relay,
        Upstream().running() as app,
        serve_site(tmp_path, **auth_settings(tmp_path, relay.table())) as served,
    ):
        app.reply = Reply(b"<h1>Back in the app</h1>", headers={"content-type": "text/html"})
        callback, page = f"{app.url}/callback", tabs.open(viewport=PHONE, locale="fr-CA")
        assistant = served.run(served.site.register, redirect_uris=[callback])

        page.goto(served.url + assistant.authorization_url(redirect_uri=callback))
        page.get_by_role("link", name="Create an account").click()
        page.get_by_role("textbox", name="E-mail", exact=True).fill(ADA)
        assert_accessible(page)
        page.get_by_role("button", name="Send me a code").click()
        expect(page.get_by_role("heading")).to_have_text("Check your e-mail")
        assert_accessible(page)
        assert relay.sent_to(ADA)[0]["Content-Language"] == "fr"

        page.goto(relay.link_for(ADA))
        page.get_by_label("Choose a password").fill(PASSWORD)
        page.get_by_role("button", name="Create account").click()
        expect(page.get_by_role("radio")).to_have_count(1)
        page.get_by_role("button", name="Allow").click()
        page.wait_for_url(f"{callback}?*")
        assert served.run(assistant.redeem, query_of(page.url)["code"]).status_code == 200

        served.run(assistant.call, "memory_save", title="Tea", content="Ada likes it green.")
        page.goto(f"{served.url}/app/")
        expect(page.get_by_role("main")).to_contain_text("Tea")
        page.goto(f"{served.url}/app/connections")
        expect(page.get_by_role("main")).to_contain_text("1 write")
