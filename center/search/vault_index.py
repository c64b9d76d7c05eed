"""One vault's index, caught up from its change sequence."""

import asyncio
from collections.abc import Sequence

from center.search.filter import Filter
from center.search.keywords import KeywordIndex, analyzed, best, labelled
from center.search.text import Analyzer, query_terms
from center.vault.ledger import Ledger
from center.vault.revision import Past

_BATCH = 256
_WORTH_A_THREAD = 64 * 1024


class VaultIndex:
    def __init__(self) -> None:
        self.keywords = KeywordIndex()
        self.used_at = 0.0
        self._analyzer = Analyzer()
        self._sequence = 0
        self._catching_up = asyncio.Lock()

    async def catch_up(self, ledger: Ledger) -> None:
        async with self._catching_up:
            while changes := await ledger.changes(self._sequence, _BATCH):
                await self._apply(changes)

    def search(self, query: str, wanted: Filter, limit: int) -> dict[str, float]:
        """Assets and their scores, the best first."""
        scores = self.keywords.scores(query_terms(query))
        slots = best(scores, self.keywords.allowed(wanted), limit)
        return {self.keywords.assets[slot]: float(scores[slot]) for slot in slots}

    async def _apply(self, changes: Sequence[Past]) -> None:
        for change in changes:
            self.keywords.remove(change.stamp.asset)
            if (content := change.content) and content.is_ordinary and not change.stamp.deleted:
                if len(content.body) > _WORTH_A_THREAD:
                    counts, length = await asyncio.to_thread(analyzed, self._analyzer, content)
                else:
                    counts, length = analyzed(self._analyzer, content)
                self.keywords.add(change.stamp.asset, counts, length, content.updated_at)
                self.keywords.names |= labelled(content.project, content.tags)
            self._sequence = change.stamp.sequence
