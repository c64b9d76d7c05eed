"""Reads an uploaded export in a process of its own, with little memory and time.

A small file can unpack or parse into gigabytes. Whatever its trick, only that process dies.
"""

import asyncio
import sys
from contextlib import suppress
from subprocess import DEVNULL, PIPE

import msgspec

from center.errors import CenterError, Invalid, TooLarge
from center.transfer.sources.detection import read_upload
from center.transfer.sources.reading import Reading

MAX_ITEMS = 50_000
_MAX_READING_BYTES = 64 * 1024**2
_MAX_MEMORY_BYTES = 512 * 1024**2
_MAX_SECONDS = 60
_Refusal = tuple[str, dict[str, int | str]]
"""An error's key and parameters."""


class Upload(msgspec.Struct, frozen=True):
    data: bytes
    name: str
    format: str | None


async def read_in_subprocess(upload: Upload) -> Reading:
    reader = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", __name__, stdin=PIPE, stdout=PIPE, stderr=DEVNULL
    )
    try:
        async with asyncio.timeout(_MAX_SECONDS):
            reply, _ = await reader.communicate(msgspec.msgpack.encode(upload))
    except TimeoutError:
        raise _too_much() from None
    finally:
        with suppress(ProcessLookupError):
            reader.kill()
        await reader.wait()
    if reader.returncode:
        raise Invalid("This could not be read here. Try it with `memories import`.")
    outcome: Reading | _Refusal = await asyncio.to_thread(
        msgspec.msgpack.decode, reply, type=Reading | _Refusal
    )
    if isinstance(outcome, tuple):
        key, parameters = outcome
        raise Invalid(key, **parameters)
    return outcome


def _too_much() -> TooLarge:
    return TooLarge(
        "This holds too much to import here, where the limit is {limit:,} items and 64 MiB "
        "unpacked. Import it in parts, or with `memories import`.",
        limit=MAX_ITEMS,
    )


def _reply_to(upload: Upload) -> bytes:
    """A reading, or the reason why there is none."""
    with suppress(MemoryError):
        try:
            reading = read_upload(upload.data, upload.name, upload.format)
        except Invalid as error:
            return _encoded(error)
        except TooLarge:
            return _encoded(_too_much())
        reply = msgspec.msgpack.encode(reading)
        items = len(reading.records) + len(reading.skipped)
        if items <= MAX_ITEMS and len(reply) <= _MAX_READING_BYTES:
            return reply
    return _encoded(_too_much())


def _encoded(error: CenterError) -> bytes:
    parameters = {
        name: value if isinstance(value, int) else str(value)
        for name, value in error.parameters.items()
    }
    return msgspec.msgpack.encode((error.key, parameters))


if __name__ == "__main__":
    if sys.platform == "linux":  # No other system enforces it.
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
    sys.stdout.buffer.write(_reply_to(msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Upload)))
