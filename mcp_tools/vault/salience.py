"""Chooses the memories that a new chat needs most, by signals that know no topic or language."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from center.search.index_view import HELD
from center.search.text import query_terms
from center.vault.listing import Summary

_READ = 400
"""Characters of a memory that its terms are taken from."""
_REPEATED = 0.7
_RELATED = 0.25
_EVERYWHERE = 0.25
"""A term in more than this share of the memories, such as the person's name, says nothing."""


class Salience:
    def __init__(self, memories: Iterable[Summary]) -> None:
        """`memories` are current ones, the newest first."""
        self._memories = {memory.id: memory for memory in memories}
        self._terms = {asset: _terms_of(memory) for asset, memory in self._memories.items()}
        self._counts = Counter(term for terms in self._terms.values() for term in terms)
        common = max(3, _EVERYWHERE * len(self._memories))
        self._telling = {
            asset: frozenset(term for term in terms if self._counts[term] <= common)
            for asset, terms in self._terms.items()
        }

    def without_repeats(
        self, memories: Sequence[Summary], shown: Sequence[Summary]
    ) -> list[Summary]:
        """Leave out each that is `shown`, or that a later one of either list says again."""
        ids, kept = {memory.id for memory in shown}, []
        having: defaultdict[str, list[Summary]] = defaultdict(list)
        for index, memory in enumerate((*shown, *memories)):
            terms = self._terms[memory.id]
            rarest = min(terms, key=self._counts.__getitem__, default="")
            if index >= len(shown):
                if memory.id in ids or any(self._repeats(m, memory) for m in having[rarest]):
                    continue
                kept.append(memory)
            for term in terms:
                having[term].append(memory)
        return kept

    def ranked(self, memories: Sequence[Summary], limit: int) -> list[Summary]:
        """Choose from `memories`, the newest first. Each choice lowers the worth of its like."""
        place = {memory.id: index for index, memory in enumerate(memories)}
        worth = {m.id: self._worth(m, (place[m.id] + 1) / len(memories)) for m in memories}
        chosen: list[Summary] = []
        while worth and len(chosen) < limit:
            best = max(worth, key=worth.__getitem__)
            del worth[best]
            likeness = {asset: self._likeness(best, asset) for asset in worth}
            # What was said later on the same subject may have changed it, so that comes first.
            later = [a for a in worth if place[a] < place[best] and likeness[a] >= _RELATED]
            for asset, alike in likeness.items():
                worth[asset] *= 1 - alike
            if later:
                update = max(later, key=likeness.__getitem__)
                del worth[update]
                chosen.append(self._memories[update])
            chosen.append(self._memories[best])
        return chosen[:limit]

    def _worth(self, memory: Summary, age: float) -> float:
        """`age` runs from 0 for the newest to 1 for the oldest."""
        terms = self._telling[memory.id]
        # What other notes keep mentioning: a person, a place, an employer.
        related = sum(math.log(self._counts[term]) for term in sorted(terms)) / math.sqrt(
            len(terms) + 1
        )
        # People tell the essentials first, and the latest is likeliest to come up.
        worth = (2 + related) * (1 + age**4 + (1 - age) ** 4 / 2)
        worth *= 1.0 if memory.category.casefold() in ("", "fact", "decision") else 0.7
        worth *= 0.6 if memory.project or memory.files else 1.0  # Only some chats are about it.
        worth *= 0.7 if memory.date and not memory.expires else 1.0  # An event, and not a state.
        return worth * min(1.0, _READ / max(len(memory.body or ""), 1))

    def _likeness(self, one: str, other: str) -> float:
        ours, theirs = self._telling[one], self._telling[other]
        return 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)

    def _repeats(self, later: Summary, earlier: Summary) -> bool:
        """Only if it has every term: two allergies differ in one word, and both are true."""
        if (later.project, later.date) != (earlier.project, earlier.date):
            return False
        if len(earlier.body or "") > _READ:
            # Of a huge one only the start was read, and two may differ after that.
            return later.body == earlier.body and len(earlier.body or "") < HELD
        said, again = self._terms[earlier.id], self._terms[later.id]
        is_later = later.written_at >= earlier.written_at
        return is_later and said <= again and len(said) >= max(1, _REPEATED * len(again))


def _terms_of(memory: Summary) -> frozenset[str]:
    text = (memory.body or "")[:_READ]
    has_own_title = not text.startswith(memory.title.removesuffix("…"))
    return frozenset(query_terms(f"{memory.title} {text}" if has_own_title else text))
