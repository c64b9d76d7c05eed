"""What the ids in the audit log are called today."""

import msgspec

from center.access.rights import Right
from center.credentials.storing import secrets_of
from center.vault.content import Ids
from center.vault.operation import Operation
from center.vault.revision import Revision
from center.vault.vault import Vault

_READ_AT_ONCE = 50


class SecretName(msgspec.Struct, frozen=True):
    asset: str
    """The card that holds it, or else itself."""
    title: str
    field: str
    deleted: bool
    credentials: tuple[str, ...]
    """Those that it holds or once held, if it is a card."""


class SecretNames(msgspec.Struct, frozen=True):
    names: dict[str, SecretName]


class CredentialNames(Operation[SecretNames], tag="credential_names", frozen=True):
    """Name credentials and cards by id, deleted ones too. A card's credential goes by the card's
    present title. Those that were purged or never existed are left out.
    """

    needs = Right.READ | Right.SECRETS
    assets: Ids

    async def run(self, vault: Vault) -> SecretNames:
        ledger, names = vault.unchecked_ledger, {}
        cards = [card for card in await ledger.holders() if vault.sees(card.content)]
        holders = {ref: card for card in cards for ref in card.content.secret_refs}
        for start in range(0, len(self.assets), _READ_AT_ONCE):
            heads = await ledger.heads(self.assets[start : start + _READ_AT_ONCE])
            for head in vault.visible(heads.values(), or_deleted=True):
                names[head.stamp.asset] = _name(head, holders.get(head.stamp.asset))
        return SecretNames(names)


def _name(head: Revision, card: Revision | None) -> SecretName:
    asset, content, deleted = head.stamp.asset, head.content, head.stamp.deleted
    # A secret that was moved out of a note's text has a title of its own.
    if card is None or "secrets" not in card.content.data:
        return SecretName(asset, content.heading, "", deleted, content.secret_refs)
    fields = {ref: field for field, ref in secrets_of(card.content).items()}
    # A field that was removed is still at the end of the title that its credential was given.
    field = fields.get(asset) or content.title.rpartition(": ")[2]
    is_gone = deleted or card.stamp.deleted
    return SecretName(card.stamp.asset, card.content.heading, field, is_gone, ())
