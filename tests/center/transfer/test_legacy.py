import json
import stat

import pytest

from center.access.principal import OPERATOR
from center.vault.assets import Read
from center.vault.listing import List
from gateway.errors import CannotStart
from tests.support.center import center_in, on_disk, user_of

TEA = {"id": "1", "vault": "default", "title": "Tea", "body": "Green\r\nand hot"}
PLAN = {"id": "1", "vault": "Work", "title": "Plan", "body": "Zürich"}


def place(folder, document):
    text = document if isinstance(document, str) else json.dumps(document)
    (folder / "memories.json").write_text(text, encoding="utf-8")


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"memories": [TEA, PLAN]}),
        "\ufeff\r\n" + json.dumps([TEA, PLAN, TEA], indent=1).replace("\n", "\r\n"),
    ],
    ids=["wrapped", "bare, with a BOM and CRLF"],
)
async def test_it_is_imported_with_its_ids_and_vaults_and_then_set_aside(tmp_path, caplog, text):
    place(tmp_path, text)
    async with center_in(tmp_path) as center:
        for record in (TEA, PLAN):
            user = await user_of(center, record["vault"])
            asset = await user.run(Read("1"))
            assert (asset.title, asset.body) == (record["title"], record["body"])
            assert asset.author.subject == "system" and await user.find(asset.title) == ["1"]
    backup = tmp_path / "memories.json.bak"
    assert backup.read_bytes() == text.encode() and stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert not (tmp_path / "memories.json").exists() and "plain text" in caplog.text


async def test_what_was_imported_is_skipped_even_after_an_edit(tmp_path):
    place(tmp_path, [TEA])
    async with center_in(tmp_path) as center:
        await (await user_of(center)).save("edited", "1")
    (tmp_path / "memories.json.bak").unlink()
    place(tmp_path, [TEA, TEA | {"id": "2", "body": "new"}])
    async with center_in(tmp_path) as center:
        listed = await (await user_of(center)).run(List())
    assert {each.id: each.body for each in listed.assets} == {"1": "edited", "2": "new"}


async def test_a_fault_stops_the_start_and_changes_nothing(tmp_path):
    place(tmp_path, [TEA])
    async with center_in(tmp_path):
        pass
    for document, cause in [
        ([PLAN], "bak is in the way"),
        ("{", "not valid UTF-8 JSON"),
        ({"notes": []}, "`memories`"),
        ([PLAN, {"title": "x"}], "`id`"),
        ([PLAN, {"id": "2"}], "Item 2: .*title or a body"),
        ([PLAN, TEA | {"vault": "a/b"}], "Item 2: A vault's name"),
        ([PLAN, PLAN | {"body": "other"}], "two different memories"),
        ([PLAN, TEA | {"body": "other"}], "another memory with the id 1"),
    ]:
        place(tmp_path, document)
        with pytest.raises(CannotStart, match=cause):
            async with center_in(tmp_path):
                pass
        assert (tmp_path / "memories.json").exists()
        assert on_disk(tmp_path, "select name, sequence from vaults") == [("default", 1)]
        (tmp_path / "memories.json.bak").unlink(missing_ok=True)


async def test_a_locked_store_leaves_the_file_alone_and_says_so(tmp_path, caplog):
    async with center_in(tmp_path) as center:
        await center.locking.lock(OPERATOR)
    place(tmp_path, [TEA])
    async with center_in(tmp_path):
        assert (tmp_path / "memories.json").exists() and "not imported" in caplog.text
