"""What each source gives."""

import base64
import json
import os
import re

import pytest
from msgspec import structs

from center.transfer.sources.detection import read_path
from center.transfer.sources.reading import time_of
from tests.support import exports
from tests.support.exports import (
    FILES,
    HOME,
    MARCH_1,
    MARCH_2,
    NOTION,
    OBSIDIAN,
    PNG,
    by_title,
    links_in,
    read,
    reasons,
    write_folder,
    zipped,
)


def dates(record):
    return record.created_at, record.updated_at


def test_agentmemory_gives_its_latest_memories_observations_and_summaries():
    reading = read(exports.AGENTMEMORY | {"accessLogs": [{}]})
    found = by_title(reading)
    assert {title: record.body for title, record in found.items()} == {
        "Storage": "We chose SQLite in Zürich",
        "Port": "It listens on 5433",
        "Ran": "Tests pass\n- 12 tests",
        "Day": "- Ship",
    }
    first = found["Storage"]
    assert (first.tags, first.files, dates(first)) == (("sqlite",), ("db.py",), (MARCH_1, MARCH_2))
    assert (first.category, first.project) == ("architecture", "gateway")
    assert links_in(reading) == {"Storage": ["Port"]}
    assert list(reasons(reading.skipped)) == ["memory 3", "accesslogs (1)"]


def test_half_an_emoji_does_not_cost_the_whole_export():
    """JavaScript leaves one where it cuts a title short."""
    memory = {"id": "1", "title": "Party \ud83c", "content": "🎉 \\ud83c \udf89"}
    (record,) = read({"version": "1", "memories": [memory]}).records.values()
    assert (record.title, record.body) == ("Party \ufffd", "🎉 \\ud83c \ufffd")


def test_a_graph_joins_repeated_names_and_keeps_dangling_relations_as_text():
    reading = read(FILES["memory.jsonl"], "memory.json")
    ada = by_title(reading)["Ada"]
    assert ada.body == "- Likes tea\n- 上海\n- Ada works at Acme\n- Bob knows Ada"
    assert (ada.tags, links_in(reading)) == (("person", "poet"), {"Ada": ["Acme"]})
    assert reasons(reading.skipped) == {"line 6": "Neither Bob nor Eve is an entity."}


@pytest.mark.parametrize("wrapper", ["results", "memories", "items", None])
@pytest.mark.parametrize("field", ["memory", "content"])
def test_mem0_is_read_bare_or_wrapped(wrapper, field):
    item = {field if k == "memory" else k: v for k, v in exports.MEM0["results"][0].items()}
    reading = read({wrapper: [item]} if wrapper else [item])
    record = by_title(reading)["Is vegetarian"]
    assert (reading.format, record.tags, record.created_at) == ("mem0", ("food", "diet"), MARCH_1)
    assert record.notes == "since: 2019\nuser_id: ada"


def test_what_mem0_holds_besides_is_reported():
    reading = read(exports.MEM0 | {"count": 120, "relations": [{"source": "ada"}]})
    assert "1 of 120" in reading.warnings[0].why
    assert list(reasons(reading.skipped)) == ["relations (1)"]


def test_openmemory_keeps_its_categories_and_what_it_hid_stays_hidden():
    archive = zipped({"memories.json": json.dumps(exports.OPENMEMORY), "memories.jsonl.gz": b""})
    found = by_title(read(archive, "export.zip"))
    assert {text: (each.tags, each.private) for text, each in found.items()} == {
        "Likes figs": (("food",), False),
        "Sees a doctor": ((), True),
    }


def test_mcp_memory_service_keeps_float_times_tags_and_metadata():
    record = by_title(read(exports.MEMORY_SERVICE))["Deploy on Tuesdays"]
    assert (record.tags, dates(record)) == (("ops", "habit"), (MARCH_1, MARCH_2))
    assert (record.category, record.project, record.notes) == ("note", "shop", "source: laptop")


def test_a_pasted_list_loses_its_bullets_and_keeps_its_dates_and_headings():
    found = by_title(read(exports.LIST, "list.txt"))
    assert {text: (each.tags, each.created_at) for text, each in found.items()} == {
        "Works at Acme": (("Work",), MARCH_1),
        "Uses Vim": (("Work",), None),
        "Has a cat": (("Home",), None),
        "[draft] Lives in Zürich": (("Home",), None),
    }


@pytest.mark.parametrize(
    "line", ["2024-03-01 - Tea", "- 2024-03-01: Tea", "**[2024-03-01]** - Tea", "[2024-03-01]. Tea"]
)
def test_a_lines_date_is_read_as_assistants_write_it(line):
    assert by_title(read(line, "list.txt"))["Tea"].created_at == MARCH_1


def test_a_date_that_is_part_of_a_sentence_stays_in_it():
    lines = ["2024-03-01 is the launch", "2024-03-01 - 2024-03-09: away", "[2024-03-01]"]
    assert list(by_title(read("\n".join(lines), "list.txt"))) == lines


def test_a_line_copied_again_is_the_same_memory():
    first, again = read("- In Zürich", "a.txt"), read("* In\xa0Zu\u0308rich ", "b.txt")
    assert first.records.keys() == again.records.keys()


def test_an_ambiguous_date_stays_in_the_text_with_a_warning():
    reading = read("[01/02/2024] - Moved", "list.txt")
    assert by_title(reading)["[01/02/2024] - Moved"].created_at is None
    assert "01/02/2024" in reasons(reading.warnings)["line 1"]


@pytest.mark.parametrize(
    "value",
    [
        20240301,
        MARCH_1 * 1000,
        f"{MARCH_1}.5",
        "2024-03-01t01:00+01:00",
        "MARCH 1, 2024",
        "1 March 2024",
    ],
)
def test_a_time_is_read_in_its_usual_spellings(value):
    assert time_of(value) == MARCH_1


@pytest.mark.parametrize("value", [True, -1, 10**30, "nan", "1950-01-01", "2024-02-30", [1]])
def test_what_is_no_time_gives_none(value):
    assert time_of(value) is None


def test_a_folder_keeps_properties_links_and_attachments_and_skips_dot_folders(tmp_path):
    os.utime(write_folder(tmp_path, OBSIDIAN) / "People/Ada.md", (MARCH_2, MARCH_2))
    reading = read_path(tmp_path)
    found = by_title(reading)
    kyoto, tea, picture = found["Kyoto"], found["Green tea"], found["map.png"]
    assert (kyoto.tags, kyoto.aliases) == (("travel", "japan", "autumn"), ("Kyōto",))
    assert dates(kyoto) == (MARCH_1, MARCH_2) and kyoto.body.endswith("`\n\n---\nrating: 007")
    assert (found["2024-03-01"].created_at, found["Ada"].updated_at) == (MARCH_1, MARCH_2)
    assert (tea.category, tea.tags) == ("note", ("drink",))
    assert (picture.kind, base64.urlsafe_b64decode(picture.body)) == ("file", PNG)
    assert links_in(reading) == {
        "Kyoto": ["Ada", "map.png"],
        "Ada": ["Kyoto", "Green tea"],
        "2024-03-01": ["Green tea"],
    }
    assert list(reasons(reading.skipped)) == [".obsidian", ".trash"]


def test_a_folder_its_zip_and_one_of_its_notes_are_the_same_source(tmp_path):
    folder = write_folder(tmp_path / "notes", OBSIDIAN)
    archive = zipped({f"notes/{name}": content for name, content in OBSIDIAN.items()})
    keys = read_path(folder).records.keys()
    assert read(archive, "Archive 2.zip").records.keys() == keys
    assert read_path(folder / "Tea.md").records.keys() < keys
    assert not read_path(folder, name="work").records.keys() & keys


def test_a_zip_from_a_mac_keeps_its_accents():
    """Its names are decomposed UTF-8, without the flag that says so."""
    archive = zipped({"ZuXXrich.md": "A city", "Trip.md": "To [[Zürich]]"})
    reading = read(archive.replace(b"XX", "\u0308".encode()), "notes.zip")
    assert links_in(reading) == {"Trip": ["Zürich"]}


@pytest.mark.parametrize("block", ["a: [", "just words", "b: *x", "a: " + "[" * 9999], ids=range(4))
def test_unusable_front_matter_stays_as_text(block):
    reading = read(f"---\n{block}\n---\nTea", "Note.md")
    assert block in by_title(reading)["Note"].body and "front matter" in reading.warnings[0].why


@pytest.mark.parametrize("name", ["Note.md", f"Commit {HOME}.md"])
@pytest.mark.parametrize("block", ["private: true", "Private: yes", "a: b: c\nprivate: true"])
def test_a_note_that_says_it_is_private_never_arrives_in_the_open(name, block):
    (record,) = read(f"---\n{block}\n---\nTea", name).records.values()
    assert record.private


def test_notions_properties_may_have_blank_lines_between_them_and_a_zone():
    page = "# P\n\nTags: a\n\nCreated: March 1, 2024 1:30 AM (GMT+1:30)\n\nText\n\nTags: b"
    record = by_title(read(zipped({f"P {HOME}.md": page}), "a.zip"))["P"]
    assert (record.tags, record.created_at) == (("a",), MARCH_1)


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_notion_keeps_titles_properties_databases_and_links(is_wrapped):
    archive = zipped({"Part-1.zip": zipped(NOTION)} if is_wrapped else NOTION)
    reading = read(archive, "Export.zip")
    found = by_title(reading)
    assert (found["Pack"].tags, dates(found["Pack"])) == (("trip", "soon"), (MARCH_1, MARCH_2))
    assert found["Tasks"].body == "- Name: Pack; Tags: trip, soon"
    assert links_in(reading) == {
        "Home: start here": ["Tasks", "my map.png"],
        "Tasks": ["Pack"],
        "Pack": ["Home: start here"],
    }


@pytest.mark.parametrize("folder", [f"Home {HOME}", "Home"])
def test_a_second_notion_export_has_the_same_keys(folder):
    files = {f"Home {HOME}.md": "# Home", f"{folder}/map.png": PNG}
    renamed = {name.replace("Home", "Start"): content for name, content in files.items()}
    first, second = read(zipped(files), "Export-1.zip"), read(zipped(renamed), "Export-2.zip")
    assert first.records.keys() == second.records.keys()


RESAVINGS = {
    "bom": lambda text: "\ufeff" + text.removeprefix("\ufeff"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "blank lines": lambda text: text if text[0] == "\ufeff" else f"\n\n{text}\n  \n",
}


@pytest.mark.parametrize("resaving", RESAVINGS)
def test_a_resaved_source_gives_the_same_records(resaving):
    resaved = RESAVINGS[resaving]
    for name, text in FILES.items():
        assert read(resaved(text), name).records == read(text, name).records
    for files in (OBSIDIAN, NOTION):
        again = {k: resaved(v) if isinstance(v, str) else v for k, v in files.items()}
        assert read(zipped(again), "a.zip").records == read(zipped(files), "a.zip").records


@pytest.mark.parametrize("name", FILES)
def test_keys_and_suffixes_may_be_in_another_case(name):
    shouted = re.sub(r'"\w+":|"entity"', lambda key: key[0].upper(), FILES[name])
    stem, suffix = name.split(".")
    again = read(shouted.replace("\n", "\n\n"), f"{stem}.{suffix.upper()}")
    assert again.records == read(FILES[name], name).records


def test_the_order_of_keys_does_not_matter():
    first, again = (
        read([{"memory": "Tea", "metadata": dict.fromkeys(k, 1)}]) for k in ("ab", "ba")
    )
    assert first.records == again.records


def test_a_notes_properties_and_suffix_may_be_in_another_case():
    text = OBSIDIAN["Trips/Kyoto.md"]
    shouted = re.sub(r"(?m)^\w+:", lambda key: key[0].upper(), text)
    plain, again = (by_title(read(*pair))["K"] for pair in ((text, "K.md"), (shouted, "K.MD")))
    assert structs.replace(again, key=plain.key, source=plain.source) == plain


@pytest.mark.parametrize(
    "text",
    ['---\n{"private": true}\n---\nTea', "---\n  private: true\n---\nTea", "---\nprivate: 1\nTea"],
)
def test_private_holds_in_front_matter_that_is_json_indented_or_never_closed(text):
    assert by_title(read(text, "Note.md"))["Note"].private


def test_only_front_matter_makes_a_note_private():
    for text in ("private: true", "---\na: b\n---\nprivate: true"):
        assert not by_title(read(text, "Note.md"))["Note"].private


def test_an_exported_note_may_be_edited_in_another_case():
    text = "---\nMemories_Export: 1 \nID: a\nPrivate: true\n---\nTea"
    (record,) = read(text, "Note.md").records.values()
    assert (record.id, record.private) == ("a", True)


@pytest.mark.parametrize(
    "block",
    ["# Oolong", "a: cup #oolong", "a: oolong\na: b", "type: [[Oolong]]", "alias: [[Oolong]]"],
)
def test_no_word_of_front_matter_is_lost(block):
    (record,) = read(f"---\n{block}\n---\nTea", "Note.md").records.values()
    assert record.body.startswith("Tea\n\n---\n") and "oolong" in record.body.lower()


@pytest.mark.parametrize("tags", [" #tea #cup", "\n  - #tea\n  - #cup", " tea #cup"])
def test_tags_that_yaml_takes_for_comments_are_tags(tags):
    (record,) = read(f"---\nTags:{tags}\ncolour: #fff\n---\nTea", "Note.md").records.values()
    assert record.tags == ("tea", "cup")


def test_a_note_named_by_a_commit_is_no_notion_page():
    assert by_title(read("Fixed #tea", f"abcd1234{HOME}.md"))[f"abcd1234{HOME}"].tags == ("tea",)


@pytest.mark.parametrize("text", [".NET is at work", "-5 is cold"])
@pytest.mark.parametrize("date", ["[2024-03-01] ", "[2024-03-01] - "])
def test_a_date_takes_nothing_from_the_text_after_it(date, text):
    assert by_title(read(date + text, "list.txt"))[text].created_at == MARCH_1


def test_a_heading_that_tags_nothing_is_reported():
    reading = read("**Is vegan**\n# Work\n- Uses Vim\n**Has a cat**", "list.txt")
    assert list(reasons(reading.skipped)) == ["line 1", "line 4"]


@pytest.mark.parametrize("separator", ",;\t")
def test_a_database_may_be_saved_again_by_a_spreadsheet(separator):
    table = 'Name|Tags\nPack|"trip, soon"'.replace("|", separator)
    found = by_title(read(zipped({f"Tasks {HOME}.csv": table}), "a.zip"))
    assert found["Tasks"].body == "- Name: Pack; Tags: trip, soon"


def test_a_nan_from_pythons_json_does_not_cost_the_whole_export():
    item = {"memory": "Tea", "score": float("inf"), "metadata": {"a": float("nan"), "b": 1}}
    assert by_title(read(json.dumps([item]), "mem0.json"))["Tea"].notes == "b: 1"


def test_metadata_that_does_not_fit_is_reported():
    reading = read([{"memory": "Tea", "metadata": {"a": "b" * 70_000}}])
    assert len(by_title(reading)["Tea"].notes) == 65536 and "65,536" in reading.warnings[0].why
