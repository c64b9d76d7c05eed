import hashlib

import pytest
from argon2.low_level import Type, hash_secret_raw
from nacl.exceptions import CryptoError
from nacl.secret import Aead
from nacl.signing import SigningKey

from center.access.caller import Author
from center.errors import Corrupt, Invalid, NotFound
from center.store.vaults import list_vaults
from center.vault.assets import Delete, Read
from gateway.errors import BadSettings
from tests.support.center import AUTHOR, PASSWORD, center_in, on_disk, user_of

pytest_plugins = ["tests.support.center"]


def keys_from_password(folder, vault):
    """The stored format, read without the Center's code: stores depend on it staying so."""
    [(salt, memory, passes, wrapped)] = on_disk(
        folder, "SELECT salt, memory_kib, passes, wrapped_key FROM store"
    )
    wrapping = hash_secret_raw(PASSWORD.encode(), salt, passes, memory, 1, 32, Type.ID)
    store_key = Aead(wrapping).decrypt(wrapped, b"memories/store-key/v1")
    [(wrapped,)] = on_disk(folder, "SELECT wrapped_keys FROM vaults WHERE id = ?", vault)
    material = Aead(store_key).decrypt(wrapped, f"memories/vault-keys/v1 {vault}".encode())
    return Aead(material[:32]), SigningKey(material[32:]).verify_key


async def test_each_vault_has_its_own_keys_to_seal_and_sign_with(center, user, tmp_path):
    asset, vault = await user.save("Lives in Zürich"), user.caller.vault
    [(revision, sealed, signature)] = on_disk(
        tmp_path, "SELECT id, sealed, signature FROM revisions"
    )
    stamp = (
        f'"{vault}","{asset}",1,1,"{revision}",[],{center.store.now()},'
        '"owner:1","connection-1",null,"Assistant",false]'
    )
    context = f'["memories/content/v1",{stamp}'.encode()
    signed = f'["memories/signature/v1",{stamp}'.encode() + hashlib.sha256(sealed).digest()

    box, verifier = keys_from_password(tmp_path, vault)
    assert "Lives in Zürich" in box.decrypt(sealed, context).decode()
    assert verifier.verify(signed, signature) == signed
    box, verifier = keys_from_password(tmp_path, (await user_of(center, "work")).caller.vault)
    with pytest.raises(CryptoError):
        box.decrypt(sealed, context)
    with pytest.raises(CryptoError):
        verifier.verify(signed, signature)


async def test_a_wrong_password_is_refused_and_the_right_one_still_opens(tmp_path):
    async with center_in(tmp_path) as center:
        asset = await (await user_of(center)).save("Allergic to peanuts")
    with pytest.raises(BadSettings, match=r"^MEMORIES_CENTER_VAULT_PASSWORD: "):
        async with center_in(tmp_path, "another password"):
            pass
    async with center_in(tmp_path) as center:
        assert await (await user_of(center)).find("peanut") == [asset]


async def test_a_lost_store_key_is_not_regenerated_over_existing_vaults(tmp_path):
    async with center_in(tmp_path) as center:
        await user_of(center)
    on_disk(tmp_path, "DELETE FROM store")
    with pytest.raises(Corrupt, match="backup"):
        async with center_in(tmp_path):
            pass
    assert on_disk(tmp_path, "SELECT * FROM store") == []


async def test_no_content_or_key_is_readable_on_disk(center, user, tmp_path):
    word = "quokka"
    texts = dict.fromkeys(("title", "source", "notes", "category", "project"), word)
    asset = await user.save(word, tags=(word,), aliases=(word,), files=(word,), **texts)
    assert await user.find(word) == [asset]
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("store/*"))
    assert asset.encode() in stored
    assert not [s for s in (word.encode(), PASSWORD.encode(), center.store.key) if s in stored]


async def test_each_revision_records_its_parent_and_author(center, user, tmp_path):
    script = Author("member:2", grant="grant-1")
    asset = await user.save("one")
    assert (await user.run(Read(asset))).author == AUTHOR
    await (await user_of(center, author=script)).save("two", asset)
    assert (await user.run(Read(asset))).author == script
    await user.run(Delete(asset))
    query = "SELECT id, parents, subject, deleted FROM revisions ORDER BY position"
    ids, parents, subjects, deleted = zip(*on_disk(tmp_path, query), strict=True)
    assert parents == ("", *ids[:2])
    assert (subjects, deleted) == (("owner:1", "member:2", "owner:1"), (0, 0, 1))


@pytest.mark.parametrize(
    "change",
    [
        "sealed = randomblob(length(sealed))",
        "sealed = substr(sealed, 1, 10)",
        "sealed = NULL",
        "sealed = 'text'",
        "sealed = (SELECT sealed FROM revisions WHERE sequence = 1)",
        "sealed = (SELECT sealed FROM revisions WHERE sequence = 3)",
        "position = 7",
        "id = 'another'",
        "parents = ''",
        "created_at = 1",
        "subject = 'someone else'",
        "connection = NULL",
        "via_grant = 'a grant'",
        "client = 'Another'",
        "deleted = true",
    ],
)
async def test_an_altered_row_is_reported_and_hides_no_other(user, tmp_path, change):
    altered = await user.save("green tea", await user.save("black tea"))
    intact = await user.save("mint tea")
    on_disk(tmp_path, f"UPDATE revisions SET {change} WHERE sequence = 2")
    with pytest.raises(Corrupt, match=altered):
        await user.run(Read(altered))
    assert await user.find("tea") == [intact]


async def test_swapped_heads_do_not_open(user, tmp_path):
    assets = [await user.save("one"), await user.save("two")]
    on_disk(tmp_path, "UPDATE assets SET sequence = -sequence")
    on_disk(tmp_path, "UPDATE assets SET sequence = 3 + sequence")
    for asset in assets:
        with pytest.raises(Corrupt):
            await user.run(Read(asset))


async def test_a_head_pointed_back_at_an_older_revision_does_not_open(user, tmp_path):
    asset = await user.save("green tea", await user.save("black tea"))
    on_disk(tmp_path, "UPDATE assets SET sequence = 1")
    with pytest.raises(Corrupt, match=asset):
        await user.run(Read(asset))
    assert await user.find("tea") == []


@pytest.mark.parametrize("with_keys", [False, True])
async def test_a_row_moved_to_another_vault_does_not_open(center, user, tmp_path, with_keys):
    asset, other = await user.save("one"), await user_of(center, "work")
    for table in ("assets", "revisions"):
        on_disk(tmp_path, f"UPDATE {table} SET vault = ?", other.caller.vault)
    if with_keys:
        keys = "SELECT wrapped_keys FROM vaults WHERE name = 'default'"
        on_disk(tmp_path, f"UPDATE vaults SET wrapped_keys = ({keys})")
    with pytest.raises(Corrupt):
        await other.run(Read(asset))


async def test_a_vault_is_named_in_any_case_or_by_id(center):
    work = (await user_of(center, "Work")).caller.vault
    assert {(await user_of(center, name)).caller.vault for name in ("WORK", work)} == {work}
    for name in ("", "a b", "../x", "ü", "x" * 65, "x\n"):
        with pytest.raises(Invalid):
            await user_of(center, name)
    with pytest.raises(NotFound):
        await user_of(center, "v." + "0" * 24)
    assert [vault.name for vault in await list_vaults(center.store.database)] == ["work"]
