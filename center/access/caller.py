from dataclasses import dataclass

import msgspec

from center.access.rights import Right


class Author(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """Who wrote a revision, and what they came through."""

    subject: str
    connection: str | None = None
    grant: str | None = None
    client: str | None = None


@dataclass(frozen=True)
class Caller:
    """Someone authenticated, bound to one vault."""

    author: Author
    vault: str
    rights: Right
