"""Regenerates docs/screenshot.png from invented data. It needs Chromium on the PATH.

Run it as `make screenshot`.
"""

import sys
from contextlib import ExitStack
from pathlib import Path
from shutil import which
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from tests.support.clock import DAY, HOUR, MINUTE, Clock
from tests.support.served_site import serve_site
from tests.support.site import DELETE, READ, WRITE, Site
from tests.support.web import OFFLINE, Tabs

PICTURE = Path(__file__).parents[1] / "docs/screenshot.png"
ASSISTANTS = {"Notion": [READ, WRITE], "ChatGPT": [READ, WRITE], "Claude": [READ, WRITE, DELETE]}
# How long ago, who saved it, the title, the text and the tags.
MEMORIES = [
    (9 * DAY, "Notion", "Team rituals", "Planning is on Monday. Fridays have no meetings.", "work"),
    (6 * DAY, "Claude", "Commit style", "An imperative subject, and a body that says why.", "code"),
    (4 * DAY, "ChatGPT", "Mia's birthday", "14 March. She is into bouldering now.", "family"),
    (2 * DAY, "Notion", "Launch date", "The beta opens on the 9th, to 200 people.", "work launch"),
    (DAY, "ChatGPT", "Lisbon in May", "Staying in Alfama. Prefers trains to flights.", "travel"),
    (5 * HOUR, "Claude", "Why PostgreSQL", "Billing needs transactions across tables.", "code"),
    (20 * MINUTE, "ChatGPT", "Food", "Vegetarian, and allergic to walnuts.", "health cooking"),
]


async def fill(site: Site, clock: Clock) -> None:
    now = clock.now
    clock.now -= 12 * DAY
    assistants = {
        name: await site.connect(scopes, client_name=name) for name, scopes in ASSISTANTS.items()
    }
    for ago, name, title, text, tags in MEMORIES:
        clock.now = now - ago
        await assistants[name].refresh()
        await assistants[name].call("memory_save", title=title, content=text, concepts=tags.split())
    clock.now = now


def main() -> None:
    program = which("chromium") or sys.exit("Install Chromium first.")
    with ExitStack() as resources:
        folder = Path(resources.enter_context(TemporaryDirectory()))
        served = resources.enter_context(serve_site(folder))
        served.run(fill, served.site, served.site.clock)
        playwright = resources.enter_context(sync_playwright())
        tabs = Tabs(playwright.chromium.launch(executable_path=program, args=OFFLINE), resources)
        page = tabs.signed_in(served, viewport={"width": 1080, "height": 760})
        page.get_by_text(MEMORIES[-1][3]).wait_for()
        page.screenshot(path=PICTURE)


if __name__ == "__main__":
    main()
