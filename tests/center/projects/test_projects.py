"""One project has one name, whatever it is called, and a rename or a merge can be taken back."""

import secrets

import msgspec
import pytest

from center.access.fence import Fence, covers
from center.errors import Conflict, Forbidden, Invalid, NotFound
from center.history.reading import ArchiveHistory
from center.history.restoring import Reapply
from center.projects.names import close_to, name_in, without_credentials
from center.projects.operations import (
    ProjectAlias,
    ProjectList,
    ProjectMerge,
    ProjectRename,
    ProjectTakeBack,
    ProjectUnalias,
)
from center.projects.registry import renamed
from center.search.operations import Facets, Search
from center.transfer.operations import Export, Import
from center.transfer.record import Record
from center.vault import writing
from center.vault.assets import Delete, Read
from center.vault.content import Content
from center.vault.listing import List
from center.vault.vault import Vault
from mcp_tools.vault.backend import VaultTools
from tests.support.center import user_of
from tests.support.doors import within
from tests.support.vaults import as_owner, encoded, inside

pytest_plugins = ["tests.support.postgres", "tests.support.vaults"]

PATH = "/Users/me/code/ledgerly"
URL = "https://me:ghp_" + "aB3dE6gH9" * 4 + "@github.com/me/ledgerly.git"


async def call(user, tool, **arguments):
    tools = VaultTools(user.center.dispatcher, None)
    return (await tools.call(user.caller, tool, arguments)).structured_content


async def counts(user):
    return {each.name: each.count for each in (await user.run(ProjectList())).projects}


async def found_in(user, project, **options):
    listed = {each.id for each in (await user.run(List(project=project, **options))).assets}
    assert listed == {h.id for h in (await user.run(Search("tea", 99, project, **options))).results}
    return listed


@pytest.mark.parametrize(
    "given",
    [
        PATH,
        URL,
        "~/code/ledgerly/",
        "./ledgerly",
        "/srv/ledgerly/.git",
        "/srv/ledgerly/src/..",
        r"C:\Users\me\ledgerly",
        r"\\server\share\ledgerly",
        "file:///C:/code/ledgerly",
        "git@github.com:me/ledgerly.git",
        "git@nas:ledgerly",
        "nas:me/ledgerly.git",
        "ssh://git@example.test:2222/me/ledgerly.git/",
        "https://me:pass/word@example.test/ledgerly?token=1",
        "https://github.com/me/ledgerly/tree/main",
        "https://gitlab.com/group/sub/ledgerly/-/issues",
        "github.com/me/ledgerly",
    ],
)
def test_a_path_or_a_git_url_names_its_project(given):
    assert name_in(given) == name_in(without_credentials(given)) == "ledgerly"


@pytest.mark.parametrize("name", ["CI/CD", "Q3: plans", "me@home", "next.js", "@acme/ui", "/", "."])
def test_a_name_stays_as_it_is(name):
    assert name_in(name) == name


def test_close_names_are_typos_and_longer_forms():
    others = ["Ledgerly", "ledgerly-api", "legderly", "therapy", "led"]
    assert close_to("ledgerly", others) == ["ledgerly-api", "legderly"]


async def test_a_save_resolves_its_project_and_says_when_it_starts_a_close_one(assistant):
    for given in ("ledgerly", PATH, URL):
        saved = await call(assistant, "memory_save", content="Likes tea", project=given)
        assert (saved["memory"]["project"], saved.get("hint")) == ("ledgerly", None)
    assert await found_in(assistant, URL) == {saved["memory"]["id"]}
    first = await call(assistant, "memory_save", content="Port 80", project="ledgerly-api")
    assert 'close to ["ledgerly"]' in first["hint"]
    assert "hint" not in await call(assistant, "memory_save", content="Go", project="ledgerly-api")


async def test_what_was_stored_under_a_path_is_found_and_moved(owner):
    async def as_released(vault):
        draft = writing.Draft(Content(body="old tea", project=PATH))
        [old] = await writing.append(vault.unchecked_ledger, [draft], vault.caller.author, 1)
        return old.stamp.asset

    both = {await inside(owner, as_released), await owner.save("new tea", project="ledgerly")}
    for given in ("ledgerly", PATH, URL):
        assert await found_in(owner, given) == both
    assert (await owner.run(Facets())).projects == await counts(owner) == {"ledgerly": 2}
    assert (await call(owner, "memory_save", content="old tea", project=PATH))["duplicate"]
    assert (await owner.run(ProjectRename("ledgerly", "books"))).count == 2
    assert await found_in(owner, PATH) == await found_in(owner, "books") == both


async def test_an_alias_tells_two_folders_of_one_name_apart(owner):
    await owner.run(ProjectAlias("shop", "/work/shop/api"))
    assert "ghp_" not in (await owner.run(ProjectAlias("shop", URL))).name
    for given in ("/work/shop/api/src", "git@github.com:me/ledgerly.git", "/work/bank/api"):
        await owner.save("tea", project=given)
    assert await counts(owner) == {"shop": 2, "api": 1}
    for refused in (ProjectAlias("shop", "API"), ProjectAlias("api", URL)):
        with pytest.raises(Conflict):
            await owner.run(refused)
    await owner.run(ProjectUnalias(URL))
    assert await found_in(owner, URL) == set()


async def test_a_merge_makes_nothing_look_new_and_is_taken_back_with_later_edits(assistant, owner):
    note = await assistant.save("tea", project="ledgerly-api")
    scan = await owner.save(encoded(b"scan"), kind="file", title="Scan", project="ledgerly-api")
    await assistant.save("more tea", project="ledgerly")
    await owner.run(ProjectAlias("ledgerly-api", "backend"))
    before, listed = await owner.run(Read(note)), await owner.run(ProjectList())
    merged = await owner.run(ProjectMerge("ledgerly-api", "ledgerly"))
    after = await owner.run(Read(note))
    assert (after.project, after.written_by) == ("ledgerly", assistant.caller.author)
    assert (after.written_at, after.updated_at) == (before.written_at, before.updated_at)
    assert len(await found_in(assistant, "backend")) == 2
    await assistant.save("green tea", note)
    assert (await owner.run(ProjectTakeBack(merged.change))).count == 2
    assert (await owner.run(ProjectTakeBack(merged.change))).count == 0
    assert await owner.run(ProjectList()) == listed
    assert (await owner.run(Read(note))).body == "green tea"
    assert (await owner.run(Read(scan))).body == encoded(b"scan")


async def test_fences_follow_renames_but_not_merges(owner):
    async def fence(*names):
        return await inside(owner, lambda vault: renamed(vault.storage, names))

    await owner.save("tea", project="a")
    await owner.save("tea", project="c")
    first = await owner.run(ProjectRename("a", "b"))
    second = await owner.run(ProjectMerge("b", "c"))
    third = await owner.run(ProjectRename("c", "d"))
    assert await fence("a", "b", "c") == ("b", "b", "d")
    assert len(await found_in(owner, "a")) == 2
    with pytest.raises(Conflict, match="Take that back first"):
        await owner.run(ProjectTakeBack(first.change))
    for done in (third, second, first):
        await owner.run(ProjectTakeBack(done.change))
    assert await counts(owner) == {"a": 1, "c": 1}
    assert await fence("a", "b", "c", "d") == ("a", "b", "c", "d")


async def test_what_returns_from_the_trash_joins_its_renamed_project(owner):
    await owner.save("tea", project="a")
    gone = await owner.save("old tea", project="a")
    await owner.run(Delete(gone))
    await owner.run(ProjectRename("a", "b"))
    assert [each.id for each in (await owner.run(List(project="b", deleted=True))).assets] == [gone]
    await owner.run(Reapply(gone, (await owner.run(ArchiveHistory(gone))).revisions[0].revision))
    assert (await owner.run(Read(gone))).project == "b"


async def test_bad_moves_are_refused(assistant, owner):
    await owner.save("tea", project="a")
    await owner.save("tea", project="b")
    for user, operation, error in [
        (owner, ProjectRename("a", "B"), Conflict),
        (owner, ProjectMerge("a", "a"), Conflict),
        (owner, ProjectMerge("a", "z"), NotFound),
        (owner, ProjectTakeBack("z"), NotFound),
        (assistant, ProjectRename("a", "z"), Forbidden),
    ]:
        with pytest.raises(error):
            await user.run(operation)
    await owner.run(ProjectRename("a", "A"))
    assert await counts(owner) == {"A": 1, "b": 1}


async def test_export_and_import_carry_aliases_once(assistant, owner):
    await owner.save("tea", project="a")
    await owner.run(ProjectRename("a", "b"))
    assert [record.part for record in (await assistant.run(Export())).records] == [None]
    sent = msgspec.json.encode((await owner.run(Export())).records)
    records = (*msgspec.json.decode(sent, type=list[Record]), Record(key="k", body="tea"))
    other = as_owner(await user_of(owner.center, secrets.token_hex(8)))
    for result in ("added", "unchanged"):
        imported = await other.run(Import(records, project="/code/b"))
        assert {each.result for each in imported.outcomes} == {result}
    assert len(await found_in(other, "a")) == 2


async def test_a_hidden_project_shows_in_no_alias_list_or_hint(assistant, owner, monkeypatch):
    await owner.save("tea", project="therapy")
    await owner.run(ProjectAlias("therapy", "tuesdays"))
    sees = Vault.sees
    monkeypatch.setattr(Vault, "sees", lambda vault, c: sees(vault, c) and c.project != "therapy")
    for project in ("tuesdays", "therapi"):
        saved = await call(assistant, "memory_save", content=project, project=project)
        assert "therapy" not in str(saved)
    assert await counts(assistant) == {"tuesdays": 1, "therapi": 1}


async def test_the_general_memories_join_a_project_only_when_asked(assistant):
    general = [await assistant.save(f"tea {number}") for number in range(3)]
    own = await assistant.save("tea", project="a")
    for number in range(4):
        await assistant.save(f"tea {number}", project="b")
    assert await found_in(assistant, "a") == {own}
    assert await found_in(assistant, "a", include_general=True) == {own, *general}
    page = await assistant.run(List(2, project="a", include_general=True))
    rest = await assistant.run(List(2, page.next, project="a", include_general=True))
    assert [each.id for each in page.assets + rest.assets] == [own, *general[::-1]]
    for query in ("tea", "*"):
        asked = {"query": query, "project": "a", "include_general": True}
        assert len((await call(assistant, "memory_recall", **asked))["results"]) == 4


async def test_a_projects_context_has_its_old_decisions_and_nothing_of_another(assistant):
    await assistant.save("Money is in cents", project="ledgerly", category="decision")
    await assistant.save("Short commit subjects", category="preference")
    notes = [Record(key=f"n{n}", body=f"Note {n}", project="ledgerly") for n in range(30)]
    other = {"project": "elsewhere", "category": "preference", "pinned": True}
    notes += [Record(key=f"o{n}", body=f"Elsewhere {n}", **other) for n in range(120)]
    await assistant.run(Import(tuple(notes)))
    context = await call(assistant, "memory_context", project=PATH, format="lean")
    assert "elsewhere" not in str(context).lower()
    assert "Money is in cents" in context["decisions"][0]
    assert "Short commit subjects" in context["preferences"][0]
    assert (len(context["recent"]), context["projects"]) == (10, ["ledgerly"])


async def test_a_name_that_was_tried_and_taken_back_opens_no_fence(owner):
    await owner.save("tea diary", project="therapy")
    done = await owner.run(ProjectRename("therapy", "work"))
    await owner.run(ProjectTakeBack(done.change))
    assert not (await within(owner, "work").run(List())).assets


async def test_a_fence_on_a_merged_name_cannot_save_into_the_other_project(owner):
    await owner.save("tea", project="old")
    await owner.save("more tea", project="main")
    await owner.run(ProjectMerge("old", "main"))
    with pytest.raises(Forbidden, match="old is now another project's alias"):
        await within(owner, "old").save("planted")


async def test_taking_a_merge_back_empties_the_other_projects_trash_of_it(owner):
    gone = await owner.save("tea diary", project="therapy")
    await owner.save("tea prices", project="shop")
    done = await owner.run(ProjectMerge("therapy", "shop"))
    await owner.run(Delete(gone))
    await owner.run(ProjectTakeBack(done.change))
    assert not (await within(owner, "shop").run(List(deleted=True))).assets
    assert [each.project for each in (await owner.run(List(deleted=True))).assets] == ["therapy"]


async def test_a_path_in_a_fence_is_its_last_folder_from_the_start(owner):
    assert Fence.of([PATH, URL]) == Fence(("ledgerly",))
    assert not covers(Fence.of(["homework"]), Fence.of(["/home/work"]))
    with pytest.raises(Invalid, match="is not a project's name"):
        Fence.of(["/homework/_"])
    await owner.save("tea")
    await owner.save("more tea", project="shop")
    await owner.run(ProjectRename("shop", "_"))
    with pytest.raises(Forbidden):
        await within(owner, "shop").save("general tea")
