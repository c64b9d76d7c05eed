"""The operations that every asset has."""

import msgspec
from msgspec import structs

from center.access.caller import Author
from center.access.rights import Right
from center.errors import Invalid
from center.vault.content import Content, Fields, Id, Ids
from center.vault.operation import Operation, Written
from center.vault.revision import Revision
from center.vault.vault import Vault


class Asset(Content, frozen=True, kw_only=True, omit_defaults=False):
    """Content, with the revision that it comes from."""

    id: str
    revision: str
    author: Author

    @classmethod
    def of(cls, revision: Revision) -> "Asset":
        stamp = revision.stamp
        fields = structs.asdict(revision.content)
        return cls(**fields, id=stamp.asset, revision=stamp.id, author=stamp.author)


class Assets(msgspec.Struct, frozen=True):
    assets: list[Asset]


class Read(Operation[Asset], tag="read", frozen=True):
    """Read an asset's current content."""

    needs = Right.READ
    asset: Id

    async def run(self, vault: Vault) -> Asset:
        return Asset.of(await vault.head(self.asset))


class ReadMany(Operation[Assets], tag="read_many", frozen=True):
    """Read several assets at once. Those that do not exist are left out."""

    needs = Right.READ
    assets: Ids

    async def run(self, vault: Vault) -> Assets:
        return Assets([Asset.of(head) for head in await vault.heads(self.assets)])


class Put(Operation[Written], tag="put", frozen=True):
    """Create an asset, or with `asset` update one. Fields that are left out keep their values."""

    needs = Right.WRITE
    content: Fields
    asset: Id | None = None
    expected_revision: Id | None = None
    unless_duplicate: bool = False

    async def run(self, vault: Vault) -> Written:
        if self.expected_revision and not self.asset:
            raise Invalid("`expected_revision` needs the `asset` to update.")
        head = await vault.head(self.asset, self.expected_revision) if self.asset else None
        content = self.content.over(head.content if head else Content())
        if content.kind in ("file", "credential"):
            # Its bytes would land in `body`, which every generic read returns.
            raise Invalid(f"`put` writes memories and cards, not a {content.kind}.")
        if not content.title.strip() and not content.body.strip():
            raise Invalid("An asset needs a title or a body.")
        # A caller that cannot read must not learn what the vault holds by guessing at it.
        may_compare = self.unless_duplicate and not head and vault.may(Right.READ)
        if may_compare and (twin := await vault.twin(content)):
            return Written.of(twin, duplicate=True)
        return Written.of(await vault.save(content, head))


class Delete(Operation[Written], tag="delete", frozen=True):
    """Add a tombstone. The asset's history stays, so this can be taken back."""

    needs = Right.DELETE
    asset: Id
    expected_revision: Id | None = None

    async def run(self, vault: Vault) -> Written:
        return Written.of(await vault.delete(await vault.head(self.asset, self.expected_revision)))
