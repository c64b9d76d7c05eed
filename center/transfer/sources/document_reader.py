"""Reads documents' text within limits of time and memory, so that a bad one costs only itself."""

import sys
from contextlib import AbstractContextManager, suppress
from pathlib import PurePath
from subprocess import DEVNULL, PIPE, Popen
from typing import IO

import msgspec

from center.errors import Invalid, TooLarge
from center.transfer.keyed_text import KeyedText
from center.transfer.sources.reading import text_of
from center.vault.content import MAX_BODY_BYTES

MAX_MEMORY_BYTES = 512 * 1024**2
MAX_SECONDS = 30.0
_MIN_SECONDS = 0.5
_LENGTH_BYTES = 4
_KINDS = {
    ".txt": "text",
    ".text": "text",
    ".pdf": "pdf",
    ".docx": "word",
    ".doc": "old word",
    ".html": "html",
    ".htm": "html",
    ".xhtml": "html",
}


class Job(msgspec.Struct, frozen=True):
    kind: str
    data: bytes
    seconds: float


class Extracted(msgspec.Struct, frozen=True):
    text: str = ""
    problem: KeyedText | None = None
    """Why there is no text, or what is missing from it."""


def kind_of(name: str) -> str | None:
    """Tell a document's kind by its name. None if it is no document."""
    return _KINDS.get(PurePath(name).suffix.lower())


def too_demanding() -> TooLarge:
    return TooLarge(
        "Reading it took more than {seconds} seconds or {mib} MiB of memory. Split it, or save "
        "it as text.",
        seconds=int(MAX_SECONDS),
        mib=MAX_MEMORY_BYTES // 1024**2,
    )


class DocumentReader(AbstractContextManager["DocumentReader"]):
    """One process parses document after document. If one kills it, the next gets a new one."""

    def __init__(self) -> None:
        self._parser: Popen[bytes] | None = None

    def __exit__(self, *_: object) -> None:
        self._stop()

    def read_within(self, seconds: float, kind: str, data: bytes) -> Extracted | None:
        """Read in less than the usual time. None if that was too little."""
        if kind == "text" or seconds >= MAX_SECONDS:
            return self.read(kind, data)
        if seconds < _MIN_SECONDS:
            return None
        found = self.read(kind, data, seconds)
        return None if found.problem == KeyedText.of(too_demanding()) else found

    def read(self, kind: str | None, data: bytes, seconds: float | None = None) -> Extracted:
        try:
            found = self._read(kind, data, seconds or MAX_SECONDS)
            if not (found.text or found.problem):
                raise Invalid("It has no text.")
            if len(found.text.encode()) > MAX_BODY_BYTES:
                raise TooLarge("Its text is larger than 16 MiB.")
        except (Invalid, TooLarge) as error:
            return Extracted(problem=KeyedText.of(error))
        return found

    def _read(self, kind: str | None, data: bytes, seconds: float) -> Extracted:
        if kind is None:
            raise Invalid("Only .txt, .pdf, .docx and .html files can be searched.")
        if kind == "old word":
            raise Invalid("An old Word file (.doc) cannot be read. Save it as .docx or PDF.")
        if kind == "text":
            return Extracted(text_of(data).strip())
        self._parser = self._parser or Popen(
            [sys.executable, "-P", "-m", "center.transfer.sources.extracting"],
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
        )
        assert self._parser.stdin and self._parser.stdout  # noqa: S101
        with suppress(BrokenPipeError, msgspec.DecodeError):
            send(self._parser.stdin, Job(kind, data, seconds))
            found = msgspec.msgpack.decode(receive(self._parser.stdout), type=Extracted)
            if not found.text:
                self._stop()  # A parser that failed may still hold its memory.
            return found
        self._stop()
        raise too_demanding()

    def _stop(self) -> None:
        parser, self._parser = self._parser, None
        if parser:
            with suppress(BrokenPipeError), parser:
                parser.kill()


def send(pipe: IO[bytes], value: Job | Extracted) -> None:
    encoded = msgspec.msgpack.encode(value)
    pipe.writelines((len(encoded).to_bytes(_LENGTH_BYTES), encoded))
    pipe.flush()


def receive(pipe: IO[bytes]) -> bytes:
    """Read what one `send` wrote. It is empty once the other side has ended."""
    return pipe.read(int.from_bytes(pipe.read(_LENGTH_BYTES)))
