"""Judges whether two memories may be the old and the new version of one fact.

It is a guess: "allergic to nuts" and "allergic to bees" look alike, and both are true. So nothing
is ever hidden for it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from center.search.text import query_terms
from center.vault.content import project_key
from center.vault.revision import Revision

if TYPE_CHECKING:
    from center.search.vectors import Gist

LIKELY = 0.31
"""The likeness from which one memory may replace another."""

_COMPARED = 4096
_LONGEST_FACT = 1000
_SHARED_WORDS, _CHANGE = 0.5, 0.7
_OTHER_TYPE, _OTHER_PROJECT = 0.08, 0.2
_HALF_THE_WORDS = 0.5
_CHALLENGED = 3
_LIKELY_RIVAL = LIKELY + 0.05
"""A wrong guess in a recall misleads, where one in `similar` is only passed over."""
_LEAST_SHARE, _LEAST_SHARE_WITH_FEWER_WORDS = 0.5, 0.65
_LEAST_SHARE_WITHOUT_ITS_HEADING = 0.9


@dataclass(frozen=True)
class Claim:
    """A memory, with what is needed to compare it."""

    head: Revision
    gist: "Gist | None"
    """None without a model, or before its vector is there."""
    has_replaced: bool = False
    """It has superseded a memory, which explains any change that it tells of."""

    @cached_property
    def terms(self) -> dict[str, float]:
        content = self.head.content
        return query_terms(f"{content.title}\n{content.body[:_COMPARED]}")

    @cached_property
    def heading_terms(self) -> set[str]:
        content = self.head.content
        return set(query_terms("\n".join((content.title, *content.aliases, *content.tags))))

    @property
    def order(self) -> tuple[int, bool, int]:
        """Sorts the earlier text first. Within a second, one that was tagged since is earlier."""
        content = self.head.content
        return content.text_time, not content.written_at, self.head.stamp.sequence


def likeness(one: Claim, other: Claim, rarity: Callable[[str], float]) -> float:
    """How much two memories are on one subject, and the later reads like news of a change."""
    a, b = one.head, other.head
    if a.stamp.asset in b.content.distinct_from or b.stamp.asset in a.content.distinct_from:
        return 0
    shared = one.terms.keys() & other.terms.keys()
    sizes = len(one.terms), len(other.terms)
    contained = len(shared) / min(sizes) if len(shared) > 1 else 0
    wording = max(2 * len(shared) / (sum(sizes) or 1), 0.8 * contained)
    score = wording - _HALF_THE_WORDS + _LIKELY_RIVAL if wording >= _HALF_THE_WORDS else 0
    if one.gist and other.gist and (shared or one.gist.is_related_to(other.gist)):
        total = sum(w * rarity(t) for each in (one, other) for t, w in each.terms.items()) or 1
        overlap = 2 * sum(one.terms[term] * rarity(term) for term in shared) / total
        later, gist = (one, one.gist) if one.order > other.order else (other, other.gist)
        change = min(gist.change, 0) if later.has_replaced else gist.change
        by_meaning = one.gist.cosine(other.gist) + _SHARED_WORDS * overlap + _CHANGE * change
        by_meaning -= _OTHER_TYPE * (_type_of(a) != _type_of(b))
        score = max(score, by_meaning)
    projects = {project_key(each.content.project) for each in (a, b)}
    return score - _OTHER_PROJECT * (len(projects) - 1) / (2 if "" in projects else 1)


@dataclass(eq=False)
class Result:
    claim: Claim
    score: float
    possibly_outdated_by: str = ""


def later_first(
    results: Sequence[Result], query: str, rarity: Callable[[str], float]
) -> list[Result]:
    """Put a later rival just before each of the best results, and mark the earlier one."""
    ordered, asked = list(results), query_terms(query).keys()
    facts = [each for each in results if len(each.claim.head.content.body) <= _LONGEST_FACT]

    def answers_too(later: Result, earlier: Result) -> bool:
        if later.score < _LEAST_SHARE * earlier.score:
            return False
        if not asked & earlier.claim.heading_terms <= later.claim.heading_terms:
            return later.score >= _LEAST_SHARE_WITHOUT_ITS_HEADING * earlier.score
        has_its_words = asked & earlier.claim.terms.keys() <= later.claim.terms.keys()
        share = _LEAST_SHARE if has_its_words else _LEAST_SHARE_WITH_FEWER_WORDS
        return later.score >= share * earlier.score

    challenged = [each for each in results[:_CHALLENGED] if each in facts]
    for earlier in challenged:  # It grows, since a rival may have been replaced in its turn.
        rivals = [
            (likeness(each.claim, earlier.claim, rarity), place)
            for place, each in enumerate(facts)
            if each.claim.order > earlier.claim.order and answers_too(each, earlier)
        ]
        if not rivals or max(rivals)[0] < _LIKELY_RIVAL:
            continue
        later = facts[max(rivals)[1]]
        earlier.possibly_outdated_by = later.claim.head.stamp.asset
        if ordered.index(later) > ordered.index(earlier):
            ordered.remove(later)
            ordered.insert(ordered.index(earlier), later)
            challenged.append(later)
    return ordered


def _type_of(head: Revision) -> str:
    return head.content.category.casefold() or "fact"
