"""Documents, alone or among notes: each is kept as a file, and its text as a memory."""

import re
from math import inf
from pathlib import PurePath
from time import monotonic
from unicodedata import east_asian_width, normalize

from center.errors import Invalid
from center.messages import Phrase
from center.transfer.record import TEXT_OF, Record
from center.transfer.sources import markdown, pasted
from center.transfer.sources.document_reader import DocumentReader, kind_of
from center.transfer.sources.reading import Reading, text_of
from center.transfer.sources.tree import File
from center.vault import file_bodies
from center.vault.document_text import CATEGORY

FORMAT = "document"
_PARAGRAPH_COLUMNS, _PARAGRAPH_SENTENCES = 200, 3
_LONG_COLUMNS = 400
_WRAPPED_COLUMNS = range(50, 121)
_SENTENCE_END = re.compile(r"[.!?:。！？：][\"'”’)）」]*$")
_BETWEEN_SENTENCES = re.compile(r"[.!?]\s+|[。！？](?=.)")
_CLAUSE = re.compile(r"\d+[.)]\s")
_JSON_START = re.compile(r'\s*+(\{|\[\s*+[{"])')
_NO_TIME = Phrase(
    "There was no time to read its text. Use Make searchable on the Files page, or import with "
    "--make-searchable."
)


def is_document(name: str, data: bytes, format: str | None) -> bool:
    """Say whether a lone file is a document. A .txt is one only if it is mostly prose."""
    if format:
        return format == FORMAT
    if (kind := kind_of(name)) != "text":
        return kind is not None
    text = text_of(data)
    return not _JSON_START.match(text) and _prose_length(text) * 2 > len(text)


def read_alone(path: PurePath, data: bytes, reading: Reading, format: str | None) -> Reading:
    """Read one document. Without its text there is no point in importing it, so that refuses."""
    reading.format, name = FORMAT, normalize("NFC", path.name)
    if name.lower().endswith(markdown.SUFFIXES):
        raise Invalid("It is a Markdown note. Choose the format markdown.")
    markdown.read({name: File(data, None)}, reading)
    add_texts(reading, otherwise="text")
    if reading.records and not all(record.body for record in reading.records.values()):
        raise Invalid("{reason}", reason=reading.warnings[-1].phrase)
    if kind_of(name) == "text" and not format:
        why = Phrase(
            "It is mostly paragraphs, so it was read as one document. For one memory a line, "
            "choose the format list."
        )
        reading.warn(name, why)
        reading.list_keys = pasted.sampled_keys(text_of(data))
    return reading


def add_texts(reading: Reading, otherwise: str | None = None, seconds: float = inf) -> None:
    """Add the text of each file that is a document. One that cannot be read is found by name.

    Files of our own export have ids, and their texts are in the export already.
    `seconds` is for all of them. Those that it does not suffice for are kept only as files.
    """
    records = list(reading.records.values())
    in_private_notes = {key for each in records if each.private for key in each.link_keys}
    until = monotonic() + seconds
    with DocumentReader() as reader:
        for file in records:
            if file.kind == "file" and file.key and (kind := kind_of(file.title) or otherwise):
                share = (until - monotonic()) / 2  # One that hangs leaves time for the next.
                found = reader.read_within(share, kind, file_bodies.decoded(file.body))
                if found is None:
                    reading.warn(file.source, _NO_TIME)
                    continue
                if found.problem:
                    reading.warn(file.source, found.problem.phrase())
                _add_text(reading, file, found.text, file.key in in_private_notes)


def _add_text(reading: Reading, file: Record, text: str, private: bool) -> None:
    reading.add(
        file.source,
        key=f"{TEXT_OF}{file.key}",
        title=file.title,
        body=text,
        source=file.source,
        category=CATEGORY,
        private=private,
        link_keys=[file.key],
        created_at=file.created_at,
    )


def _prose_length(text: str) -> int:
    """Count the characters in paragraphs: long lines of text, and sentences wrapped over lines."""
    total, wrapped = 0, list[str]()
    for line in map(str.strip, text.split("\n")):
        columns = sum(1 + (east_asian_width(char) in "WF") for char in line[:_LONG_COLUMNS])
        has_sentences = len(_BETWEEN_SENTENCES.split(line)) >= _PARAGRAPH_SENTENCES
        if pasted.is_only_a_list(line) and not _CLAUSE.match(line):
            wrapped = []
        elif columns >= (_PARAGRAPH_COLUMNS if has_sentences else _LONG_COLUMNS):
            total, wrapped = total + len(line), []
        elif _SENTENCE_END.search(line):
            # In a list that leaves out some full stops, the next line starts with a capital.
            following = [*wrapped[1:], line] if wrapped else []
            if sum(each[0].isupper() for each in following) * 2 < len(following):
                total += sum(map(len, (*wrapped, line)))
            wrapped = []
        elif columns in _WRAPPED_COLUMNS:
            wrapped.append(line)
        else:
            wrapped = []
    return total
