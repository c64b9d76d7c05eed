"""The web app in Chromium."""

from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import needs

AXE = Path(__file__).parents[1] / "interop/node_modules/axe-core/axe.min.js"
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 375, "height": 720}
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
_AUDIT = """async () => (await axe.run({resultTypes: ["violations"]})).violations
    .filter(found => ["serious", "critical"].includes(found.impact))
    .map(found => `${found.id}: ${found.nodes.map(node => node.html).join(" ")}`)"""


@pytest.fixture(scope="module")
def chromium():
    """Not for the session: while Playwright runs, no async test can."""
    path = needs.chromium()
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


class Tabs:
    def __init__(self, chromium, contexts):
        self._chromium, self._contexts = chromium, contexts
        self.forget()

    def forget(self):
        self.complaints = []
        """Script errors, console errors and breaches of the content policy."""
        self.expected_statuses = set()
        """Chromium logs each refusal, also one that a test provokes."""
        self.expected_words = set()

    def open(self, **options):
        """A page in a browser of its own. The options are those of Playwright's `new_context`."""
        context = self._chromium.new_context(**{"viewport": DESKTOP, **options})
        self._contexts.enter_context(context)
        context.set_default_timeout(20_000)
        context.on("console", self._hear)
        context.on("weberror", lambda failure: self.complaints.append(str(failure.error)))
        return context.new_page()

    def signed_in(self, server, path="/app/", **options):
        page = self.open(**options)
        page.goto(server.url + path)
        page.locator("[name=email]").fill(server.email)
        page.locator("[name=password]").fill(server.password)
        page.locator("[name=password]").press("Enter")
        page.wait_for_url(f"{server.url}/app/**")
        return page

    def _hear(self, message):
        expected = self.expected_words | {f"status of {each}" for each in self.expected_statuses}
        is_expected = any(words in message.text for words in expected)
        if message.type in ("error", "warning") and not is_expected:
            self.complaints.append(message.text)


def assert_accessible(page):
    """Axe finds nothing serious, and the page does not scroll sideways."""
    if not AXE.exists():
        pytest.skip("axe-core is not installed: run npm ci in tests/interop")
    page.evaluate(AXE.read_text())
    assert page.evaluate(_AUDIT) == [], page.url
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url
