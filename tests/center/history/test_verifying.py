import base64

import pytest
from nacl.signing import VerifyKey

from center.errors import NotFound
from center.history.verifying import ArchiveAudit, Verified, Verify
from tests.support.center import on_disk
from tests.support.vaults import as_owner, encoded

pytest_plugins = ["tests.support.center", "tests.support.postgres", "tests.support.vaults"]


async def test_an_intact_vault_verifies_batch_by_batch(owner, monkeypatch):
    monkeypatch.setattr("center.history.verifying._BATCH", 2)
    assert await owner.run(Verify()) == Verified(True, 0, 0, [])
    asset = await owner.save("two", await owner.save("one"))
    await owner.save(encoded(b"tea"), kind="file", title="menu")
    assert await owner.run(Verify()) == Verified(True, 3, 0, [])
    assert await owner.run(Verify(asset)) == Verified(True, 2, 0, [])
    with pytest.raises(NotFound):
        await owner.run(Verify("missing"))


@pytest.mark.parametrize(
    ("damage", "because"),
    [
        ("UPDATE revisions SET subject = 'x' WHERE sequence = 1", "signature"),
        ("UPDATE revisions SET signature = x'00' WHERE sequence = 1", "signature"),
        ("UPDATE revisions SET sealed = randomblob(50) WHERE sequence = 1", "not what was signed"),
        ("UPDATE revisions SET sealed_bytes = NULL WHERE sequence = 1", "not what was signed"),
        (
            "UPDATE revisions SET sealed = NULL, sealed_bytes = NULL WHERE sequence = 2",
            "not purged",
        ),
        ("DELETE FROM revisions WHERE sequence = 1", "missing"),
        ("DELETE FROM revisions WHERE sequence = 2", "head"),
        ("UPDATE assets SET sequence = 1 WHERE sequence = 2", "head"),
        ("DELETE FROM assets WHERE sequence = 2", "head"),
    ],
)
async def test_verify_names_the_asset_that_was_tampered_with(user, tmp_path, damage, because):
    owner = as_owner(user)
    asset = await owner.save("Yg", await owner.save("YQ", kind="file", title="menu"))
    intact = await owner.save("tea")
    on_disk(tmp_path, damage)
    found = await owner.run(Verify())
    [problem] = [each for each in found.problems if each.asset]
    assert not found.ok and problem.asset == asset and because in problem.problem
    assert (await owner.run(Verify(intact))).ok


async def test_verify_notices_an_asset_that_was_removed_whole(user, tmp_path):
    await user.save("tea")
    for table in ("assets", "revisions"):
        on_disk(tmp_path, f"DELETE FROM {table}")
    assert not (await as_owner(user).run(Verify())).ok


async def test_the_content_log_is_paged_and_checked_with_its_public_key_alone(owner):
    saved = [await owner.save("quokka") for _ in range(3)]
    first = await owner.run(ArchiveAudit(limit=2))
    rest = await owner.run(ArchiveAudit(after=first.next))
    assert ([each.asset for each in first.entries + rest.entries], rest.next) == (saved, None)
    assert "quokka" not in repr(first)
    decode = base64.urlsafe_b64decode
    for entry in first.entries:
        signed = entry.context("signature") + decode(entry.digest)
        assert VerifyKey(decode(first.public_key)).verify(signed, decode(entry.signature))
