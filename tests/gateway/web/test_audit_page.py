import ast
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

from center.access.grants import NewGrant
from center.access.principal import OPERATOR
from gateway.web.app import audit
from gateway.web.app.audit_wording import ACTIONS
from tests.gateway.web.test_devices_page import paired
from tests.support.visitors import ESCAPED, HOSTILE, member_of, owner_of

PAGE = "/app/access/audit"
ROOT = Path(__file__).parents[3]
LOOK_LIKE_ACTIONS = {"bitbucket.org", "codeberg.org", "github.com", "config.toml", "memories.json"}


def numbers(page):
    assert page.status_code == 200, page.text
    return [int(each) for each in re.findall(r"· #(\d+)", page.text)]


def log_of(page):
    return page.text.partition('class="rows log"')[2]


def test_every_action_that_the_center_records_has_words():
    paths = [
        path
        for path in (ROOT / "center").rglob("*.py")
        if path.name != "released.py" and not {"migrations", "sources"} & set(path.parts)
    ]
    recorded = {
        node.value
        for path in paths
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Constant) and re.fullmatch(r"[a-z]+\.[a-z_]+", str(node.value))
    }
    assert len(recorded) > 30
    assert recorded - LOOK_LIKE_ACTIONS - ACTIONS.keys() == set()


async def test_pages_keep_their_filter_and_say_where_they_are(center, join, monkeypatch):
    monkeypatch.setattr(audit, "PAGE", 2)
    admin, colleague, stranger = await join("rwd"), await join("rwd"), await join("rwd", "another")
    for issuer in [admin, colleague, stranger] * 5:
        await center.grants.issue(issuer.principal, NewGrant())
    who = admin.principal.subject
    shown, places, onward = [], [], [f"{PAGE}?person={who}&action=grant"]
    while onward:
        page = await admin.get(onward[0].replace("&amp;", "&"))
        shown += numbers(page)
        places += re.findall(r"(\d+ to \d+) of 5 entries", page.text)
        onward = re.findall(r'href="([^"]+)" rel="next"', page.text)
    entries = (await center.overview.audit(admin.principal)).entries
    assert shown == [each.sequence for each in reversed(entries) if each.actor == who]
    assert places == ["1 to 2", "3 to 4", "5 to 5"]
    bad = ("before=-1", "before=x", f"before={'9' * 30}", "from=soon", "to=9999-12-31")
    for query in (*bad, "from=2030-01-02&to=2030-01-01"):
        assert (await admin.get(f"{PAGE}?{query}")).status_code == 400, query
    for name in ("secret", "person", "action"):
        page = await admin.browser.http.get(PAGE, params={name: HOSTILE})
        assert "No entries match" in page.text and ESCAPED in page.text


async def test_days_are_those_of_the_browsers_zone(site):
    day = datetime.fromtimestamp(site.clock(), UTC).date() + timedelta(1)
    site.clock.advance(datetime(*day.timetuple()[:3], 20, tzinfo=UTC).timestamp() - site.clock())
    admin = await member_of(site, "team", "rwd")

    async def counts():
        days = (day, day + timedelta(1))
        return [len(numbers(await admin.get(f"{PAGE}?from={it}&to={it}"))) for it in days]

    assert await counts() == [1, 0]
    admin.browser.http.cookies.set("memories_zone", "Asia/Shanghai")
    assert await counts() == [0, 1]
    assert f"{day + timedelta(1)} 04:00" in (await admin.get(PAGE)).text


async def test_a_secret_is_found_by_its_card_and_named_as_it_is_now(join):
    admin = await join("allow_all")
    card = (await admin.run("env_card", title="Old", variables={"A": "1", "B": "2"})).asset
    other = (await admin.run("credential_set", title="Other", secret="3")).asset
    for asset, field in ((card, "A"), (card, "B"), (other, None)):
        await admin.run("credential_copy", asset=asset, field=field)
    await admin.run("env_card", asset=card, title=HOSTILE, variables={"B": None})
    page = await admin.get(f"{PAGE}?secret={card}")
    assert len(numbers(page)) == 2 and "Old" not in page.text and "Other" not in log_of(page)
    assert f"{ESCAPED}: A" in log_of(page) and f"{ESCAPED}: B" in log_of(page)

    await admin.run("delete", asset=card, with_credentials=True)
    await admin.run("purge", asset=other)
    shown = log_of(await admin.get(PAGE))
    assert f"{ESCAPED}: A (deleted)" in shown and f"/{card}" not in shown
    assert "An erased secret" in shown and "Other" not in shown


async def test_the_log_is_read_and_a_device_is_revoked_while_locked(site):
    center, owner = site.services.center, await owner_of(site)
    admin, member = await member_of(site, "default", "rwd"), await member_of(site, "default", "r")
    card = (await admin.note(title="Bank PIN", kind="card", e2e=True)).asset
    device, _ = await paired(center, admin.principal, member.principal, "Laptop", card)
    await center.locking.lock(OPERATOR)
    revoked = await owner.post(f"/app/access/devices/{device}/revoke")
    assert ">revoked<" in revoked.text
    for page in (revoked, await owner.get(PAGE), await admin.get(PAGE)):
        assert page.status_code == 200 and "Bank PIN" not in page.text
        assert "The vaults are locked" in page.text and f"Name unavailable ({card})" in page.text
    assert "Device revoked" in log_of(page) and "Device: Laptop" in log_of(page)
