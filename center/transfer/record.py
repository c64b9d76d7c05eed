"""The unit that an export gives and an import takes."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from center.vault.content import Id, Ids, Line, Lines, Notes, Time

MAX_BATCH = 1000
TEXT_OF = "text-of:"
"""Before a file's key, it makes the key of the memory that holds the file's text."""
Key = Annotated[str, Meta(min_length=1, max_length=4096)]
Reference = Annotated[str, Meta(pattern=r"^[^\x00]*$", max_length=1024)]
"""An id, or nothing."""
Part = Literal["type", "world", "thing", "aliases"]


class Record(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """One exported or imported asset, named by its `id` or by a `key` that always gives one id."""

    id: Id | None = None
    key: Key | None = None
    title: Line = ""
    body: str = ""
    """For a file, URL-safe base64."""
    kind: Literal["memory", "card", "file"] = "memory"
    tags: Lines = ()
    source: Line = ""
    aliases: Lines = ()
    notes: Notes = ""
    category: Line = ""
    project: Line = ""
    files: Lines = ()
    pinned: bool = False
    private: bool = False
    links: Ids = ()
    link_keys: Annotated[tuple[Key, ...], Meta(max_length=4096)] = ()
    """Links to records by their keys, in this batch or another."""
    allowed_hosts: Lines = ()
    e2e: bool = False
    form: Line = ""
    data: dict[str, Any] = {}
    card_type: Reference = ""
    part: Part | None = None
    """Set if `data` is a card type, project aliases, or a world or thing of the `holder`."""
    holder: Reference = ""
    created_at: Time | None = None
    updated_at: Time | None = None
    date: Line = ""
    expires: Time = 0
    superseded_by: Reference = ""
    superseded_at: Time = 0
    distinct_from: Ids = ()
    written_at: Time = 0
    former_key: Key | None = None
    """What an earlier version called it. Used if the vault knows this key, and not `key`."""
    written_by: Line = ""
    """The name of its text's writer. An import shows it as a claim, which it cannot check."""
    imported_from: Line = ""

    def without_origins(self) -> "Record":
        return msgspec.structs.replace(self, written_by="", imported_from="")


_OWN = ("id", "key", "former_key", "link_keys", "part", "written_by", "imported_from")
CONTENT_FIELDS = tuple(name for name in Record.__struct_fields__ if name not in _OWN)


class Outcome(msgspec.Struct, frozen=True, omit_defaults=True):
    result: Literal["added", "revised", "unchanged", "skipped"]
    asset: str | None = None
    why: str = ""
