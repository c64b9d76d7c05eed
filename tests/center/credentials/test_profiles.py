import pytest
from msgspec import structs

from center.access.rights import Right
from center.access.scopes import Scope
from center.credentials.operations import OPERATIONS
from center.errors import Conflict, Forbidden, Invalid, NotFound
from center.vault.ledger import Ledger
from center.vault.vault import Vault
from tests.center.credentials.calls import all_readable, call, copy, make, member
from tests.support.center import on_disk

pytest_plugins = ["tests.support.center"]

OLD, NEW = "MARKERMARKERMARKERMARKERAAAAAAAA", "MARKERMARKERMARKERMARKERBBBBBBBB"
SAVES = {
    "credential_set": lambda secret: {"secret": secret},
    "account_card": lambda secret: {"password": secret, "email": "a@example.com"},
    "env_card": lambda secret: {"variables": {"KEY": secret}},
    "token_card": lambda secret: {"token": secret},
    "login_card": lambda secret: {"password": secret, "otp": secret},
    "otp_card": lambda secret: {"secret": secret},
}


async def test_a_secret_is_saved_replaced_and_leaves_only_by_an_audited_copy(center, tmp_path):
    owner, writer = await member(center), await member(center, Scope.WRITE)
    for op, fields in SAVES.items():
        first = await call(writer, op, title="Bank", **fields(OLD))
        asset, revision = first["asset"], first["revision"]
        assert await copy(owner, asset) == OLD
        await call(writer, op, asset=asset, expected_revision=revision, **fields(NEW))
        with pytest.raises(Conflict):
            await call(writer, op, asset=asset, expected_revision=revision, **fields(OLD))
        await call(writer, op, asset=asset, title="Old bank")
        assert await copy(owner, asset) == NEW
        shown = await call(owner, "credential_show", asset=asset)
        assert (shown["title"], shown["size"]) == ("Old bank", 0)
        assert "MARKER" not in str(shown)
        with pytest.raises(Forbidden):
            await call(owner, "put", asset=asset, content={"title": "x"})
    assert "MARKER" not in await all_readable(owner)
    audit = str(on_disk(tmp_path, "select fields from audit"))
    assert audit.count("credential.copy") == 2 * len(SAVES)
    assert "MARKER" not in audit


async def test_an_assistant_has_none_of_these_operations(center, user):
    await make(await member(center), "token_card", title="Bank", token=OLD)
    assert (await call(user, "list"))["assets"] == []
    assert all(Right.SECRETS in operation.needs for operation in OPERATIONS)
    with pytest.raises(Forbidden):
        await call(user, "credential_set", title="x", secret="y")


async def test_a_bad_save_names_its_cause_and_stores_nothing(center):
    owner = await member(center)
    note = await owner.save("tea")
    for op, fields, because in [
        ("credential_set", {"secret": OLD}, "needs a `title`"),
        ("credential_set", {"title": "t"}, "needs a `secret`"),
        ("credential_set", {"title": "t", "secret": OLD * 3000}, "65536"),
        ("credential_set", {"asset": note, "secret": OLD}, "not something"),
        ("login_card", {"asset": note, "password": OLD}, "not something"),
        ("token_card", {"title": "t"}, "needs `token`"),
        ("token_card", {"title": "t", "token": OLD, "expected_revision": "1"}, "the `asset`"),
        ("account_card", {"title": "t", "url": f"https://me:{OLD}@x.test"}, "without a password"),
        ("env_card", {"title": "t", "variables": {f"KEY={OLD}": ""}}, "underscores"),
        ("login_card", {"title": "t", "password": OLD, "otp": OLD + "!"}, "Base32"),
        ("token_card", {"title": "t", "token": OLD, "allowed_hosts": ["https://x.test"]}, "a host"),
    ]:
        with pytest.raises(Invalid, match=because) as error:
            await call(owner, op, **fields)
        assert "MARKER" not in str(error.value)
    assert len((await call(owner, "list"))["assets"]) == 1


async def test_variables_are_changed_and_copied_one_by_one(center):
    owner = await member(center)
    env = await make(owner, "env_card", title="prod", variables={"A": "1", "B": "2", "C": ""})
    await call(owner, "env_card", asset=env, variables={"A": None, "D": "4\n"})
    assert [await copy(owner, env, field=name) for name in "BCD"] == ["2", "", "4\n"]
    for field in ("A", None):
        with pytest.raises(Invalid, match="`field`"):
            await copy(owner, env, field=field)


async def test_hosts_bind_the_card_and_its_credential_and_only_allow_all_widens(center):
    owner = await member(center)
    card = await make(owner, "token_card", title="t", token=OLD)
    await call(owner, "token_card", asset=card, allowed_hosts=["a.test", "b.test"])
    credential = (await call(owner, "credential_show", asset=card))["secrets"]["token"]
    for asset in (card, credential):
        assert await copy(owner, asset, host="A.test.") == OLD
        for host in (None, "sub.a.test", "a.test.evil.test"):
            with pytest.raises(Forbidden, match="allowed_hosts"):
                await copy(owner, asset, host=host)
    await call(owner, "credential_set", asset=credential, allowed_hosts=["b.test"])
    with pytest.raises(Forbidden, match="allowed_hosts"):
        await copy(owner, card, host="a.test")
    with pytest.raises(Forbidden, match="allow_all"):
        await call(owner, "token_card", asset=card, allowed_hosts=[])
    await call(await member(center, Scope.ALLOW_ALL), "token_card", asset=card, allowed_hosts=[])
    assert await copy(owner, card) == OLD


async def test_a_deleted_credential_is_not_delivered_and_can_be_set_again(center):
    owner = await member(center)
    card = await make(owner, "token_card", title="t", token=OLD)
    await call(owner, "delete", asset=(await call(owner, "read", asset=card))["secret_refs"][0])
    with pytest.raises(NotFound):
        await copy(owner, card)
    await call(owner, "token_card", asset=card, token=NEW)
    assert await copy(owner, card) == NEW


async def test_an_id_that_is_only_in_data_is_never_followed(center):
    owner = await member(center)
    other = await make(owner, "credential_set", title="other", secret=OLD)
    card = await make(owner, "token_card", title="t", token="mine")
    async with center.store.write() as sql:
        keys = await center.store.vault_keys(sql, owner.caller.vault)
        vault = Vault(Ledger(sql, owner.caller.vault, keys), owner.caller, 1, {})
        head = await vault.head(card)
        await vault.save(structs.replace(head.content, data={"secrets": {"token": other}}), head)
    with pytest.raises(Invalid, match="no secret"):
        await copy(owner, card, field="token")
    await call(owner, "token_card", asset=card, token=NEW)
    assert await copy(owner, other) == OLD
