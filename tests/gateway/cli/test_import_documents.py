from pathlib import Path

import pytest

from tests.center.transfer.test_documents import PARAGRAPH
from tests.gateway.cli import test_import_export
from tests.support.documents import docx, pdf
from tests.support.exports import write_folder

cli, url = test_import_export.cli, test_import_export.url
join, me = test_import_export.join, test_import_export.me


def test_a_document_is_the_same_alone_and_in_its_folder(me):
    write_folder(Path("papers"), {"a.pdf": pdf("boiler"), "b.docx": docx("roof")})
    assert me.imports("papers/a.pdf") == (2, 0, 0)
    assert me.ok("import", "papers/b.docx", "--private")["warnings"] == []
    assert me.imports("papers") == (0, 0, 4)
    texts = {each.body: each.private for each in me.records() if each.kind == "memory"}
    assert texts == {"boiler": False, "roof": True}


def test_a_file_from_an_earlier_import_needs_the_flag(me):
    write_folder(Path("papers"), {"a.txt": "tea"})
    file = {"key": "markdown:papers/a.txt", "kind": "file", "title": "a.txt", "source": "a.txt"}
    me.rpc("import", records=[file | {"body": "dGVh"}], source="papers")
    [skipped] = me.ok("import", "papers")["skipped"]
    assert "--make-searchable" in skipped["why"]
    assert me.imports("papers", "--make-searchable") == (1, 0, 1)


@pytest.mark.parametrize(
    ("name", "text", "format"),
    [
        ("lease.txt", f"{PARAGRAPH}\n\nAlso: {PARAGRAPH}", "document"),
        ("2024_03_01.md", "- Sowed dill\n- Rain", "markdown"),
    ],
    ids=["prose", "logseq"],
)
def test_a_file_that_once_came_as_a_list_stays_one(me, join, name, text, format):
    Path(name).write_text(text)
    assert join().ok("import", name)["format"] == format
    assert me.imports(name, "--format", "list") == (2, 0, 0)  # As the first releases read it.
    again = me.ok("import", name)
    assert (again["added"], again["unchanged"]) == (0, 2)
    assert f"choose the format {format}" in again["warnings"][0]["why"]
    assert me.ok("import", name, "--format", format)["added"]
