"""Which of an asset's writes are in effect, once undos are taken into account."""

from collections.abc import Callable, Sequence

from center.vault.revision import RevisionStamp


class Lineage:
    """Traces an asset's revisions to the writes behind them.

    An undo's revision is no write of its own: it stands for the one that it brought back.
    """

    def __init__(
        self, stamps: Sequence[RevisionStamp], is_copy: Callable[[RevisionStamp], bool]
    ) -> None:
        """`stamps` are all of one asset's, the oldest first."""
        self._head = stamps[-1]
        self._sources: dict[str, RevisionStamp | None] = {}
        for stamp in stamps:
            self._sources[stamp.id] = self.source(stamp.restores) if is_copy(stamp) else stamp

    def source(self, revision: str | None) -> RevisionStamp | None:
        """The write that a revision stands for. None means that the asset was never created."""
        return self._sources.get(revision or "")

    def writes(self) -> list[RevisionStamp]:
        """The write that the head stands for, the one that it replaced, and so on."""
        found, write = [], self.source(self._head.id)
        while write:
            found.append(write)
            write = self.source(write.follows)
        return found
