"""Reads an uploaded export in a process of its own, with little memory and time.

A small file can unpack or parse into gigabytes. Whatever its trick, only that process dies.
The file goes there in pieces and the records come back in pieces, so neither is held twice.
"""

import asyncio
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from subprocess import DEVNULL, PIPE
from typing import BinaryIO

import msgspec

from center.errors import Invalid, TooLarge
from center.transfer.keyed_text import KeyedText
from center.transfer.record import Record
from center.transfer.sources import jsonl
from center.transfer.sources.detection import read_own_export, read_upload
from center.transfer.sources.reading import Reading

MAX_ITEMS = 50_000
MAX_OWN_EXPORT_BYTES = 100 * 1024**2
"""It is parsed a line at a time. All the bodies that a server holds are at most 128 MiB."""
MAX_OTHER_BYTES = 64 * 1024**2
"""Packed or unpacked."""
_MAX_MEMORY_BYTES = 512 * 1024**2
_MAX_SECONDS, _SECONDS_FOR_DOCUMENTS = 60, 40
_PIECE_BYTES, _LENGTH_BYTES = 1024**2, 4
# Memory is what an import costs, and that is the process's, however many apps it serves.
# Accounts have a turn of their own, so that strangers cannot keep the owner waiting.
_ACCOUNTS_TURN, _OTHERS_TURN = asyncio.Lock(), asyncio.Lock()


class Upload(msgspec.Struct, frozen=True):
    data: bytes
    name: str
    format: str | None
    source: str | None = None
    """As `memories import --name`."""


class _Head(msgspec.Struct, frozen=True):
    """What the reader sends first: a reading without its records, which follow, or a refusal."""

    reading: Reading | None = None
    refusal: KeyedText | None = None


def turn_of(is_account: bool) -> asyncio.Lock:
    return _ACCOUNTS_TURN if is_account else _OTHERS_TURN


def check_size(data: bytes) -> None:
    if len(data) > _max_bytes(data):
        raise too_much()


def too_much() -> TooLarge:
    return TooLarge(
        "This holds too much to import here. The limit is {items:,} items, and {own} MiB for a "
        "download from Memories or {other} MiB, unpacked, for anything else. Import it in parts, "
        "or run `memories import` on it, which takes up to 1 GiB.",
        items=MAX_ITEMS,
        own=MAX_OWN_EXPORT_BYTES // 1024**2,
        other=MAX_OTHER_BYTES // 1024**2,
    )


async def read_in_subprocess(upload: Upload) -> Reading:
    reader = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", __name__, stdin=PIPE, stdout=PIPE, stderr=DEVNULL
    )
    assert reader.stdin and reader.stdout  # noqa: S101
    try:
        async with asyncio.timeout(_MAX_SECONDS):
            with suppress(ConnectionError):  # It stops reading at the first fault, and says why.
                await _send(upload, reader.stdin)
            return await _receive(reader.stdout)
    except TimeoutError:
        raise too_much() from None
    except asyncio.IncompleteReadError:
        raise Invalid("This could not be read here. Try it with `memories import`.") from None
    finally:
        with suppress(ProcessLookupError):
            reader.kill()
        await reader.communicate()


async def _send(upload: Upload, pipe: asyncio.StreamWriter) -> None:
    pipe.write(_framed(msgspec.structs.replace(upload, data=b"")))
    for start in range(0, len(upload.data), _PIECE_BYTES):
        pipe.write(upload.data[start : start + _PIECE_BYTES])
        await pipe.drain()
    pipe.close()


async def _receive(pipe: asyncio.StreamReader) -> Reading:
    async def frame() -> bytes:
        return await pipe.readexactly(int.from_bytes(await pipe.readexactly(_LENGTH_BYTES)))

    head = await asyncio.to_thread(msgspec.msgpack.decode, await frame(), type=_Head)
    if head.reading is None:
        raise Invalid("{reason}", reason=head.refusal and head.refusal.phrase())
    while record := msgspec.msgpack.decode(await frame(), type=Record | None):
        head.reading.records[record.id or record.key or ""] = record
    return head.reading


def _framed(value: object) -> bytes:
    encoded = msgspec.msgpack.encode(value)
    return len(encoded).to_bytes(_LENGTH_BYTES) + encoded


def _max_bytes(start: bytes) -> int:
    return MAX_OWN_EXPORT_BYTES if jsonl.starts_own(start) else MAX_OTHER_BYTES


def _read(pipe: BinaryIO) -> Reading:
    length = int.from_bytes(pipe.read(_LENGTH_BYTES))
    upload = msgspec.msgpack.decode(pipe.read(length), type=Upload)
    first = pipe.readline()
    if jsonl.starts_own(first) and upload.format in (None, "jsonl"):
        reading = read_own_export(chain([first], pipe), upload.name, upload.source)
    else:
        reading = read_upload(
            first + pipe.read(),
            upload.name,
            upload.format,
            upload.source,
            seconds_for_documents=_SECONDS_FOR_DOCUMENTS,
        )
    parts = (replace(reading, records={}), *reading.records.values())
    is_too_large = sum(len(_framed(part)) for part in parts) > _max_bytes(first)
    if is_too_large or len(reading.records) + len(reading.skipped) > MAX_ITEMS:
        raise too_much()
    return reading


def _reply_to(pipe: BinaryIO) -> Iterator[object]:
    """A reading, its records and None; or the reason why there is none."""
    try:
        reading = _read(pipe)
    except Invalid as error:
        return iter([_Head(refusal=KeyedText.of(error))])
    except (TooLarge, MemoryError):
        reading = None  # The memory is free only once this block is left.
    if reading is None:
        return iter([_Head(refusal=KeyedText.of(too_much()))])
    return chain([_Head(replace(reading, records={}))], reading.records.values(), [None])


if __name__ == "__main__":
    if sys.platform == "linux":  # No other system enforces it.
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
    sys.stdout.buffer.writelines(map(_framed, _reply_to(sys.stdin.buffer)))
