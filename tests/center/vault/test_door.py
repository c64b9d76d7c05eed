"""`Vault.sees` decides what a caller may know of, and few modules can go around it."""

import ast
from pathlib import Path

import msgspec
import pytest

from center.errors import Forbidden, NotFound
from center.history.reading import History
from center.history.restoring import Undo
from center.search.operations import Facets, Retrieve, Search
from center.transfer.operations import Export
from center.vault.revision_reader import RevisionReader
from center.vault.vault import Vault
from tests.support.vaults import encoded, inside

pytest_plugins = ["tests.support.postgres", "tests.support.vaults"]

ROOT = Path(__file__).parents[3]
RAW_USERS = {
    "center/store/counting.py": "Counts a vault's rows by kind for its owner, and opens none.",
    "center/store/clearing.py": "Deletes a deleted vault's rows, and opens none.",
    "center/credentials/naming.py": "Finds deleted secrets' cards, and asks `sees` about each.",
    "center/center.py": "Builds the indexes, and reads nothing from them.",
    "center/history/activity.py": "Counts all revisions, so it asks for `whole_ledger`.",
    "center/history/erasing.py": "Erases even what no longer opens. It asks for `whole_ledger`.",
    "center/history/purging.py": "Finds even what no longer opens. It asks for `whole_ledger`.",
    "center/history/verifying.py": "Checks every signature, so it asks for `whole_ledger`.",
    "center/history/restoring.py": "Picks a writer's stamps. `Reversal` reads their content.",
    "center/hooks/outbox.py": "Finds purged assets to drop their notices, and opens none.",
    "center/links/indexes.py": "One index serves all callers. `LinkView` checks what comes out.",
    "center/moving_secrets.py": "Stores a secret for a caller who sees none, and returns nothing.",
    "center/projects/moving.py": "Finds what a merge wrote, so it asks for `whole_ledger`.",
    "center/projects/registry.py": "Reads the aliases for `Vault`, and asks `sees` about each.",
    "center/search/index_view.py": "Hands the ledger to the index, and checks what comes out.",
    "center/search/indexes.py": "One index serves all of a vault's callers.",
    "center/search/vault_index.py": "Builds that index.",
    "center/search/keeper.py": "Keeps that index's parts in the background, for no caller.",
    "center/search/kept_parts.py": "Seals, stores and opens those parts.",
    "center/search/series.py": "Hands the ledger to the two that make them.",
    "center/search/keyword_part.py": "Makes a part of that index from the notes in a fence.",
    "center/search/vector_part.py": "Makes a part of that index from stored vectors.",
    "center/search/meaning.py": "Loads that index's vectors.",
    "center/search/embedder.py": "Computes those vectors in the background, for no caller.",
    "center/transfer/legacy.py": "The server's own import of an old file, for no caller.",
    "gateway/storage/verifying.py": "The operator's check of a whole store, for no caller.",
}
RAW_ATTRIBUTES = {"ledger", "unchecked_ledger", "whole_ledger"}
RAW_IMPORTS = {
    "center.vault.ledger.Ledger",
    "center.vault.ledger.STAMPS",
    "center.vault.ledger",
    "center.vault.writing",
    "center.vault.writing.append",
    "center.vault.writing.erase",
    "center.vault.revision.opened_content",
    "center.vault.revision.opened_part",
    "center.store.tables.assets",
    "center.store.tables.revisions",
    "center.search.vault_index.VaultIndex",
    "center.search.indexes.Indexes",
}


def is_raw(node):
    match node:
        case ast.Attribute(attr=name) if name in RAW_ATTRIBUTES:
            return True
        case ast.Attribute(value=ast.Name(id="tables"), attr="assets" | "revisions"):
            return True
        case ast.ImportFrom(module=module, names=names):
            return any(f"{module}.{each.name}" in RAW_IMPORTS for each in names)
        case ast.Import(names=names):
            return any(each.name in RAW_IMPORTS for each in names)
    return False


def test_only_the_named_modules_reach_content_unchecked():
    found = {
        path.relative_to(ROOT).as_posix()
        for package in ("center", "gateway", "mcp_tools")
        for path in (ROOT / package).rglob("*.py")
        if not path.is_relative_to(ROOT / "center/vault")
        and any(map(is_raw, ast.walk(ast.parse(path.read_bytes()))))
    }
    assert found == set(RAW_USERS)


@pytest.mark.parametrize(("hidden", "shown"), [("therapy", "work"), ("", "work"), ("therapy", "")])
async def test_narrowing_the_one_rule_narrows_every_result(assistant, monkeypatch, hidden, shown):
    secret = await assistant.save("tea marker", project=hidden, tags=("marker", "shared"))
    await assistant.save("tea for all", project=shown, tags=("shared",))
    undo = Undo(0, connection=assistant.caller.author.connection, dry_run=True)
    reads = [Search("tea"), Retrieve("tea"), Facets(), Export(), undo]
    for read in reads:
        assert b"marker" in msgspec.json.encode(await assistant.run(read))

    sees = Vault.sees
    monkeypatch.setattr(Vault, "sees", lambda vault, it: sees(vault, it) and it.project != hidden)

    for read in reads:
        result = msgspec.json.encode(await assistant.run(read)).decode()
        assert "marker" not in result
        assert secret not in result
        assert "tea for all" in result or read == Facets()
    names = await assistant.run(Facets())
    assert (names.projects, names.tags) == ({shown: 1} if shown else {}, {"shared": 1})
    with pytest.raises(NotFound):
        await assistant.run(History(secret))


async def test_a_hidden_file_gives_neither_content_nor_bytes(assistant, owner):
    asset = await owner.save(encoded(b"scan"), kind="file", title="Scan")
    head = await inside(owner, lambda vault: vault.head(asset))
    assert await inside(owner, lambda vault: vault.bytes_of(head)) == b"scan"

    found = await inside(assistant, lambda vault: RevisionReader(vault).head(asset))
    assert (found.hidden, found.content) == (True, None)
    with pytest.raises(NotFound):
        await inside(assistant, lambda vault: vault.bytes_of(head))


async def test_the_whole_ledger_is_refused_to_a_caller_who_sees_only_part(assistant):
    async def ask(vault):
        return vault.whole_ledger()

    with pytest.raises(Forbidden):
        await inside(assistant, ask)


async def test_a_released_program_still_reads_the_ledger(assistant):
    asset = await assistant.save("tea")
    assert (await inside(assistant, lambda vault: vault.ledger.head(asset))).content.body == "tea"
