"""Decides what one imported record does to a vault. A refusal is a `CenterError`."""

import msgspec
from msgspec import structs

from center.cards import brains, typed, workflows
from center.errors import Conflict, Forbidden, Invalid, TooLarge
from center.personas import persona
from center.personas.archives import ARCHIVE_FORM
from center.transfer import property_list
from center.transfer.parts import DELETED, NEWER, TAKEN
from center.transfer.record import CONTENT_FIELDS, TEXT_OF, Record
from center.vault.assets import check_generic_write
from center.vault.content import MAX_BODY_BYTES, Content, Fields
from center.vault.document_text import text_id
from center.vault.generated_text import with_generated_text
from center.vault.protection import no_weaker
from center.vault.revision import Revision, StoredRevision
from center.vault.revision_reader import RevisionReader
from center.vault.vault import Vault
from center.vault.writing import Draft

_FORMS = {
    brains.FORM,
    typed.FORM,
    workflows.TEMPLATE,
    workflows.WORKFLOW,
    persona.FORM,
    ARCHIVE_FORM,
}
_MAX_LINKS, _MAX_EDITS = 4096, 200
_EDITABLE = ("title", "body", "tags", "aliases", "category", "notes")


def asset_of(vault: Vault, key: str) -> str:
    own = key.removeprefix(TEXT_OF)
    asset = vault.storage.keys.fingerprint(msgspec.json.encode(("import", own)))[:10].hex()
    return asset if own == key else text_id(asset)


def own_head(vault: Vault, found: StoredRevision | None) -> Revision | None:
    if found is None:
        return None
    if (
        found.stamp.deleted
        and not found.hidden
        and (not found.content or vault.sees(found.content))
    ):
        raise Conflict(DELETED)
    for head in vault.visible([found]):
        return head
    raise Conflict(TAKEN)


async def merged(vault: Vault, record: Record, asset: str, head: Revision | None) -> Draft | None:
    """Draft the revision that a record brings, or return None if it brings nothing new."""
    digest = _digest(vault, record)
    is_note = bool(record.key) and record.source.lower().endswith((".md", ".markdown"))
    # An earlier reader may have missed the day that a note states.
    stated = record.created_at if is_note else None
    if head and head.content.imported == digest and stated in (None, head.content.created_at):
        return None
    new, data = _content_of(vault, record, digest)
    new = await vault.projects.placed(new)
    if head is None:
        return Draft(new, data=data, asset=asset)
    old = head.content
    if (old.kind, old.form, old.holder) != (new.kind, new.form, new.holder) or old.protected:
        raise Conflict(TAKEN)
    # The source may still hold a secret that has since been moved out of the text.
    if old.secret_refs:
        raise Forbidden("The vault's version refers to credentials, and is kept.")
    if old.imported[:32] == digest[:32]:
        # The same text, but a link now finds its target. That is no reason to undo an edit.
        links = tuple(dict.fromkeys((*old.links, *new.links)))[:_MAX_LINKS]
        kept = await vault.bytes_of(head) if old.has_bytes else None
        same = structs.replace(old, links=links, imported=digest)
        if stated not in (None, old.created_at):
            is_untouched = old.updated_at == old.created_at
            updated_at = new.updated_at if is_untouched else old.updated_at
            same = structs.replace(same, created_at=new.created_at, updated_at=updated_at)
        return Draft(same, data=kept)
    is_same_text = new.body == old.body
    if is_note:
        base = await _as_last_imported(vault, head)
        if new.body == base.body or property_list.is_moved(base.body, new.body):
            # Its text was only read better this time, which is no reason to undo an edit either.
            new, is_same_text = _with_edits(new, base, old), True
    created_at = stated or (min(old.created_at, new.updated_at) if is_note else old.created_at)
    new = no_weaker(
        structs.replace(new, created_at=created_at, imported_from=old.imported_from), old
    )
    if record.key:
        new = structs.replace(
            new,
            project=new.project or old.project,
            pinned=new.pinned or old.pinned,
            date=new.date or old.date,
            expires=new.expires or old.expires,
        )
    if record.key and is_same_text:
        # Another program knows nothing of what was decided here about this text.
        new = structs.replace(
            new,
            superseded_by=new.superseded_by or old.superseded_by,
            superseded_at=new.superseded_at or old.superseded_at,
            distinct_from=new.distinct_from or old.distinct_from,
        )
    is_alike = old.undated() == structs.replace(new, imported=old.imported).undated()
    if is_alike and (data is None or data == await vault.bytes_of(head)):
        return None
    if old.e2e or new.e2e:
        raise Forbidden("An import does not revise an end-to-end encrypted card.")
    if record.id and new.updated_at < old.updated_at:
        raise Conflict(NEWER)
    if new.updated_at <= old.updated_at and record.key and not (is_note and is_same_text):
        new = structs.replace(new, updated_at=vault.now)
    return Draft(new, data=data)


async def _as_last_imported(vault: Vault, head: Revision) -> Content:
    """Find the content from before any edit made here since the source's text last changed."""
    history, _ = await RevisionReader(vault).history(head, None, _MAX_EDITS)
    contents = (past.content for past in history if past.content)
    digest = head.content.imported[:32]
    return next((each for each in contents if each.imported[:32] == digest), head.content)


def _with_edits(new: Content, base: Content, old: Content) -> Content:
    edits = {
        name: getattr(old, name) for name in _EDITABLE if getattr(old, name) != getattr(base, name)
    }
    if edits:
        edits["updated_at"] = old.updated_at
    return structs.replace(new, **edits)


def _digest(vault: Vault, record: Record) -> str:
    """Hash a record's text, then its links. Dates are left out: copying a file changes them."""
    text = structs.replace(record, created_at=None, updated_at=None, written_at=0, link_keys=())
    parts = (msgspec.json.encode(part) for part in (text, record.link_keys))
    return "".join(vault.storage.keys.fingerprint(part).hex() for part in parts)


def _content_of(vault: Vault, record: Record, digest: str) -> tuple[Content, bytes | None]:
    _check_structure(record)
    if bool(record.superseded_by) != bool(record.superseded_at):
        raise Invalid("`superseded_by` and `superseded_at` go together.")
    links = dict.fromkeys((*record.links, *(asset_of(vault, key) for key in record.link_keys)))
    if len(links) > _MAX_LINKS:
        raise Invalid("An asset has at most {limit} links.", limit=_MAX_LINKS)
    dates = [date for date in (record.created_at, record.updated_at) if date is not None]
    fields = {name: getattr(record, name) for name in CONTENT_FIELDS}
    fields.update(links=tuple(links), imported=digest)
    fields.update(created_at=(dates or [vault.now])[0], updated_at=(dates or [vault.now])[-1])
    content, data = Content(**fields), None
    if content.has_bytes:
        content, data = Fields(body=record.body).over(content)
        content = structs.replace(content, size=len(data or b""))
    check_generic_write(Content(), content)
    if max(len(content.body.encode()), content.size) > MAX_BODY_BYTES:
        raise TooLarge("A body is at most 16 MiB.")
    return with_generated_text(content), data


def _check_structure(record: Record) -> None:
    if not (record.form or record.data or record.card_type or record.holder):
        return
    if record.kind != "card" or record.form not in _FORMS:
        raise Invalid("That kind of structured card cannot be imported.")
    if record.holder and record.form != ARCHIVE_FORM:
        raise Invalid("Only a persona's archive has a `holder`.")
    if record.data.get("secrets"):
        raise Forbidden("An import cannot refer to credentials.")
    # A world may use up the whole depth by itself.
    world = record.data.get("world")
    if isinstance(world, dict):
        persona.check_json(world, "A world", 512)
        persona.check_json(record.data | {"world": None}, "A card's structure", 500)
    else:
        persona.check_json(record.data, "A card's structure", 1024)
