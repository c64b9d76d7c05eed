"""Sign-in and consent in a real browser, which enforces cookie and content-security rules."""

from base64 import urlsafe_b64encode
from hashlib import sha256
from urllib.parse import parse_qs, urlencode, urlsplit

import httpx2
import pytest
from playwright.sync_api import expect

from tests.support.upstream import Reply, Upstream

pytestmark = pytest.mark.slow

VERIFIER = "v" * 43
CHALLENGE = urlsafe_b64encode(sha256(VERIFIER.encode()).digest()).rstrip(b"=").decode()
CLIENT_NAME = "<b>Notes</b> & Co"


@pytest.fixture
def app(server):
    """A registered client, with a page to come back to."""
    with Upstream().running() as site, httpx2.Client(base_url=server.url, trust_env=False) as http:
        site.reply = Reply(b"<h1>Back in the app</h1>", headers={"content-type": "text/html"})
        yield App(http, f"{site.url}/callback")


class App:
    def __init__(self, http, redirect_uri):
        self._http = http
        metadata = {
            "client_name": CLIENT_NAME,
            "redirect_uris": [redirect_uri],
            "token_endpoint_auth_method": "none",
        }
        client_id = http.post("/register", json=metadata).json()["client_id"]
        self._identity = {"client_id": client_id, "redirect_uri": redirect_uri}
        request = {
            "response_type": "code",
            "state": "kept",
            "code_challenge": CHALLENGE,
            "code_challenge_method": "S256",
        }
        self.start = str(http.base_url.join(f"/authorize?{urlencode(self._identity | request)}"))

    def exchange(self, code):
        grant = {"grant_type": "authorization_code", "code": code, "code_verifier": VERIFIER}
        return self._http.post("/token", data=self._identity | grant).json()


def sign_in(page, email, password):
    page.get_by_label("E-mail").fill(email)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()


def decide(page, button):
    page.get_by_role("button", name=button).click()
    expect(page.get_by_role("heading")).to_have_text("Back in the app")
    return {name: value for name, [value] in parse_qs(urlsplit(page.url).query).items()}


@pytest.mark.parametrize("javascript", [True, False], ids=["with JavaScript", "without"])
def test_the_owner_signs_in_and_gets_what_they_ticked(chromium, server, app, javascript):
    with chromium.new_context(java_script_enabled=javascript) as context:
        page = context.new_page()
        page.goto(app.start)
        sign_in(page, server.email, "not the password")
        expect(page.get_by_role("alert")).to_contain_text("do not match")
        sign_in(page, server.email, server.password)

        expect(page.get_by_role("heading")).to_contain_text(CLIENT_NAME)
        expect(page.get_by_text("unverified")).to_be_visible()
        page.locator("[name=scope][value='memory:write']").uncheck()
        answer = decide(page, "Allow")

    assert (answer["state"], answer["iss"]) == ("kept", server.url)
    assert app.exchange(answer["code"])["scope"] == "memory:read"


def test_the_pages_fit_a_phone_load_cleanly_and_let_the_owner_deny(chromium, server, app):
    phone = {"width": 320, "height": 640}
    with chromium.new_context(viewport=phone, color_scheme="dark") as context:
        page, complaints = context.new_page(), []
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(app.start)
        assert page.evaluate("document.documentElement.scrollWidth") <= phone["width"]
        sign_in(page, server.email, server.password)
        page.wait_for_url("**/consent?*")
        assert page.evaluate("document.documentElement.scrollWidth") <= phone["width"]
        assert complaints == []
        answer = decide(page, "Deny")

    assert answer["error"] == "access_denied"
    assert "code" not in answer
