"""Drafts that bring an earlier revision back. They never weaken an asset's protection."""

from collections.abc import Sequence

from msgspec import structs

from center.access.rights import Right
from center.errors import Conflict, Forbidden
from center.history.undo_log import UndoLog
from center.vault.protection import MOVED_LITERAL, masked, no_weaker
from center.vault.revision import Revision, RevisionStamp
from center.vault.revision_reader import RevisionReader
from center.vault.vault import Vault
from center.vault.writing import Draft


async def restored(vault: Vault, old: Revision, head: Revision) -> Draft:
    content = old.credited(no_weaker(old.content, head.content))
    # A secret that has been moved out of the text since must not come back into it.
    moved = [ref for ref in head.content.secret_refs if ref not in old.content.secret_refs]
    for first in await RevisionReader(vault).originals(moved) if moved else ():
        if first.content is None and not content.protected:
            raise Forbidden("That revision may hold a secret whose credential has been erased.")
        if first.content and first.content.form == MOVED_LITERAL:
            secret = (await vault.bytes_of(Revision(first.stamp, first.content))).decode()
            content = masked(content, secret, first.stamp.asset)
    has_bytes = content.has_bytes and not old.stamp.deleted
    return Draft(
        structs.replace(content, updated_at=vault.now),
        data=await vault.bytes_of(old) if has_bytes else None,
        restores=old.stamp.id,
        deleted=old.stamp.deleted,
    )


async def undelete(vault: Vault, tombstone: Revision) -> Revision:
    """Bring a deleted asset back as it last was, a card with its credentials."""
    live = [stamp for stamp in await RevisionReader(vault).stamps([tombstone]) if not stamp.deleted]
    if not live:
        raise Conflict("No version of it is left to restore.")
    old = await vault.revision(tombstone, live[-1].id)
    draft = await restored(vault, old, tombstone)
    await vault.check_changeable(draft.content)
    if tombstone.content.secret_refs:
        await restore_credentials(vault, old, tombstone)
    return await vault.save_one(draft, tombstone)


async def changes_nothing(vault: Vault, draft: Draft, head: Revision) -> bool:
    if draft.deleted or head.stamp.deleted:
        return draft.deleted == head.stamp.deleted
    if draft.content.undated() != head.content.undated():
        return False
    return draft.data is None or draft.data == await vault.bytes_of(head)


async def restore_credentials(vault: Vault, old: Revision, head: Revision) -> None:
    """Give a card's credentials the secrets that they had at its revision `old`."""
    is_undelete = head.stamp.deleted and head.stamp.follows == old.stamp.id
    if is_undelete:  # A credential may have been changed by itself since the card last was.
        moment = head.stamp.sequence
    else:  # A card is written after its credentials, except by an undo.
        moment = (await UndoLog.load(vault)).end_of(old.stamp) or old.stamp.sequence
    reader = RevisionReader(vault)
    current = await reader.heads(head.content.secret_refs)
    credentials = vault.visible(current.values(), or_deleted=True)
    stamps = await reader.stamps(credentials)
    then = _latest([stamp for stamp in stamps if stamp.sequence <= moment])
    last_live = _latest([stamp for stamp in stamps if not stamp.deleted])
    erased = {ref for ref, credential in current.items() if not credential.content}
    if not is_undelete and erased.intersection(old.content.secrets_in_use):
        raise Conflict("A secret of that version has been erased for good, so it cannot return.")
    for credential in credentials:
        stamp = then.get(credential.stamp.asset)
        if stamp is None and credential.content.form == MOVED_LITERAL:
            # The restored text refers to it all the same.
            stamp = last_live[credential.stamp.asset]
        if stamp is None:
            draft = vault.tombstone(credential)
        else:
            draft = await restored(vault, await vault.revision(credential, stamp.id), credential)
        may_write = vault.may(Right.DELETE) or not draft.deleted
        if may_write and not await changes_nothing(vault, draft, credential):
            await vault.save_all([(draft, credential)])


def _latest(stamps: Sequence[RevisionStamp]) -> dict[str, RevisionStamp]:
    return {stamp.asset: stamp for stamp in stamps}
