from dataclasses import replace

import pytest
from msgspec import structs

from center.access.caller import Author
from center.access.rights import Right
from center.credentials.protecting import ProtectSecret
from center.errors import Forbidden, Invalid
from center.history.restoring import Reapply, Undo
from center.vault.assets import Put, Read
from center.vault.content import Content, Fields
from tests.support.center import ORDINARY
from tests.support.vaults import as_owner, encoded, inside, revisions_of, signing_as

pytest_plugins = ["tests.support.center"]

SECRETS = ORDINARY | Right.SECRETS
HOSTS = {"allowed_hosts": ("a.test", "b.test")}


async def revise(user, asset, **fields):
    """As a feature's own operation would, past the rules of a generic write."""

    async def work(vault):
        head = await vault.head(asset)
        await vault.save(structs.replace(head.content, **fields), head)

    await inside(user, work)


async def put(user, asset, **fields):
    await user.run(Put(Fields(**fields), asset))


@pytest.mark.parametrize("route", [put, revise])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"private": True}, {"private": False}),
        (HOSTS, {"allowed_hosts": ()}),
        (HOSTS, {"allowed_hosts": ("a.test", "c.test")}),
    ],
)
async def test_weakening_protection_needs_allow_all(user, route, before, after):
    asset = await as_owner(user).save("tea", **before)
    with pytest.raises(Forbidden, match="allow_all"):
        await route(user.holding(SECRETS), asset, **after)
    await route(as_owner(user), asset, **after)
    assert after.items() <= structs.asdict(await user.run(Read(asset))).items()


async def test_any_writer_may_narrow_the_hosts(user):
    asset = await user.save("tea", **HOSTS)
    await put(user, asset, allowed_hosts=("A.test.",))
    assert (await user.run(Read(asset))).allowed_hosts == ("A.test.",)


@pytest.mark.parametrize("route", [put, revise])
async def test_a_kind_never_changes(user, route):
    owner = as_owner(user)
    credential = await owner.save(encoded(b"secret"), kind="credential", title="key")
    for asset, kind in [(await user.save("tea"), "card"), (credential, "file")]:
        with pytest.raises((Invalid, Forbidden), match=r"never changes|its own operation"):
            await route(owner, asset, kind=kind)


async def test_a_generic_write_edits_no_credential_profile_or_reference(user):
    owner = as_owner(user)
    credential = await owner.save(encoded(b"secret"), kind="credential", title="key")
    profile = await inside(owner, lambda v: v.save(Content("login", kind="card", protected=True)))
    note = await owner.save("tea")
    await revise(owner, note, secret_refs=(credential,))
    for asset, fields in [
        (credential, {"title": "x"}),
        (profile.stamp.asset, {"title": "x"}),
        (note, {"secret_refs": ()}),
        (None, {"title": "x", "secret_refs": (credential,)}),
    ]:
        with pytest.raises(Forbidden):
            await put(owner, asset, **fields)


@pytest.mark.parametrize("route", ["reapply", "undo"])
@pytest.mark.parametrize("guard", [{"private": True}, {"protected": True}, HOSTS])
async def test_going_back_never_weakens_protection_even_with_allow_all(user, route, guard):
    owner = as_owner(user)
    asset = await owner.save("tea")
    await revise(signing_as(owner, Author("script")), asset, body="coffee", **guard)
    first, _ = await revisions_of(owner, asset)
    await owner.run(Reapply(asset, first) if route == "reapply" else Undo(0, subject="script"))
    read = structs.asdict(await owner.run(Read(asset)))
    assert (guard | {"body": "tea"}).items() <= read.items()


@pytest.mark.parametrize("route", ["reapply", "undo"])
async def test_going_back_neither_writes_a_moved_secret_out_nor_loses_it(user, route):
    owner = as_owner(user)
    script = signing_as(owner, Author("script"))
    asset = await owner.save("the key is quokka", notes="quokka")
    mover = replace(script, caller=replace(script.caller, rights=SECRETS))
    credential = (await mover.run(ProtectSecret(asset, "quokka"))).credential
    await script.run(Put(Fields(body="moved", notes=""), asset))
    first, *_ = await revisions_of(owner, asset)
    await owner.run(Reapply(asset, first) if route == "reapply" else Undo(0, subject="script"))
    read, reference = await owner.run(Read(asset)), f"{{{{secret:{credential}}}}}"
    assert (read.body, read.notes) == (f"the key is {reference}", reference)
    assert read.secret_refs == ((await owner.run(Read(credential))).id,)
