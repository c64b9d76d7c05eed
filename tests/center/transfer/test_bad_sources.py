"""A source that cannot be read is refused by name. One bad item costs only itself."""

import os
import stat
import struct
import tracemalloc
import zipfile

import pytest

from center.errors import Invalid, TooLarge
from center.transfer.sources import tree
from center.transfer.sources.detection import read_path
from tests.support.exports import (
    FILES,
    HOME,
    NOTION,
    PNG,
    by_title,
    read,
    reasons,
    write_folder,
    zipped,
)

MIB = 1024**2
OWN = '{"memories_export":1}\n{"id":"a","body":"Tea"}\n'


def claiming(archive, size):
    """The archive, with its last entry's unpacked size forged."""
    forged = bytearray(archive)
    struct.pack_into("<I", forged, archive.rindex(b"PK\1\2") + 24, size)
    return bytes(forged)


def encrypted(archive):
    forged = bytearray(archive)
    forged[archive.rindex(b"PK\1\2") + 8] |= 1
    return bytes(forged)


REFUSED = {
    "empty.json": (" \n", "is empty"),
    "photo.png": (PNG, "not UTF-8"),
    "utf16.txt": ("Likes tea".encode("utf-16"), "not UTF-8"),
    "nul.txt": ("Likes\0tea", "NUL bytes"),
    "latin1.txt": ("Zürich".encode("latin-1"), "not UTF-8"),
    "page.txt": ("<!doctype html>", "none of the formats"),
    "table.csv": ("a,b\n1,2", "none of the formats"),
    "package.json": ('{"name": "x", "version": "1"}', "none of the formats"),
    "error.json": ('{"results": "denied"}', "no list of memory items"),
    "textless.json": ('[{"memory": ""}]', "has no text"),
    "oversized.json": ('{"success": false, "oversized": true}', "failed AgentMemory.*too large"),
    "cut.json": (FILES["agentmemory.json"][:-40], "cut short"),
    "cut.jsonl": (FILES["memory.jsonl"][:-9], "cut short.*line 6"),
    "own.jsonl": (OWN, "last line is missing"),
    "later.jsonl": ('{"memories_export":2}\n{"end":0}', "this version"),
    "comma.json": ('[\n{"memory": "Tea"}\n{}]', "not valid JSON at line 3"),
    "deep.json": ("[" * 100_000, "nested too deeply"),
    "spaces.txt": ("[" + " " * MIB + '"', "cut short"),
    "cut.zip": (zipped(NOTION)[:-30], "cut short"),
    "text.zip": ("Likes tea", "damaged"),
    "locked.zip": (encrypted(zipped({"a.md": "Tea"})), "encrypted"),
    "photos.zip": (zipped({"a.png": PNG, "b.csv": "1", ".DS_Store": ""}), "no Markdown notes"),
    "nested.zip": (zipped({"a.zip": zipped({"b.zip": zipped(NOTION)})}), "no Markdown notes"),
    "names.zip": (zipped({"XX.md": "Tea"}).replace(b"XX", b"\x81\x82"), "names.*not UTF-8"),
    "bzip2.zip": (zipped({"a.md": "Tea"}, zipfile.ZIP_BZIP2), "compression"),
    "lzma.zip": (zipped({"a.md": "Tea"}, zipfile.ZIP_LZMA), "compression"),
    "bomb.zip": (claiming(zipped({"a.md": "Tea"}), 2**31), "more than 1 GiB"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(name):
    content, cause = REFUSED[name]
    with pytest.raises((Invalid, TooLarge), match=f"^{name}: .*{cause}.*Nothing was imported"):
        read(content, name)


@pytest.mark.parametrize("name", ["mem0.json", "memories.zip"])
def test_a_format_that_was_named_wrongly_is_refused(name):
    content = FILES.get(name) or zipped({"memories.json": FILES["mem0.json"]})
    with pytest.raises(Invalid, match=f"{name}: .*agentmemory"):
        read(content, name, "agentmemory")


def test_a_missing_or_oversized_file_is_refused_unread(tmp_path):
    with pytest.raises(Invalid, match=r"big\.json: No such file"):
        read_path(path := tmp_path / "big.json")
    path.touch()
    os.truncate(path, tree.MAX_BYTES + 1)
    with pytest.raises(TooLarge, match=r"big\.json: It is larger than 1 GiB"):
        read_path(path)


@pytest.mark.parametrize("entry", ["../a.md", "b/../../a.md", "/a.md", "..\\a.md", "C:\\a.md"])
def test_an_escaping_path_refuses_the_whole_archive(entry):
    archive = zipped({"Good.md": "Tea", entry: "Bad"})
    for content in (archive, zipped({"Part-1.zip": archive})):
        with pytest.raises(Invalid, match=r"notes\.zip: .*a\.md' points outside the archive"):
            read(content, "notes.zip")


def test_a_bomb_that_lies_about_its_size_is_not_unpacked():
    bomb = claiming(zipped({"a.md": b"a" * 32 * MIB}), 100)
    tracemalloc.start()
    try:
        with pytest.raises(Invalid, match="damaged"):
            read(bomb, "bomb.zip")
        assert tracemalloc.get_traced_memory()[1] < 4 * MIB
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("limit", "value"), [("MAX_ENTRIES", 5), ("MAX_BYTES", 5000)])
def test_the_caps_hold_for_a_folder_and_across_inner_archives(limit, value, monkeypatch, tmp_path):
    monkeypatch.setattr(tree, limit, value)
    notes = {f"{number}.md": "a" * 1000 for number in range(3)}
    assert len(read(zipped(notes), "a.zip").records) == 3
    others = {f"more/{name}": text for name, text in notes.items()}
    with pytest.raises(TooLarge, match=r"a\.zip: .*in parts"):
        read(zipped({"1.zip": zipped(notes), "2.zip": zipped(others)}), "a.zip")
    with pytest.raises(TooLarge, match="in parts"):
        read_path(write_folder(tmp_path, notes | others))


def test_links_and_special_files_are_not_followed(tmp_path):
    write_folder(tmp_path, {"notes/Good.md": "Tea", "outside/Secret.md": "Hidden"})
    (tmp_path / "notes/Link.md").symlink_to(tmp_path / "outside/Secret.md")
    (tmp_path / "notes/folder").symlink_to(tmp_path / "outside")
    os.mkfifo(tmp_path / "notes/Pipe.md")
    link = zipfile.ZipInfo("Link.md")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    archive = zipped({"Good.md": "Tea", link: "../outside/Secret.md"})
    for reading in (read_path(tmp_path / "notes"), read(archive, "notes.zip")):
        assert list(by_title(reading)) == ["Good"]
        assert "not followed" in reasons(reading.skipped)["Link.md"]


def test_a_bad_file_in_a_folder_costs_only_itself(tmp_path):
    causes = {
        "Latin.md": "not UTF-8",
        f"Table {HOME}.csv": "not valid CSV",
        "film.mp4": "16 MiB",
        "a/" * 40 + "a": "too long or too deep",
    }
    files = {"Good.md": "Tea", "Latin.md": b"\xfc", f"Table {HOME}.csv": 'a\n"b', "film.mp4": ""}
    write_folder(tmp_path, files | {"a/" * 60 + "Deep.md": "Tea"})
    os.truncate(tmp_path / "film.mp4", 16 * MIB + 1)
    reading = read_path(tmp_path)
    skipped = reasons(reading.skipped)
    assert list(by_title(reading)) == ["Good"] and skipped.keys() == causes.keys()
    assert all(cause in skipped[name] for name, cause in causes.items())


def test_a_bad_item_costs_only_itself():
    large, escaped = {"memory": "a" * (16 * MIB + 1)}, {"memory": "\1" * 5 * MIB}
    reading = read([{"memory": "Tea"}, 7, {"memory": ["x"]}, {"memory": "Tea"}, large, escaped])
    causes = ["not an object", "must be text", "repeats", "16 MiB", "24 MiB"]
    assert list(by_title(reading)) == ["Tea"]
    assert all(cause in each.why for cause, each in zip(causes, reading.skipped, strict=True))


def test_a_wide_heading_does_not_multiply_a_table():
    table = "h" * 100_000 + "\n" + "1\n" * 1000
    reading = read(zipped({f"Table {HOME}.csv": table}), "a.zip")
    assert by_title(reading)["Table"].body.count("h: 1") == 1000


def test_a_line_lost_from_an_export_is_noticed():
    assert "2 records were exported" in read(OWN + '{"end":2}', "a.jsonl").warnings[0].why
