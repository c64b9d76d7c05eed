"""The two kinds of part: keywords and vectors. Naming one does not load NumPy."""

import unicodedata
from collections.abc import Callable
from typing import TYPE_CHECKING

import msgspec

from center.access.fence import Fence
from center.search.embedder import Embedder
from center.search.kept_parts import FENCED, Series
from center.search.languages import stemmer_version
from center.vault.ledger import Ledger

if TYPE_CHECKING:
    from center.search.keyword_part import KeywordPart
    from center.search.vector_part import VectorPart


class KeywordSeries(Series["KeywordPart"]):
    """Each fence has its own, so that no score or correction depends on what is outside it."""

    def __init__(self, ledger: Ledger, fence: Fence | None) -> None:
        self._ledger, self._fence = ledger, fence
        blinded = ledger.keys.fingerprint(msgspec.json.encode(("index", fence))).hex()
        self.name = FENCED + blinded if fence else "keywords"
        self.made_by = f"{stemmer_version()} {unicodedata.unidata_version}"

    async def read(
        self,
        after: int,
        until: int,
        previous: "KeywordPart | None",
        check_wanted: Callable[[], None],
    ) -> "KeywordPart":
        from center.search.keyword_part import PartReader

        usual = previous.usual_languages if previous else ()
        return await PartReader(self._fence, usual, check_wanted).read(self._ledger, after, until)

    def decode(self, raw: bytes) -> "KeywordPart":
        from center.search.keyword_part import KeywordPart

        return msgspec.msgpack.decode(raw, type=KeywordPart)


class VectorSeries(Series["VectorPart"]):
    """All fences share it. An index takes only the vectors of its own notes."""

    def __init__(self, ledger: Ledger, embedder: Embedder) -> None:
        self._ledger, self._embedder = ledger, embedder
        self.name, self.made_by = "vectors", embedder.model.tag

    async def read(
        self,
        after: int,
        until: int,
        previous: "VectorPart | None",
        check_wanted: Callable[[], None],
    ) -> "VectorPart":
        from center.search.vector_part import read_vectors

        check_wanted()
        return await read_vectors(self._embedder, self._ledger, after, until)

    def decode(self, raw: bytes) -> "VectorPart":
        from center.search.vector_part import VectorPart

        return msgspec.msgpack.decode(raw, type=VectorPart)
