"""What an asset holds."""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType, structs

from center.access.caller import Author
from center.errors import Invalid
from center.messages import Phrase
from center.projects.names import project_key as project_key
from center.vault import file_bodies

MAX_BODY_BYTES = 16 * 1024 * 1024
_HEADING_LENGTH = 80

Kind = Literal["memory", "card", "file", "credential"]
Id = Annotated[str, Meta(pattern=r"^[^\x00-\x1f]+$", min_length=1, max_length=128)]
Line = Annotated[str, Meta(max_length=1024)]
Lines = Annotated[tuple[Line, ...], Meta(max_length=256)]
Ids = Annotated[tuple[Id, ...], Meta(max_length=4096)]
Supersedes = Annotated[tuple[Id, ...], Meta(max_length=100)]
Notes = Annotated[str, Meta(max_length=65536)]
MaxBody = Annotated[int, Meta(ge=1024, le=MAX_BODY_BYTES)]
Time = Annotated[int, Meta(ge=0, le=253402300799)]

KINDS_IN_WORDS = {
    each.key: each
    for each in (Phrase("memory"), Phrase("card"), Phrase("file"), Phrase("credential"))
}


class Content(Struct, frozen=True, omit_defaults=True, gc=False):
    title: str = ""
    body: str = ""
    """Empty for a file or a credential: their bytes are sealed apart, and read on purpose."""
    kind: Kind = "memory"
    tags: tuple[str, ...] = ()
    source: str = ""
    aliases: tuple[str, ...] = ()
    notes: str = ""
    category: str = ""
    project: str = ""
    files: tuple[str, ...] = ()
    pinned: bool = False
    private: bool = False
    links: tuple[str, ...] = ()
    allowed_hosts: tuple[str, ...] = ()
    secret_refs: tuple[str, ...] = ()
    e2e: bool = False
    size: int = 0
    """A file's length in bytes."""
    form: str = ""
    """Which kind of structured card it is, such as brain or login."""
    data: dict[str, Any] = {}
    """That form's structure. Only the form's own operations write it."""
    card_type: str = ""
    protected: bool = False
    """A profile, which no generic write may edit."""
    imported: str = ""
    """A digest of the source that it was last imported from."""
    imported_from: str = ""
    """The name of the source that brought it."""
    holder: str = ""
    shelf: str = ""
    """Set on a record, such as a chat message, which only its feature's operations see."""
    created_at: int = 0
    updated_at: int = 0
    date: str = ""
    """The day, month or year that it is about."""
    expires: int = 0
    """When it becomes outdated, if ever."""
    superseded_by: str = ""
    superseded_at: int = 0
    distinct_from: tuple[str, ...] = ()
    """Memories that look like its rivals, and were judged not to be."""
    written_at: int = 0
    written_by: Author | None = None
    """Of its text, if that is older than this revision."""

    @property
    def text_time(self) -> int:
        return self.written_at or self.updated_at

    def undated(self) -> "Content":
        """Without when and by whom it was last changed or written, for comparing two versions."""
        return structs.replace(self, updated_at=0, written_at=0, written_by=None)

    def abridged(self, max_body: int | None) -> "Content":
        """With only the start of a body that has more characters than that."""
        if max_body is None or len(self.body) <= max_body:
            return self
        return structs.replace(self, body=self.body[:max_body])

    def is_outdated(self, now: int) -> bool:
        return bool(self.superseded_by) or 0 < self.expires <= now

    @property
    def is_ordinary(self) -> bool:
        """Whether an assistant may know of it."""
        guarded = self.private or self.protected or self.e2e or self.secret_refs or self.shelf
        return self.kind in ("memory", "card") and not guarded

    @property
    def has_bytes(self) -> bool:
        return self.kind in ("file", "credential")

    @property
    def secrets_in_use(self) -> tuple[str, ...]:
        """`secret_refs`, without the credentials of fields that have been cleared."""
        fields = self.data.get("secrets")
        if not isinstance(fields, dict):
            return self.secret_refs
        return tuple(ref for ref in self.secret_refs if ref in fields.values())

    @property
    def heading(self) -> str:
        """The title, or else how the body starts."""
        if self.title:
            return self.title
        line = self.body[:1024].strip().partition("\n")[0].strip()
        return line if len(line) <= _HEADING_LENGTH else line[: _HEADING_LENGTH - 1].rstrip() + "…"


class Fields(Struct, frozen=True, forbid_unknown_fields=True):
    """The fields that a write sets. One that is left out keeps its value."""

    title: Line | UnsetType = UNSET
    body: str | UnsetType = UNSET
    kind: Kind | UnsetType = UNSET
    tags: Lines | UnsetType = UNSET
    source: Line | UnsetType = UNSET
    aliases: Lines | UnsetType = UNSET
    notes: Notes | UnsetType = UNSET
    category: Line | UnsetType = UNSET
    project: Line | UnsetType = UNSET
    files: Lines | UnsetType = UNSET
    pinned: bool | UnsetType = UNSET
    private: bool | UnsetType = UNSET
    links: Ids | UnsetType = UNSET
    allowed_hosts: Lines | UnsetType = UNSET
    secret_refs: Ids | UnsetType = UNSET
    e2e: bool | UnsetType = UNSET
    date: Line | UnsetType = UNSET
    expires: Time | UnsetType = UNSET

    def given(self) -> dict[str, Any]:
        values = ((name, getattr(self, name)) for name in Fields.__struct_fields__)
        return {name: value for name, value in values if value is not UNSET}

    def over(self, content: Content) -> tuple[Content, bytes | None]:
        """Apply these fields to content. Also return a file's or a credential's new bytes."""
        content = structs.replace(content, **self.given())
        if not content.has_bytes or self.body is UNSET:
            return content, None
        try:
            return structs.replace(content, body=""), file_bodies.decoded(self.body)
        except ValueError:
            raise Invalid("The body of a {kind} is URL-safe base64.", kind=content.kind) from None
