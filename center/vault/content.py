"""What an asset holds."""

import re
from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType, structs

MAX_BODY_BYTES = 16 * 1024 * 1024
_HEADING_LENGTH = 80

Kind = Literal["memory", "card", "file", "credential"]
Id = Annotated[str, Meta(pattern=r"^[^\x00-\x1f]{1,128}$")]
Line = Annotated[str, Meta(max_length=1024)]
Lines = Annotated[tuple[Line, ...], Meta(max_length=256)]
Ids = Annotated[tuple[Id, ...], Meta(max_length=4096)]
Notes = Annotated[str, Meta(max_length=65536)]
Time = Annotated[int, Meta(ge=0, le=253402300799)]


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
    created_at: int = 0
    updated_at: int = 0

    @property
    def is_ordinary(self) -> bool:
        """Whether an assistant may know of it."""
        guarded = self.private or self.e2e or self.secret_refs
        return self.kind in ("memory", "card") and not guarded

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

    def over(self, content: Content) -> Content:
        given = {name: value for name, value in structs.asdict(self).items() if value is not UNSET}
        return structs.replace(content, **given)


def project_key(name: str) -> str:
    """Project names match whatever their case or separators."""
    return re.sub(r"[\s_\-./\\:]+", "", name.casefold())
