from dataclasses import dataclass


@dataclass(eq=False)
class Meter:
    """How far a long piece of work is, as a page shows it."""

    label: str
    """A message's key."""
    total: int
    done: int = 0
    stopped: str = ""
    """The id of the operation, if it was interrupted."""
