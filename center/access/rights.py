from enum import Flag, auto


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
        return " and ".join(str(right.name).lower() for right in self)
