"""Holds a vault's records for one export, with its attachments on disk instead of in memory."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import IO

import msgspec

from center.transfer.record import Record


class Spool(Mapping[str, Record]):
    """Records by id. Of one that comes twice, the last counts."""

    def __init__(self, records: Iterable[Record], scratch: IO[bytes]) -> None:
        self._scratch = scratch
        self._held: dict[str, Record | range] = {}
        for record in records:
            self._held[record.id or ""] = (
                self._put_away(record) if record.kind == "file" else record
            )

    def _put_away(self, record: Record) -> range:
        start = self._scratch.seek(0, os.SEEK_END)
        return range(start, start + self._scratch.write(msgspec.json.encode(record)))

    def __getitem__(self, asset: str) -> Record:
        if isinstance(held := self._held[asset], Record):
            return held
        self._scratch.seek(held.start)
        return msgspec.json.decode(self._scratch.read(len(held)), type=Record)

    def __iter__(self) -> Iterator[str]:
        return iter(self._held)

    def __len__(self) -> int:
        return len(self._held)
