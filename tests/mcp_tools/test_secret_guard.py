"""Credentials in what an assistant writes. Keys are built here, so that no scanner flags them."""

import json
import random
import string
from dataclasses import replace

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519

from center.access.rights import Right
from center.credentials import detecting
from center.credentials.delivering import CredentialCopy
from center.credentials.profiles import CredentialSet
from center.errors import Forbidden, Invalid
from center.history.purging import Purge
from center.history.restoring import Undo
from center.moving_secrets import MoveSecrets
from center.transfer.operations import Export
from center.vault.assets import Delete, Read
from center.vault.listing import List
from mcp_tools.backend import ToolError
from mcp_tools.vault.backend import CATALOGUE, VaultTools
from tests.support.vaults import inside

pytest_plugins = ["tests.support.postgres", "tests.support.vaults"]


def noise(length, seed=0, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(f"{length}.{seed}").choices(alphabet, k=length))


def url(password):
    return "postgres" + f"://app:{password}@db.internal/shop"


KEY = "sk_" + "live_" + noise(24)
BLOCK = (
    ed25519.Ed25519PrivateKey.generate()
    .private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.OpenSSH,
        serialization.NoEncryption(),
    )
    .decode()
    .strip()
)
TEXTS = {
    "sentence": (KEY, f"{KEY}. It is new"),
    "chinese": (KEY, f"密钥是{KEY}。好"),
    "brackets": (KEY, f"(**{KEY}**), new"),
    "anthropic": (secret := "sk-" + "ant-api03-" + noise(93) + "AA", secret),
    "github": (secret := "gh" + "p_" + noise(36), secret),
    "block": (BLOCK, BLOCK),
    "url": (noise(9), url(noise(9))),
    "url with signs": ("p!x.7(Qz", url("p!x.7(Qz")),
    "url with an at sign": ("p@ss9word", url("p@ss9word")),
    "any scheme": (noise(9), "smb" + f"://me:{noise(9)}@example.com/share"),
    "aws": (secret := "AK" + "IA" + noise(16, alphabet=string.ascii_uppercase), f"{secret}."),
    "across windows": (KEY, "tea " * (12 * 1024 - 5) + KEY + " tea" * 9000),
}


async def call(user, tool, move=True, **arguments):
    tools = VaultTools(user.center.dispatcher, list(CATALOGUE), move_secrets=move)
    return (await tools.call(user.caller, tool, arguments)).structured_content


async def credentials(owner):
    return [each.id for each in (await owner.run(List(kind="credential"))).assets]


async def secrets(owner):
    return [(await owner.run(CredentialCopy(each))).secret for each in await credentials(owner)]


@pytest.mark.parametrize("case", TEXTS)
async def test_a_credential_moves_and_the_rest_is_recalled(assistant, owner, case):
    secret, text = TEXTS[case]
    saved = await call(assistant, "memory_save", content=f"Billing uses {text}")
    recalled = await call(assistant, "memory_recall", query="billing")
    memory = await owner.run(Read(recalled["results"][0]["id"]))
    [placeholder] = saved["secrets_moved"]["placeholders"]
    assert memory.body == "Billing uses " + text.replace(secret, placeholder)
    assert json.dumps(secret)[1:-1] not in json.dumps([saved, recalled])
    assert await secrets(owner) == [secret]
    [credential] = await credentials(owner)
    assert (await owner.run(Read(credential))).links == (memory.id,)
    assert credential not in json.dumps(
        [saved, await call(assistant, "vault_graph", asset=memory.id)]
    )


async def test_every_field_and_writing_tool_is_covered(assistant, owner):
    asset = (await call(assistant, "memory_save", content="Billing"))["memory"]["id"]
    for tool, arguments in [
        ("memory_save", {"content": "Tea", "title": KEY, "concepts": [KEY], "project": KEY}),
        ("memory_update", {"id": asset, "content": f"Billing {KEY}", "files": [KEY]}),
        ("vault_put", {"content": {"body": "Coffee", "notes": KEY}}),
        ("vault_remember", {"content": {"body": f"Milk {KEY}"}}),
        ("vault_brain_card", {"title": "Plan", "abstract": KEY}),
        ("vault_import", {"records": [{"key": "a", "body": f"Juice {KEY}"}]}),
    ]:
        reply = await call(assistant, tool, **arguments)
        assert reply["secrets_moved"] and KEY not in json.dumps(reply), tool
    assert KEY not in repr(await assistant.run(Export()))
    assert await secrets(owner) == [KEY]


@pytest.mark.parametrize(
    "text",
    [
        "Fixed in datadog commit: " + noise(40, alphabet="0123456789abcdef"),
        "heroku app = 550e8400-e29b-41d4-a716-446655440000",
        "See https://docs.internal/a/very/long/path?user=me@home and git@github.com:me/app.git",
        url("{{secret:url-password}}"),
        url("${DB_PASSWORD}"),
    ],
)
async def test_what_only_resembles_a_credential_stays(assistant, text):
    saved = await call(assistant, "memory_save", content=text)
    assert saved["memory"]["content"] == text and "secrets_moved" not in saved


async def test_a_password_that_is_a_word_leaves_only_the_url(assistant):
    saved = await call(assistant, "memory_save", content=f"The marmot shop: {url('marmot')}")
    assert saved["memory"]["content"] == f"The marmot shop: {url('{{secret:url-password}}')}"


async def test_a_right_guess_looks_like_a_wrong_one(assistant, owner):
    async def guess(password):
        before = await inside(assistant, lambda vault: vault.storage.sequence())
        reply = await call(assistant, "memory_save", content=url(password))
        return reply, await inside(assistant, lambda vault: vault.storage.sequence()) - before

    await guess(noise(9))
    right = await guess(noise(9))
    assert right[0]["duplicate"] and await secrets(owner) == [noise(9)]
    assert await guess(noise(9, seed=1)) == right
    assert set(await secrets(owner)) == {noise(9), noise(9, seed=1)}


async def test_undo_trashes_it_and_saving_again_brings_it_back(assistant, owner):
    await call(assistant, "memory_save", content=KEY)
    [credential] = await credentials(owner)
    await owner.run(Undo(0, connection=assistant.caller.author.connection))
    assert await secrets(owner) == []
    await call(assistant, "memory_save", content=KEY)
    assert await secrets(owner) == [KEY]
    await owner.run(Delete(credential))
    await owner.run(Purge(credential))
    await call(assistant, "memory_save", content=KEY)
    assert await secrets(owner) == [KEY]


async def test_a_secret_that_the_owner_replaced_is_not_overwritten(assistant, owner):
    await call(assistant, "memory_save", content=KEY)
    await owner.run(CredentialSet(asset=(await credentials(owner))[0], secret="rotated"))
    await call(assistant, "memory_save", content=KEY)
    assert await secrets(owner) == ["rotated"]


async def test_a_write_that_fails_or_only_previews_stores_no_secret(assistant, owner):
    with pytest.raises(ToolError, match="nothing with the id"):
        await call(assistant, "memory_update", id="unknown", content=KEY)
    many = " ".join("sk_" + "live_" + noise(24, seed) for seed in range(120))
    with pytest.raises(ToolError, match="more than 100 credentials"):
        await call(assistant, "memory_save", content=many)
    await call(assistant, "vault_import", records=[{"key": "a", "body": KEY}], dry_run=True)
    assert (await owner.run(List())).assets == []


async def test_the_carried_write_gains_no_right(assistant):
    writer = replace(assistant, caller=replace(assistant.caller, rights=Right.WRITE))
    assert "secrets_moved" in await call(writer, "memory_save", content=KEY)
    with pytest.raises(Forbidden):
        await writer.run(MoveSecrets({"op": "import", "records": []}, {}))
    for op in ("credential_copy", "credential_set", "move_secrets", "list", "unknown"):
        with pytest.raises(Invalid, match="writes memories"):
            await writer.run(MoveSecrets({"op": op}, {}))


async def test_a_secret_that_is_stored_on_purpose_is_left_alone(owner):
    await call(owner, "vault_credential_set", title="Stripe", secret=KEY)
    await call(owner, "vault_type_create", name="Api", fields=[{"name": "key", "kind": "secret"}])
    await call(owner, "vault_card_create", type="Api", title="Stripe", values={"key": KEY})
    assert await secrets(owner) == [KEY, KEY]


async def test_it_can_be_turned_off_and_prose_loads_no_rules(assistant, monkeypatch):
    monkeypatch.delattr(detecting, "_scanner")
    saved = await call(assistant, "memory_save", move=False, content=KEY)
    assert saved["memory"]["content"] == KEY
    assert (await call(assistant, "memory_save", content="Likes tea at 10:30"))["success"]


async def test_only_a_cards_values_are_taken_to_be_secret_on_purpose(owner):
    other = "sk_" + "live_" + noise(24, 1)
    await call(owner, "vault_type_create", name="Api", fields=[{"name": "host"}])
    card = (await call(owner, "vault_card_create", type="Api", title=f"Stripe {other}"))["asset"]
    text = {"body": f"The key is {KEY}"}
    await call(owner, "vault_card_update", asset=card, values={"host": "db"}, content=text)
    stored = await owner.run(Read(card))
    assert "host: db" in stored.body and KEY not in stored.body and other not in stored.title
    assert sorted(await secrets(owner)) == sorted([KEY, other])
