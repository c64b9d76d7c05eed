"""Lists pairs of memories that may repeat or contradict each other, and settles one."""

from typing import Annotated, Literal

import msgspec
from msgspec import UNSET, Meta, UnsetType, structs

from center.access.rights import Right
from center.errors import Conflict, Invalid
from center.search.index_view import IndexView
from center.search.rivals import Claim
from center.vault.content import Content, Id, Line
from center.vault.labels import Selection
from center.vault.listing import Cursor, Summary, cursor_of, place_of
from center.vault.operation import Operation, Written
from center.vault.revision import Revision
from center.vault.superseding import supersede
from center.vault.vault import Vault

Choice = Literal["keep_both", "keep_newer", "keep_older", "merge"]

# What one page may cost, whatever the vault's size.
_MOST_EXAMINED, _MOST_CHARACTERS = 200, 4 * 1024 * 1024
_RIVALS_OF_EACH = 3
_WORTH_ASKING = 0.4
"""Above the likeness that a save reports: here each wrong guess costs a person a decision."""
_MOST_LABELS, _MOST_IDS = 256, 4096


class Pair(msgspec.Struct, frozen=True):
    newer: Summary
    older: Summary
    seen: str
    """Stands for what the two say now. `settle` takes it."""


class Pairs(msgspec.Struct, frozen=True):
    pairs: list[Pair]
    next: str | None


class Review(Operation[Pairs], tag="review", frozen=True):
    """Pair each current memory with the older one that it most likely repeats or contradicts, if
    any. Pages go back in time, and each has its likeliest pair first. A page examines at most 200
    memories, so it may be empty: pass `next` as `cursor` until it is null.
    """

    needs = Right.READ
    limit: Annotated[int, Meta(ge=1, le=100)] = 10
    cursor: Cursor | None = None

    async def run(self, vault: Vault) -> Pairs:
        index = await IndexView.open(vault)
        current = Selection(by_text_time=True, current_at=vault.now)
        heads, after = await vault.newest(current, _MOST_EXAMINED, place_of(self.cursor))
        found, characters = list[tuple[float, Pair]](), 0
        for head in filter(_is_plain_text, heads):
            rivals = await index.similar(head.stamp.asset, head.content, _RIVALS_OF_EACH)
            characters += sum(len(rival.content.body) for rival, _ in rivals)
            for rival, score in rivals:
                # Only the newer of the two lists the pair, so that no other page has it too.
                if score >= _WORTH_ASKING and _is_plain_text(rival) and _is_older(rival, head):
                    for whole in await index.uncut([rival]):
                        found.append((score, _pair(vault, head, whole)))
                        characters += len(whole.content.body) - len(rival.content.body)
                    break
            is_full = len(found) == self.limit or characters > _MOST_CHARACTERS
            if is_full and head is not heads[-1]:
                after = head.content.text_time, vault.marker(head.stamp)
                break
        found.sort(key=lambda scored: -scored[0])
        return Pairs([pair for _, pair in found], cursor_of(after))


class ReviewPair(Operation[Pair], tag="review_pair", frozen=True):
    """Read two current memories as a pair for `settle`."""

    needs = Right.READ
    newer: Id
    older: Id

    async def run(self, vault: Vault) -> Pair:
        return _pair(vault, *await _both(vault, self.newer, self.older))


class Settle(Operation[Written], tag="settle", frozen=True):
    """Settle a pair from `review`, and return the memory that stays. `keep_both` never lists the
    pair again. `keep_newer` and `keep_older` mark the other as outdated. `merge` gives the newer
    `body` and the tags of both, and marks the older. With the pair's `seen`, it is refused if
    either says something else by now.
    """

    needs = Right.READ | Right.WRITE
    destructive = True
    newer: Id
    older: Id
    choice: Choice
    seen: Line = ""
    body: str = ""
    title: Line | UnsetType = UNSET

    async def run(self, vault: Vault) -> Written:
        if self.choice == "merge" and not self.body.strip():
            raise Invalid("A merge needs the text that replaces both.")
        if self.choice != "merge" and (self.body or self.title):
            raise Invalid("Only a merge takes a new text or title.")
        newer, older = await _both(vault, self.newer, self.older)
        if self.seen and self.seen != _seen(vault, newer, older):
            raise Conflict("This pair has changed since you saw it. Look at it again.")
        if self.choice == "keep_both":
            return Written.of(await _kept_apart(vault, newer, older))
        kept, replaced = (older, newer) if self.choice == "keep_older" else (newer, older)
        if self.choice == "merge":
            title = newer.content.title if self.title is UNSET else self.title
            merged = _merged(newer.content, older.content)
            kept = await vault.save(structs.replace(merged, title=title, body=self.body), newer)
        elif replaced.content.pinned and not kept.content.pinned:
            kept = await vault.save(structs.replace(kept.content, pinned=True), kept)
        await supersede(vault, kept, [replaced.stamp.asset])
        return Written.of(kept)


async def _both(vault: Vault, newer_id: str, older_id: str) -> tuple[Revision, Revision]:
    if newer_id == older_id:
        raise Invalid("A pair is two different memories.")
    newer, older = await vault.head(newer_id), await vault.head(older_id)
    if not (_is_plain_text(newer) and _is_plain_text(older)):
        raise Invalid("Private memories, files, secrets and structured cards are not reviewed.")
    if newer.content.is_outdated(vault.now) or older.content.is_outdated(vault.now):
        raise Conflict("One of the two is outdated by now, so there is nothing left to settle.")
    if newer.content.text_time < older.content.text_time:
        raise Conflict("The one given as older was written last. Look at the pair again.")
    return newer, older


def _pair(vault: Vault, newer: Revision, older: Revision) -> Pair:
    return Pair(Summary.of(newer), Summary.of(older), _seen(vault, newer, older))


def _is_plain_text(head: Revision) -> bool:
    """A structured card's text comes from its fields, so a merge could not rewrite it."""
    return head.content.is_ordinary and not head.content.form


def _is_older(one: Revision, other: Revision) -> bool:
    return Claim(one, None).order < Claim(other, None).order


def _seen(vault: Vault, newer: Revision, older: Revision) -> str:
    """Digest what a choice rests on. Revisions would not do: one memory may be in several pairs,
    and settling the first must not make the others stale.
    """
    said = [(c.title, c.body, c.date, c.expires) for c in (newer.content, older.content)]
    state = ("review", said, _are_kept_apart(newer, older))
    return vault.storage.keys.fingerprint(msgspec.json.encode(state))[:4].hex()


def _are_kept_apart(one: Revision, other: Revision) -> bool:
    return (
        one.stamp.asset in other.content.distinct_from
        or other.stamp.asset in one.content.distinct_from
    )


async def _kept_apart(vault: Vault, newer: Revision, older: Revision) -> Revision:
    """Mark only the newer, so that restoring one revision takes the choice back."""
    if _are_kept_apart(newer, older):
        return newer
    distinct = (*newer.content.distinct_from, older.stamp.asset)[-_MOST_IDS:]
    return await vault.save(structs.replace(newer.content, distinct_from=distinct), newer)


def _merged(newer: Content, older: Content) -> Content:
    known = {tag.casefold() for tag in newer.tags}
    tags = (*newer.tags, *(tag for tag in older.tags if tag.casefold() not in known))
    if len(tags) > _MOST_LABELS:
        raise Invalid("Together they have over {most} tags. Remove some first.", most=_MOST_LABELS)
    return structs.replace(
        newer,
        tags=tags,
        files=tuple(dict.fromkeys((*newer.files, *older.files)))[:_MOST_LABELS],
        distinct_from=tuple(dict.fromkeys((*older.distinct_from, *newer.distinct_from)))[
            -_MOST_IDS:
        ],
        pinned=newer.pinned or older.pinned,
        category=newer.category or older.category,
        project=newer.project or older.project,
        date=newer.date or older.date,
        # What held for good must not expire with the other.
        expires=max(newer.expires, older.expires) if newer.expires and older.expires else 0,
    )


OPERATIONS = (Review, ReviewPair, Settle)
