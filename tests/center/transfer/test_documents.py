import textwrap

import pytest

from center.errors import Invalid
from center.transfer.sources import document_reader
from center.transfer.sources.detection import read_upload
from tests.support.documents import docx, pdf
from tests.support.exports import zipped

PARAGRAPH = (
    "The tenant shall keep the flat in good order and tell the landlord of any damage. Repairs to "
    "the roof and the walls are paid by the landlord. Notice is given in writing, three months "
    "before the end of a quarter."
)
OFFICE = b"\xd0\xcf\x11\xe0" + bytes(600)


def texts(reading):
    return {each.title: each.body for each in reading.records.values() if each.kind == "memory"}


def test_each_kind_gives_its_text_and_links_to_its_file():
    page = "<meta charset=gbk><style>p{}</style><script>x()</script><h1>租约</h1><p>a_b<img src=x>"
    files = {
        "a.PDF": pdf("One", "Two"),
        "b.docx": docx("Één", "二"),
        "c.htm": page.encode("gbk"),
        "d.txt": "\ufeffOne\r\nTwo\r\n",
        "e.png": b"picture",
    }
    reading = read_upload(zipped(files), "papers.zip")
    assert texts(reading) == {
        "a.PDF": "One\n\nTwo",
        "b.docx": "Één\n\n二",
        "c.htm": "# 租约\n\na_b",
        "d.txt": "One\nTwo",
    }
    assert (reading.warnings, len(reading.records)) == ([], 9)
    for text in (each for each in reading.records.values() if each.kind == "memory"):
        [file] = (reading.records[key] for key in text.link_keys)
        assert (file.kind, file.title) == ("file", text.title)


@pytest.mark.parametrize(
    ("name", "data", "why"),
    [
        ("a.pdf", pdf(None), "probably scanned"),
        ("a.pdf", pdf("Secret", encrypted=True), "is encrypted"),
        ("a.pdf", pdf("Tea")[:60], "damaged or cut short"),
        ("a.doc", OFFICE, "Save it as .docx"),
        ("a.docx", OFFICE, "without a password"),
        ("a.html", b"<script>x()</script>", "no text"),
    ],
    ids=["scanned", "encrypted", "cut", "old", "locked", "empty"],
)
def test_a_lone_document_without_text_is_refused_with_the_cause(name, data, why):
    with pytest.raises(Invalid, match=why):
        read_upload(data, name)


def test_in_a_folder_it_is_kept_and_named_and_the_rest_is_read():
    files = {"a.pdf": pdf(None), "b.pdf": pdf("Tea", None)}
    reading = read_upload(zipped(files), "papers.zip")
    assert texts(reading) == {"a.pdf": "", "b.pdf": "Tea"}
    scanned, partly = reading.warnings
    assert "probably scanned" in scanned.why and partly.why.endswith("1 of 2.")


def test_a_document_that_takes_too_long_costs_only_itself(monkeypatch):
    with document_reader.DocumentReader() as reader:
        with monkeypatch.context() as patch:
            patch.setattr(document_reader, "MAX_SECONDS", 0.001)
            assert "took more than" in reader.read("html", b"<p>tea" * 10_000).problem.key
        assert reader.read("pdf", pdf("Tea")).text == "Tea"


def test_the_text_of_a_private_notes_attachment_is_private():
    files = {"n.md": "---\nprivate: true\n---\n![[a.txt]]", "a.txt": "Hidden", "b.txt": "Shown"}
    records = read_upload(zipped(files), "notes.zip").records.values()
    assert {each.body: each.private for each in records if each.category == "document"} == {
        "Hidden": True,
        "Shown": False,
    }


@pytest.mark.parametrize(
    ("text", "format"),
    [
        (f"Lease\n\n{PARAGRAPH}\n", "document"),
        (textwrap.fill(PARAGRAPH, 72), "document"),
        ("租户应当保持房屋整洁，如有损坏须及时告知房东。" * 6, "document"),
        (f"- {PARAGRAPH}\n[2024-01-02] - {PARAGRAPH}", "list"),
        ("Likes tea. Hates coffee. Has a cat.\nLives in Ghent", "list"),
        ("Has been learning the cello since the spring, with a teacher\nIs vegan.", "list"),
        ("has been learning the cello since the spring, with a teacher\n" * 3, "list"),
    ],
)
def test_a_lone_txt_is_a_list_unless_it_is_mostly_paragraphs(text, format):
    assert read_upload(text.encode(), "a.txt").format == format
    assert (
        read_upload(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(), "A.TXT").format == format
    )
    for chosen in ("list", "document"):
        assert read_upload(text.encode(), "a.txt", chosen).format == chosen


def test_documents_that_use_up_an_uploads_time_do_not_fail_it():
    files = {"a.html": b"<p>tea" * 10_000, "b.pdf": pdf("Tea"), "c.txt": "Milk", "n.md": "Note"}
    reading = read_upload(zipped(files), "papers.zip", seconds_for_documents=0.001)
    assert texts(reading) == {"c.txt": "Milk", "n": "Note"}  # No empty text replaces a stored one.
    assert [each.item for each in reading.warnings if "no time" in each.why] == ["a.html", "b.pdf"]
    assert len(reading.records) == 5
