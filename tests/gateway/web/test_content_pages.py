"""Cards, files, secrets and the graph."""

import re
from urllib.parse import quote

import pyotp

from center.vault.content import MAX_BODY_BYTES
from tests.support.samples import SECRET as SEED
from tests.support.visitors import ESCAPED, HOSTILE


def id_of(page):
    return page.url.path.split("/")[3]


async def deliveries(center, admin):
    entries = (await center.overview.audit(admin.principal)).entries
    return [entry.action for entry in entries if entry.action.startswith("credential.")]


async def test_a_type_is_made_filled_in_and_changed_and_a_refusal_keeps_what_was_typed(join):
    member = await join("rwd")
    rows = {"field": ["Price", "Key", ""], "kind": ["number", "secret", "text"], "required": "0"}
    blank = await member.post("/app/types/new", name="Subscription", **rows)
    twin = await member.post("/app/types/new", name="subscription", **rows)
    assert twin.status_code == 409 and 'value="Price"' in twin.text

    create = blank.url.path
    refused = await member.browser.submit(blank, create, title="Gym", value=["dear", "k-123"])
    assert refused.status_code == 400 and "`Price` is a number" in refused.text
    assert 'value="Gym"' in refused.text and 'value="dear"' in refused.text
    card = await member.browser.submit(refused, create, value=["64", "k-123"])
    assert ">64<" in card.text and "k-123" not in card.text and "Price: 64" not in card.text

    change = f"/app/cards/{id_of(card)}/field?name=Price"
    form = await member.get(change)
    assert ">70<" in (await member.browser.submit(form, change, value="70")).text
    stale = await member.browser.submit(form, change, value="80")
    assert stale.status_code == 409 and 'value="80"' in stale.text
    assert (await member.post(f"/app/types/{id_of(blank)}/delete")).status_code == 409


async def test_a_file_downloads_as_an_attachment_byte_for_byte(join):
    member, name, data = await join(), "<b>茶;.html", b"<script>\r\n" + bytes(range(256))
    listing = await member.post("/app/files", {"file": (name, data, "text/html")})
    assert "&lt;b&gt;茶;.html" in listing.text
    download = await member.get(re.findall(r'href="([^"]+/download)"', listing.text)[0])
    assert download.content == data
    assert download.headers["content-disposition"] == f"attachment; filename*=UTF-8''{quote(name)}"
    assert download.headers["content-type"] == "application/octet-stream"
    assert download.headers["x-content-type-options"] == "nosniff"


async def test_renaming_a_file_keeps_its_bytes(join):
    member = await join()
    await member.post("/app/files", {"file": ("old.txt", b"tea")})
    [file] = (await member.run("list")).assets
    edit = f"/app/memories/{file.id}/edit"
    assert (
        "new.txt"
        in (await member.browser.submit(await member.get(edit), edit, title="new.txt")).text
    )
    assert (await member.get(f"/app/memories/{file.id}/download")).content == b"tea"


async def test_no_file_or_too_large_a_one_is_refused(join):
    member = await join()
    assert "Choose a file" in (await member.post("/app/files")).text
    for surplus in (1, 100_000):
        refused = await member.post("/app/files", {"file": ("a", bytes(MAX_BODY_BYTES + surplus))})
        assert refused.status_code == 413 and "16 MiB" in refused.text
    assert (await member.run("list")).assets == []


async def test_a_secret_leaves_only_on_purpose_and_each_time_is_audited(center, join):
    admin = await join("rwd")
    login = {"title": "Forge", "username": "ada", "password": HOSTILE, "otp": SEED}
    page = await admin.post("/app/secrets/new?form=login", **login)
    card, actions = page.url.path, f"/app/secrets/{id_of(page)}"
    pages = ["/app/", "/app/secrets", "/app/cards", card, f"{actions}/edit"]
    for ref in (await admin.run("read", asset=id_of(page))).secret_refs:
        pages += [f"/app/memories/{ref}{below}" for below in ("", "/history", "/download")]
    for path in pages:
        shown = (await admin.get(path)).text
        assert "onerror" not in shown and SEED not in shown, path
    assert (await admin.get(f"{actions}/reveal")).status_code == 405
    assert await deliveries(center, admin) == []

    revealed = await admin.post(f"{actions}/reveal", field="password")
    assert ESCAPED in revealed.text and revealed.headers["cache-control"] == "no-store"
    code = await admin.post(f"{actions}/code", field="otp")
    assert f">{pyotp.TOTP(SEED).at(center.store.now())}<" in code.text and SEED not in code.text
    assert await deliveries(center, admin) == ["credential.copy", "credential.otp"]
    assert "Forge: password" in (await admin.get("/app/access/audit")).text


async def test_a_secret_that_is_left_empty_stays_as_it_is(join):
    member = await join()
    page = await member.post("/app/secrets/new?form=token", title="Forge", token="t-123")
    edit = f"/app/secrets/{id_of(page)}/edit"
    await member.browser.submit(await member.get(edit), edit, service="A forge")
    assert "A forge" in (await member.get(page.url.path)).text
    assert (await member.run("credential_copy", asset=id_of(page))).secret == "t-123"


async def test_a_refused_secret_still_meets_a_change_that_was_made_meanwhile(join):
    member = await join()
    page = await member.post("/app/secrets/new?form=env", title="Staging", variables="A=1")
    edit, submit = f"/app/secrets/{id_of(page)}/edit", member.browser.submit
    form = await member.get(edit)
    await submit(form, edit, variables="A=theirs")
    mistyped = await submit(form, edit, variables="nonsense")
    stale = await submit(mistyped, edit, variables="A=mine")
    assert (mistyped.status_code, stale.status_code) == (400, 409)
    await submit(stale, edit, variables="A=mine")
    assert (await member.run("credential_copy", asset=id_of(page), field="A")).secret == "mine"


async def test_an_environment_is_read_as_a_dotenv_file(join):
    member, new = await join(), "/app/secrets/new?form=env"
    page = await member.post(new, title="Staging", variables='# Keys\r\nexport A="x y"\r\n\r\nB=2')
    assert (await member.run("credential_copy", asset=id_of(page), field="A")).secret == "x y"
    refused = await member.post(new, title="Staging", variables="A=1\nnonsense")
    assert "Line 2 is not NAME=value." in refused.text and "A=1\nnonsense" in refused.text


async def test_a_code_that_renews_itself_never_advances_a_counter(join):
    member, source = await join(), f"otpauth://hotp/Bank?secret={SEED}&counter=0"
    code = f"/app/secrets/{(await member.run('otp_card', title='Bank', secret=source)).asset}/code"
    assert (await member.post(code, field="secret", renewal="1")).status_code == 403
    assert f">{pyotp.HOTP(SEED).at(0)}<" in (await member.post(code, field="secret")).text
