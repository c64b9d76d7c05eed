from enum import Flag, auto
from functools import reduce

from center.messages import Phrase


class Right(Flag):
    """What a caller may do. Rights form a set, not a rank: WRITE does not contain READ."""

    NONE = 0
    READ = auto()
    WRITE = auto()
    DELETE = auto()
    SECRETS = auto()
    """Without it, whatever is not ordinary content does not exist."""
    ALLOW_ALL = auto()

    def describe(self) -> str:
        return str(self.in_words()) if self else ""

    def in_words(self) -> Phrase:
        named = [_NAMES[right] for right in self]
        return reduce(lambda one, other: Phrase("{one} and {other}", one=one, other=other), named)


_NAMES = {
    Right.READ: Phrase("read"),
    Right.WRITE: Phrase("write"),
    Right.DELETE: Phrase("delete"),
    Right.SECRETS: Phrase("secrets"),
    Right.ALLOW_ALL: Phrase("allow_all"),
}
