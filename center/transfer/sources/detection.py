"""Tells a source's format from its content, and reads all of it."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from math import inf
from pathlib import Path, PurePath

from center.errors import Invalid, TooLarge
from center.transfer.sources import (
    agentmemory,
    claude,
    claude_bundle,
    documents,
    json_text,
    jsonl,
    logseq,
    markdown,
    mem0,
    memory_service,
    notion,
    pasted,
    reference,
)
from center.transfer.sources.document_reader import kind_of
from center.transfer.sources.reading import Reading, item_of, text_of
from center.transfer.sources.tree import MAX_BYTES, File, Tree

_JSON_READERS: dict[str, Callable[[object, Reading], None]] = {
    "agentmemory": agentmemory.read,
    "mcp-memory": reference.read,
    "mem0": mem0.read,
    "mcp-memory-service": memory_service.read,
    "claude": claude.read,
    "jsonl": jsonl.read,
}
FORMATS = (*_JSON_READERS, "markdown", "list", documents.FORMAT)
_JSON_START = re.compile(r'\s*+(\{|\[\s*+([{"]|\]?\s*+\Z))')


def read_path(path: Path, format: str | None = None, name: str | None = None) -> Reading:
    """Read a file or a folder into records.

    `name` tells this source from others. It defaults to the folder's or the file's name.
    """
    with _naming(str(path)):
        if path.is_dir():
            reading = Reading(name or _printable(path.resolve().name), format or "")
            if found := claude_bundle.read_folder(path, format, reading.name):
                return _checked(found)
            tree = Tree(reading)
            tree.add_folder(path)
            return _checked(_read_tree(tree))
        # Before the size is checked, since most of that export is never read.
        if path.is_file() and (
            found := claude_bundle.read_zip(path, format, name or _printable(path.stem))
        ):
            return _checked(found)
        if path.stat().st_size > MAX_BYTES:
            raise TooLarge("It is larger than 1 GiB. Import it in parts.")
        if path.suffix.lower() in markdown.SUFFIXES:  # The same note as when its folder is read.
            name = name or _printable(path.resolve().parent.name)
        with path.open("rb") as file:
            data = file.read(path.stat().st_size or MAX_BYTES + 1)
        if documents.is_document(path.name, data, format):
            name = name or _printable(path.resolve().parent.name)
        return _checked(_read_file(data, PurePath(_printable(path.name)), format, name))


def read_upload(
    data: bytes,
    file_name: str,
    format: str | None = None,
    name: str | None = None,
    *,
    seconds_for_documents: float = inf,
) -> Reading:
    with _naming(file_name):
        path = PurePath(PurePath(file_name).name)
        found = claude_bundle.read_zip(BytesIO(data), format, name or path.stem)
        return _checked(found or _read_file(data, path, format, name, seconds_for_documents))


def read_own_export(lines: Iterable[bytes], file_name: str, name: str | None = None) -> Reading:
    """Read our own export a line at a time, which takes a fraction of `read_upload`'s memory."""
    with _naming(file_name):
        reading = Reading(name or PurePath(file_name).stem, "jsonl")
        numbered = (pair for pair in enumerate(lines, 1) if not pair[1].isspace())
        jsonl.read([json_text.parse(text_of(line).rstrip(), n) for n, line in numbered], reading)
        return _checked(reading)


@contextmanager
def _naming(file_name: str) -> Iterator[None]:
    try:
        yield
    except (Invalid, TooLarge) as error:
        raise type(error)(
            "{file_name}: {reason} Nothing was imported.", file_name=file_name, reason=error
        ) from None
    except OSError as error:
        raise Invalid(
            "{file_name}: {reason}. Nothing was imported.",
            file_name=file_name,
            reason=error.strerror or error,
        ) from None
    except RecursionError:
        raise Invalid(
            "{file_name}: It is nested too deeply. Nothing was imported.", file_name=file_name
        ) from None


def _printable(name: str) -> str:
    return name.encode(errors="replace").decode()


def _checked(reading: Reading) -> Reading:
    if reading.skipped and not reading.records:
        first = reading.skipped[0]
        raise Invalid(
            "Read as {format}, it has nothing to keep. {item}: {reason}",
            format=reading.format,
            item=first.item,
            reason=first.phrase,
        )
    return reading


def _read_file(
    data: bytes,
    path: PurePath,
    format: str | None,
    name: str | None,
    seconds_for_documents: float = inf,
) -> Reading:
    if len(data) > MAX_BYTES:
        raise TooLarge("It is larger than 1 GiB. Import it in parts.")
    notion.refuse_html([path.name])
    reading, suffix = Reading(name or path.stem, format or ""), path.suffix.lower()
    if suffix != ".zip" and documents.is_document(path.name, data, format):
        return documents.read_alone(path, data, reading, format)
    if data.startswith((b"PK\3\4", b"PK\5\6")) or suffix == ".zip":
        tree = Tree(reading)
        tree.add_zip(BytesIO(data))
        # A zip of a folder is that folder.
        tops = {each.partition("/")[0] for each in tree.files}
        if len(tops) == 1 and (top := tops.pop()) not in tree.files and not _is_notion(top):
            reading.name = name or top
            tree.files = {k.removeprefix(f"{top}/"): file for k, file in tree.files.items()}
        return _read_tree(tree, seconds_for_documents)
    text = text_of(data)
    if not text.strip():
        raise Invalid("It is empty.")
    reading.format = format or _text_format(text, suffix)
    is_bulleted_note = not format and reading.format == "list" and suffix in markdown.SUFFIXES
    if is_bulleted_note and logseq.is_page(path.stem, text):
        reading.format, reading.list_keys = "markdown", pasted.sampled_keys(text)
    if reading.format == "list":
        pasted.read(text, reading)
    elif reading.format == "markdown":
        file_name = path.name if suffix in markdown.SUFFIXES else f"{path.stem}.md"
        markdown.read({file_name: File(data, None)}, reading)
    else:
        _read_json(text, reading)
    return reading


def _is_notion(folder: str) -> bool:
    return bool(re.search(r" [0-9a-f]{32}$", folder))


def _read_tree(tree: Tree, seconds_for_documents: float = inf) -> Reading:
    reading = tree.reading
    notion.refuse_html(tree.files)
    if any(p.lower().endswith(markdown.SUFFIXES) or notion.NAME.fullmatch(p) for p in tree.files):
        if reading.format not in ("", "markdown"):
            raise Invalid(
                "It holds Markdown notes, not the format {format}.", format=reading.format
            )
        reading.format = "markdown"
        markdown.read(tree.files, reading)
        documents.add_texts(reading, seconds=seconds_for_documents)
    elif "memories.json" in tree.files and reading.format in ("", "mem0"):  # OpenMemory's export.
        _read_json(text_of(tree.files["memories.json"].data), reading)
    elif any(map(kind_of, tree.files)) and reading.format in ("", "markdown", documents.FORMAT):
        reading.format = documents.FORMAT
        markdown.read(tree.files, reading)
        documents.add_texts(reading, seconds=seconds_for_documents)
    else:
        raise Invalid("It holds no {format} notes.", format=reading.format or "Markdown")
    return reading


def _text_format(text: str, suffix: str) -> str:
    """Tell a text's format. It is empty for JSON, whose format shows once it is parsed."""
    if suffix in markdown.SUFFIXES:
        is_list = not text.lstrip().startswith("---") and pasted.is_only_a_list(text)
        return "list" if is_list and not logseq.says_private(text) else "markdown"
    if suffix in (".json", ".jsonl", ".ndjson") or _JSON_START.match(text):
        return ""
    if suffix not in ("", ".txt", ".text") or text.lstrip().startswith("<"):
        raise Invalid(
            "It is in none of the formats that can be imported: {formats}. "
            "For one memory a line, choose the format list.",
            formats=", ".join(FORMATS),
        )
    return "list"


def _read_json(text: str, reading: Reading) -> None:
    document = json_text.parse(text)
    reading.format = reading.format or _json_format(document)
    _JSON_READERS[reading.format](document, reading)


def _json_format(document: object) -> str:
    first = item_of(document[0] if isinstance(document, list) and document else document)
    if jsonl.MARK in first:
        return "jsonl"
    if str(first.get("type")).lower() in ("entity", "relation"):
        return "mcp-memory"
    if memory_service.is_export(first):
        return "mcp-memory-service"
    if claude.is_memory(document):
        return "claude"
    if "chat_messages" in first:
        raise claude_bundle.no_memories()
    is_agentmemory = {"version", "memories"} <= first.keys() and "user" not in first
    if is_agentmemory or agentmemory.is_failure(first):
        return "agentmemory"
    if document == [] or first.keys() & {"results", "memories", "items", "memory", "content"}:
        return "mem0"
    raise Invalid(
        "It is in none of the formats that can be imported: {formats}.", formats=", ".join(FORMATS)
    )
