"""The operations that every asset has."""

import asyncio

import msgspec
from msgspec import structs

from center.access.caller import Author
from center.access.rights import Right
from center.errors import Forbidden, Invalid
from center.vault import file_bodies
from center.vault.content import KINDS_IN_WORDS, Content, Fields, Id, Ids, MaxBody, Supersedes
from center.vault.creation_keys import already_created, id_for
from center.vault.dates import days_of
from center.vault.generated_text import with_generated_text
from center.vault.operation import Operation, Written
from center.vault.revision import Revision
from center.vault.superseding import is_replaced_by_any, supersede, with_their_pin
from center.vault.vault import Vault

_WORTH_A_THREAD = 256 * 1024


class Asset(Content, frozen=True, kw_only=True, omit_defaults=False):
    """Content, with the revision that it comes from."""

    id: str
    revision: str
    author: Author

    @classmethod
    def of(cls, revision: Revision) -> "Asset":
        stamp = revision.stamp
        fields = structs.asdict(revision.content)
        fields["written_at"], fields["written_by"] = revision.content.text_time, revision.writer
        return cls(**fields, id=stamp.asset, revision=stamp.id, author=stamp.author)


class Assets(msgspec.Struct, frozen=True):
    assets: list[Asset]


async def whole(vault: Vault, revision: Revision) -> Asset:
    """Turn a revision into an `Asset`, with a file's bytes as its body, never a credential's."""
    asset = Asset.of(revision)
    if asset.kind != "file" or revision.stamp.deleted:
        return asset
    data = await vault.bytes_of(revision)
    return structs.replace(asset, body=await asyncio.to_thread(file_bodies.encoded, data))


class Read(Operation[Asset], tag="read", frozen=True):
    """Read an asset's current content. A file's body is URL-safe base64; a credential has none."""

    needs = Right.READ
    asset: Id

    async def run(self, vault: Vault) -> Asset:
        return await whole(vault, await vault.head(self.asset))


class ReadMany(Operation[Assets], tag="read_many", frozen=True):
    """Read several assets, without files' bytes. Those that do not exist are left out.
    `max_body` cuts each `body` to that many characters.
    """

    needs = Right.READ
    assets: Ids
    max_body: MaxBody | None = None

    async def run(self, vault: Vault) -> Assets:
        heads = await vault.abridged(self.max_body).heads(self.assets)
        return Assets([Asset.of(head) for head in heads])


class Put(Operation[Written], tag="put", frozen=True):
    """Create an asset, or with `asset` update one. Fields that are left out keep their values.
    `supersedes` marks other memories as outdated by this one, and needs read. `current` takes
    such a mark off this one, and so does superseding its own successor. Creating again with the
    same `creation_key` writes nothing, and gives the first revision as a `duplicate`.
    """

    needs = Right.WRITE
    destructive = True
    content: Fields
    asset: Id | None = None
    expected_revision: Id | None = None
    unless_duplicate: bool = False
    supersedes: Supersedes = ()
    current: bool = False
    creation_key: Id | None = None

    async def run(self, vault: Vault) -> Written:
        new_id = None if self.asset else id_for(vault, self.creation_key)
        if first := await already_created(vault, new_id):
            return first
        if self.expected_revision and not self.asset:
            raise Invalid("`expected_revision` needs the `asset` to update.")
        head = await vault.head(self.asset, self.expected_revision) if self.asset else None
        before = head.content if head else Content()
        if len(self.content.body or "") > _WORTH_A_THREAD:
            content, data = await asyncio.to_thread(self.content.over, before)
        else:
            content, data = self.content.over(before)
        if content.body != before.body:
            content = with_generated_text(content)
        if self.current or await is_replaced_by_any(vault, before, self.supersedes):
            content = structs.replace(content, superseded_by="", superseded_at=0)
        content = await with_their_pin(vault, content, self.supersedes)
        check_generic_write(before, content)
        # A caller that cannot read must not learn what the vault holds by guessing at it.
        may_compare = self.unless_duplicate and not head and vault.may(Right.READ)
        if (
            may_compare
            and not content.has_bytes
            and (duplicate := await vault.find_duplicate(content))
        ):
            await vault.count_as_saved(duplicate)
            await supersede(vault, duplicate, self.supersedes)
            return Written.of(duplicate, duplicate=True)
        if head and self.supersedes and content == before and data is None:
            saved = head
        else:
            saved = await vault.save(content, head, data, new_id)
        await supersede(vault, saved, self.supersedes)
        return Written.of(saved)


def check_generic_write(before: Content, after: Content) -> None:
    if before.kind == "credential" or before.protected:
        raise Forbidden("A credential or a profile is changed only by its own operation.")
    if after.secret_refs != before.secret_refs:
        raise Forbidden("`secret_refs` is changed only by the operations that store secrets.")
    if after.date:
        days_of(after.date)
    if not after.title.strip() and not after.body.strip():
        if after.has_bytes:
            raise Invalid("A {kind} needs a title.", kind=KINDS_IN_WORDS[after.kind])
        raise Invalid("A {kind} needs a title or a body.", kind=KINDS_IN_WORDS[after.kind])


class Delete(Operation[Written], tag="delete", frozen=True):
    """Add a tombstone. The asset's history stays, so this can be taken back.
    `with_credentials` also deletes a card's credentials.
    """

    needs = Right.DELETE
    destructive = True
    asset: Id
    expected_revision: Id | None = None
    with_credentials: bool = False

    async def run(self, vault: Vault) -> Written:
        tombstone = await vault.delete(await vault.head(self.asset, self.expected_revision))
        if self.with_credentials:
            await vault.delete_credentials(tombstone.content.secret_refs)
        return Written.of(tombstone)
