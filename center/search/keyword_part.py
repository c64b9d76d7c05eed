"""The keywords of the notes in one stretch of a vault's sequence: what an index is made of."""

import asyncio
from array import array
from collections.abc import Callable, Iterable

import msgspec
import numpy as np
from numpy.typing import NDArray

from center.access.fence import Fence
from center.pace import Pace
from center.search.languages import language_of
from center.search.runs import COUNT_BITS, MAX_COUNT, Entries, Hashes, StoredRun, hashes_of
from center.search.text import languages_to_stem, pieces, word_count
from center.search.vocabulary import Numbering, Vocabulary
from center.search.word_lists import joined_lists, word_list
from center.vault.content import Content, project_key
from center.vault.dates import Days, days_of
from center.vault.fencing import is_inside
from center.vault.ledger import Ledger
from center.vault.revision import StoredRevision

NOTE = np.dtype(
    [("sequence", "i8"), ("time", "i8"), ("length", "f4"), ("terms", "u4"), ("language", "u2")]
)
HEADLINE_WEIGHT = 3
_BATCH = 64  # Few enough for SQLite to read without a trip to a thread.
_MAX_CHANGES, _MAX_CHARACTERS = 8192, 2 * 2**20
_MAX_VOCABULARY, _MAX_STAGED = 30_000, 400_000
_WORTH_A_THREAD = 8192  # Terms.


def labels_of(project: str, tags: Iterable[str], category: str) -> dict[str, str]:
    projects = {f"project:{project_key(project)}": project} if project else {}
    types = {f"type:{category.casefold()}": category} if category else {}
    return projects | types | {f"tag:{tag.casefold()}": tag for tag in tags}


class KeywordPart(msgspec.Struct):
    """Its slots count from zero. It needs no other part to be read."""

    until: int = 0
    """The sequence that it ends with."""
    is_full: bool = False
    assets: list[str] = []
    notes: bytes = b""
    """A `NOTE` for each asset."""
    terms: StoredRun = StoredRun(b"", bytes(4), b"", b"", b"")
    labels: dict[str, tuple[str, bytes]] = {}
    days: dict[int, Days] = {}
    expiries: dict[int, int] = {}
    successors: dict[int, str] = {}
    languages: list[str] = []
    stemmed_in: set[str] = set()
    usual_languages: tuple[str, ...] = ()
    """What a note that follows is stemmed in, if it is too terse to tell."""
    ended: list[str] = []
    """Assets whose versions in earlier parts no longer count."""
    purged: list[str] = []

    @property
    def sequences(self) -> NDArray[np.int64]:
        return np.frombuffer(self.notes, NOTE)["sequence"]


class PartBuilder:
    """Makes one part, of notes whose terms are staged by their numbers in `vocabulary`."""

    def __init__(self) -> None:
        self.part = KeywordPart()
        self.vocabulary = Vocabulary()
        self.term_count = 0
        self._numberings: dict[tuple[str, ...], Numbering] = {}
        self._notes: list[tuple[int, int, float, int, int]] = []
        self._labels: dict[str, tuple[str, array[int]]] = {}
        self._staged, self._staged_slots = array("I"), array("I")
        self._counted: list[tuple[Hashes, Entries, bytes]] = []

    @property
    def should_count(self) -> bool:
        return len(self.vocabulary) > _MAX_VOCABULARY or len(self._staged) > _MAX_STAGED

    def numbering(self, languages: tuple[str, ...]) -> Numbering:
        if languages not in self._numberings:
            self._numberings[languages] = Numbering(self.vocabulary, languages)
            self.part.stemmed_in.update(languages)
        return self._numberings[languages]

    def stage(self, numbers: bytes) -> None:
        """Add terms to the note that is being read."""
        count = len(numbers) // self._staged.itemsize
        self._staged.frombytes(numbers)
        self._staged_slots += array("I", [len(self._notes)]) * count
        self.term_count += count

    def end_note(
        self, asset: str, sequence: int, content: Content, length: float, language: str
    ) -> None:
        part, slot = self.part, len(self._notes)
        if language not in part.languages:
            part.languages.append(language)
        part.assets.append(asset)
        self._notes.append((sequence, content.text_time, length, 0, part.languages.index(language)))
        labels = labels_of(content.project, content.tags, content.category or "fact")
        for label, name in labels.items():
            holders = self._labels[label][1] if label in self._labels else array("i")
            holders.append(slot)
            self._labels[label] = name, holders
        if content.date:
            part.days[slot] = days_of(content.date)
        if content.expires:
            part.expiries[slot] = content.expires
        if content.superseded_by:
            part.successors[slot] = content.superseded_by

    def count(self) -> None:
        """Turn what is staged into arrays, and start a new vocabulary, which is costly to hold."""
        pairs = np.array(self._staged_slots, np.int64) << 32 | np.array(self._staged, np.int64)
        pairs, counts = np.unique(pairs, return_counts=True)
        entries = (pairs >> 32 << COUNT_BITS | np.minimum(counts, MAX_COUNT)).astype(np.uint32)
        hashes = hashes_of(self.vocabulary)[pairs & 0xFFFFFFFF]
        self._counted.append((hashes, entries, word_list(self.vocabulary)))
        self.vocabulary, self._numberings = Vocabulary(), {}
        self._staged, self._staged_slots = array("I"), array("I")

    def finish(self) -> KeywordPart:
        self.count()
        part, (hashes, entries, lists) = self.part, zip(*self._counted, strict=True)
        words = lists[0] if len(lists) == 1 else joined_lists(lists)
        part.terms = StoredRun.of(np.concatenate(hashes), np.concatenate(entries), words)
        notes, held = np.array(self._notes, NOTE), np.frombuffer(part.terms.entries, np.uint32)
        notes["terms"] = np.bincount(held >> COUNT_BITS, minlength=len(notes))
        part.notes = notes.tobytes()
        part.labels = {key: (name, held.tobytes()) for key, (name, held) in self._labels.items()}
        return part


class PartReader:
    """Reads one part from the ledger. Other requests get their turns meanwhile."""

    def __init__(
        self,
        fence: Fence | None,
        usual_languages: tuple[str, ...],
        check_wanted: Callable[[], None] = lambda: None,
    ) -> None:
        self._fence = fence
        self._check_wanted = check_wanted
        self._builder = PartBuilder()
        self._builder.part.usual_languages = usual_languages
        self._characters, self._pace = 0, Pace()

    async def read(self, ledger: Ledger, after: int, until: int) -> KeywordPart:
        """Read the heads between two sequences, or as many of the first as a part holds."""
        builder, reached = self._builder, after
        asked, until = until, min(until, after + _MAX_CHANGES)
        while reached < until and self._characters < _MAX_CHARACTERS:
            await self._give_way()
            changes = await ledger.changes(reached, min(_BATCH, until - reached))
            for change in changes:
                if change.stamp.sequence <= until:
                    await self._take(change)
                reached = min(change.stamp.sequence, until)
                if self._characters >= _MAX_CHARACTERS:
                    break
            if not changes:
                reached = until
        builder.part.until, builder.part.is_full = reached, reached < asked
        is_large = builder.term_count > _WORTH_A_THREAD
        return await asyncio.to_thread(builder.finish) if is_large else builder.finish()

    async def _take(self, change: StoredRevision) -> None:
        stamp, content, part = change.stamp, change.content, self._builder.part
        if stamp.position > 1:
            part.ended.append(stamp.asset)
        if content is None:
            part.purged += [] if change.damaged else [stamp.asset]
        elif content.is_ordinary and is_inside(self._fence, content) and not stamp.deleted:
            start = f"{content.title} {content.body[:1000]}"
            languages = languages_to_stem(start, part.usual_languages)
            part.usual_languages = languages or part.usual_languages
            headline = content.title, *content.aliases, *content.tags
            texts = content.body, content.notes, content.category, content.project, *content.files
            length = await self._stage(headline, languages, HEADLINE_WEIGHT)
            length += await self._stage((*texts, content.date), languages, 1)
            self._builder.end_note(stamp.asset, stamp.sequence, content, length, language_of(start))

    async def _stage(self, texts: Iterable[str], languages: tuple[str, ...], weight: int) -> float:
        """Stage the terms of these texts, and return their length in words."""
        builder, length = self._builder, 0.0
        for piece in pieces("\n".join(filter(None, texts))):
            builder.stage(builder.numbering(languages).of(piece) * weight)
            length += word_count(piece)
            self._characters += len(piece)
            if builder.should_count:
                await asyncio.to_thread(builder.count)
            await self._give_way()
        return length

    async def _give_way(self) -> None:
        await self._pace.rest_if_due()
        self._check_wanted()
