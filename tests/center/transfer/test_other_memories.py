"""The exports of mem0, mcp-memory-service, AgentMemory and Claude."""

import json
import zipfile

import pytest

from center.errors import Invalid
from center.transfer.sources import detection, tree
from center.transfer.sources.detection import read_path, read_upload
from tests.support.exports import MARCH_1, MARCH_2, MEMORY_SERVICE, read, write_folder, zipped

DASHBOARD = {
    "export_date": "2024-03-03T00:00:00.000Z",
    "total_memories": 1,
    "exported_memories": 1,
    "memories": MEMORY_SERVICE["memories"],
}
AGENTMEMORY = {
    "version": "0.9.29",
    "sessions": [{"id": "S1", "project": "shop"}],
    "observations": {"S1": [{"id": "o1", "sessionId": "S1", "narrative": "Ran the tests"}]},
    "memories": [{"id": "m1", "content": "Code freeze", "forgetAfter": "2024-03-02T00:00:00Z"}],
    "lessons": [
        {"id": "l1", "content": "Pin it", "context": "It broke", "tags": ["ci"], "project": "shop"},
        {"id": "l2", "content": "Retry", "deleted": True},
    ],
    "semanticMemories": [{"id": "f1", "fact": "Prices are in cents"}],
    "proceduralMemories": [
        {"id": "p1", "name": "Ship", "triggerCondition": "On Fridays", "steps": ["Test", "Test"]}
    ],
    "insights": [{"id": "i1", "title": "Speed", "content": "Small steps land"}],
}
ACCOUNT = {
    "conversations_memory": (
        "Goes by Bo.\n\n**Work context**\n\nKeeps bees.\n\n**Brief history**\n\n"
        "*Recent months*\n\nMoved to Ghent.\n\n*Earlier*\n\nTaught Latin."
    ),
    "project_memories": {"u1": "**Purpose**\n\nSells honey.", "u2": "## Purpose\nWrites a novel."},
    "account_uuid": "acct",
}
BUNDLE = {
    "memories.json": json.dumps([ACCOUNT]),
    "projects.json": json.dumps([{"uuid": "u1", "name": "Stall"}, {"uuid": "u2", "name": "Book"}]),
    "conversations.json": json.dumps([{"uuid": "c", "chat_messages": [{"text": "Hello"}]}]),
    "users.json": "[]",
}
REMEMBERED = [
    ("", "Goes by Bo.", ""),
    ("Work context", "Keeps bees.", ""),
    ("Brief history", "*Recent months*\n\nMoved to Ghent.\n\n*Earlier*\n\nTaught Latin.", ""),
    ("Purpose", "Sells honey.", "Stall"),
    ("Purpose", "Writes a novel.", "Book"),
]


def texts(reading):
    return [(each.title, each.body, each.project) for each in reading.records.values()]


def mem0(count):
    return [{"id": f"{n:032}", "memory": f"Fact {n}"} for n in range(count)]


@pytest.mark.parametrize(
    ("export", "is_warned"),
    [
        ({"results": mem0(20)}, True),
        (mem0(20), True),
        ({"results": mem0(19)}, False),
        ({"results": mem0(21)}, False),
        ({"results": mem0(20), "count": 20}, False),
        ({"memories": mem0(20), "user": {}}, False),
    ],
)
def test_mem0s_default_of_twenty_is_warned_of(export, is_warned):
    assert ["top_k" in each.why for each in read(export).warnings] == [True] * is_warned


def test_mem0s_expiry_and_run_are_kept():
    item = {"memory": "Away", "expiration_date": "2024-03-01", "run_id": "r1"}
    (record,) = read([item]).records.values()
    assert (record.expires, record.notes) == (MARCH_2 - 1, "run_id: r1")


def test_the_dashboards_export_gives_what_the_scripts_does():
    reading = read(DASHBOARD)
    assert (reading.format, reading.warnings) == ("mcp-memory-service", [])
    assert reading.records == read(MEMORY_SERVICE).records
    assert "1 of 7" in read(DASHBOARD | {"total_memories": 7}).warnings[0].why


def test_a_page_of_mcp_memory_services_api_is_not_taken_for_mem0():
    item = MEMORY_SERVICE["memories"][0] | {"content_hash": "ab"}
    reading = read({"memories": [item], "total": 3, "has_more": True})
    assert reading.records == read(MEMORY_SERVICE).records and "1 of 3" in reading.warnings[0].why


def test_agentmemory_gives_projects_expiry_and_what_it_learned():
    reading = read(AGENTMEMORY)
    assert texts(reading) == [
        ("", "Code freeze", ""),
        ("", "Ran the tests", "shop"),
        ("", "Pin it\n\nIt broke", "shop"),
        ("", "Prices are in cents", ""),
        ("Ship", "On Fridays\n\n1. Test\n2. Test", ""),
        ("Speed", "Small steps land", ""),
    ]
    lesson = reading.records["agentmemory:l1"]
    assert (lesson.category, lesson.tags) == ("lesson", ("ci",))
    assert reading.records["agentmemory:m1"].expires == MARCH_2
    assert ([each.item for each in reading.skipped], reading.warnings) == (["lesson 2"], [])


@pytest.mark.parametrize(
    ("offset", "has_more", "is_warned"), [(0, True, True), (5, False, True), (0, False, False)]
)
def test_a_page_of_agentmemory_is_not_taken_for_the_whole(offset, has_more, is_warned):
    reading = read(AGENTMEMORY | {"pagination": {"offset": offset, "hasMore": has_more}})
    assert ["--from-agentmemory" in each.why for each in reading.warnings] == [True] * is_warned


def test_a_failed_export_says_what_can_succeed():
    with pytest.raises(Invalid, match="--from-agentmemory"):
        read({"success": False, "oversized": True})
    with pytest.raises(Invalid, match="Check the address and the secret"):
        read({"error": "unauthorized"})


LAYOUTS = {
    "one zip": BUNDLE,
    "in a folder": {f"data-1/{name}": text for name, text in BUNDLE.items()},
    "upper case": {name.upper(): text for name, text in BUNDLE.items()},
    "a file each": {
        "memories/acct.json": json.dumps(ACCOUNT),
        "projects/u1.json": '{"uuid": "u1", "name": "Stall"}',
        "projects/u2.json": '{"uuid": "u2", "name": "Book"}',
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_claudes_export_is_read_packed_or_unpacked(layout, tmp_path):
    write_folder(tmp_path / "unpacked", LAYOUTS[layout])
    (tmp_path / "a.zip").write_bytes(archive := zipped(LAYOUTS[layout]))
    readings = [read_upload(archive, "b.zip"), *map(read_path, tmp_path.glob("[au]*"))]
    assert len(readings) == 3
    for reading in readings:
        assert (reading.format, texts(reading), reading.warnings) == ("claude", REMEMBERED, [])
        assert reading.records.keys() == read([ACCOUNT]).records.keys()


def test_claudes_memories_alone_keep_their_projects_apart():
    reading = read([ACCOUNT])
    assert [project for *_, project in texts(reading)] == ["", "", "", "u1", "u2"]
    assert [each.item for each in reading.warnings] == ["project u1", "project u2"]


def test_a_reworded_section_keeps_its_key():
    summary = "**WORK\u00a0context:**\r\n\r\n\r\nKeeps wasps.\r\n"
    (key,) = read(ACCOUNT | {"conversations_memory": summary, "project_memories": None}).records
    assert read(ACCOUNT).records[key].body == "Keeps bees."


def test_claudes_memory_files_are_notes_whatever_the_download_is_called():
    text = "---\naliases: [hives]\n---\nHas four."
    file = {"path": "/topics/bees.md", "content": text, "updated_at": "2024-03-01T00:00:00Z"}
    export = {"account_uuid": "acct", "memory_files": [file]}
    (record,) = read(export, "one.json").records.values()
    assert (record.title, record.aliases, record.updated_at) == ("bees", ("hives",), MARCH_1)
    assert "Has four." in record.body and list(read(export, "two.json").records) == [record.key]


def test_conversations_are_never_opened_and_count_against_no_limit(tmp_path, monkeypatch):
    files = BUNDLE | {"conversations.json": "x" * 5000}
    write_folder(tmp_path / "unpacked", files)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    for module in (tree, detection):
        monkeypatch.setattr(module, "MAX_BYTES", 4000)
    for reading in (read_path(tmp_path / "a.zip"), read_path(tmp_path / "unpacked")):
        assert texts(reading) == REMEMBERED
        assert "conversations.json" in [each.item for each in reading.skipped]


def test_an_export_without_memories_is_refused_as_one():
    without = {name: text for name, text in BUNDLE.items() if name != "memories.json"}
    for content, name in ((zipped(without), "a.zip"), (BUNDLE["conversations.json"], "c.json")):
        with pytest.raises(Invalid, match="none of Claude's memories"):
            read(content, name)
    with pytest.raises(Invalid, match="nothing to keep"):
        read([{"conversations_memory": "", "account_uuid": "acct"}])
    with pytest.raises(Invalid, match="cut short"):
        read(zipped(BUNDLE | {"memories.json": BUNDLE["memories.json"][:-9]}), "a.zip")


def test_notes_that_have_claudes_export_among_them_stay_notes():
    assert read(zipped(BUNDLE | {"Tea.md": "Green"}), "a.zip").format == "markdown"
    assert read(zipped(BUNDLE | {"Tea.md": "Green"}), "a.zip", "claude").format == "claude"


@pytest.mark.parametrize("export", [DASHBOARD, AGENTMEMORY, ACCOUNT, {"results": mem0(20)}])
def test_a_resaved_export_gives_the_same(export):
    shouted = {key.upper(): value for key, value in export.items()}
    text = "\ufeff\r\n" + json.dumps(shouted, indent=1).replace("\n", "\r\n\r\n")
    again, first = read(text, "EXPORT.JSON"), read(export)
    assert (again.records, again.warnings) == (first.records, first.warnings)


def test_a_heading_with_nothing_under_it_is_reported_and_is_no_memory():
    reading = read({"conversations_memory": "# Memory\n\n**Home**\n\nHas a cat."})
    assert texts(reading) == [("Home", "Has a cat.", "")]
    assert [each.item for each in reading.skipped] == ["conversations_memory: Memory"]
