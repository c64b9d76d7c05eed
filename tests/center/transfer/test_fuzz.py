"""Whatever a parser is given, it yields records that can be sent, or an error naming the file."""

import copy
import json

import msgspec
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from center import wire
from center.errors import Invalid, TooLarge
from center.transfer.batches import batches
from center.transfer.record import Record
from center.transfer.sources import jsonl, own_markdown
from tests.support import exports
from tests.support.exports import HOME, read, zipped

seeded = settings(
    max_examples=30,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
PIECES = [
    *"\n\r\t\0\x85\u2028\ufeff ,:#-*`|[]{}()<>\"'\\/.%&!?~=é上🎉",
    *("---\n", "...\n", "[[", "]]", "](", "```", "tags: ", "title: ", "created: ", "data: "),
    *("2024-03-01", "0001-01-01T00:00+23:59", "9" * 30, "1e999", "null", "no", ".md", "<<: "),
    *("!!bool x", "!!int ", "!!timestamp x", "!!binary ", "!!set ", "&a ", "*a", "\\ud800", HOME),
]
texts = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
scalars = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
)
values = st.recursive(
    scalars | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=4,
)
places = st.integers(0, 10_000)
DOCUMENTS = {
    "agentmemory": exports.AGENTMEMORY,
    "mcp-memory": exports.GRAPH,
    "mem0": exports.MEM0,
    "openmemory": exports.OPENMEMORY,
    "mcp-memory-service": exports.MEMORY_SERVICE,
    "jsonl": [{jsonl.MARK: 1}, {"id": "a", "body": "b", "data": {}, "tags": ["c"]}, {"end": 1}],
}
OWN = "---\nmemories_export: 1\nid: a\ntitle: Tea\ncreated: 2024-03-01\n"
TEXTS = {
    "list.txt": exports.LIST,
    "memory.jsonl": exports.FILES["memory.jsonl"],
    "Note.md": exports.OBSIDIAN["Trips/Kyoto.md"],
    "Own.md": f"{OWN}---\nHot",
    f"Page {HOME}.md": list(exports.NOTION.values())[-1],
    f"Table {HOME}.csv": 'Name,Tags\nPack,"trip, soon"\n',
}


def check(content, name):
    try:
        reading = read(content, name)
    except (Invalid, TooLarge) as error:
        assert str(error).startswith(f"{name}: ")
        return
    for batch in batches(reading.records.values()):
        assert len(wire.decode(msgspec.json.encode(batch), list[Record])) == len(batch)


def slots_of(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots_of(value[key])


@pytest.mark.parametrize("source", DOCUMENTS)
@seeded
@given(changes=st.lists(st.tuples(places, values), min_size=1, max_size=3))
def test_json_with_any_value_anywhere(source, changes):
    document = copy.deepcopy(DOCUMENTS[source])
    for place, value in changes:
        slots = list(slots_of(document))
        holder, key = slots[place % len(slots)]
        holder[key] = value
    check(json.dumps(document), "a.json")


@pytest.mark.parametrize("name", TEXTS)
@seeded
@given(changes=st.lists(st.tuples(places, texts), min_size=1, max_size=3))
def test_text_with_any_syntax_anywhere(name, changes):
    text = TEXTS[name]
    for place, piece in changes:
        text = text[: place % len(text)] + piece + text[place % len(text) :]
    check(*((zipped({name: text}), "a.zip") if HOME in name else (text, name)))


@seeded
@given(st.sampled_from(["data", "tags", "updated", "body", "attachment", "part"]), texts)
@example("data", "!!bool x")
@example("data", "!!int ")
@example("data", "!!timestamp x")
@example("data", "{a: {null: 1}}")
def test_our_own_front_matter_with_any_value(field, value):
    check(f"{OWN}{field}: {value}\n---\n", "Own.md")


@settings(seeded, max_examples=100)
@given(st.lists(st.tuples(places, st.binary(min_size=1, max_size=4)), min_size=1, max_size=3))
def test_a_zip_with_any_bytes_anywhere(changes):
    archive = bytearray(zipped({"é/a.md": "Tea", "b.png": exports.PNG}))
    for place, data in changes:
        archive[place % len(archive) : place % len(archive) + len(data)] = data
    check(bytes(archive), "a.zip")


def test_json_that_only_just_parses():
    for depth in range(850, 1000, 3):
        check(f'[{{"memory": "a", "metadata": {{"b": {"[" * depth}{"]" * depth}}}}}]', "a.json")


@seeded
@given(texts, texts, st.lists(texts, max_size=2), st.dictionaries(texts, values, max_size=2))
@example(".md.", "", [], {})
def test_both_of_our_formats_give_back_any_record(title, body, tags, data):
    records = [
        Record("a", title=f"a{title}", body=body, tags=tuple(tags), created_at=0, updated_at=9),
        Record("b", title=f"A{title}", kind="card", data=data, links=("a",)),
        Record("c", title=f"a{title}", kind="file", body="dGVh"),
    ]
    namer = own_markdown.Namer()
    files = dict(file for record in records for file in own_markdown.files_of(record, namer))
    for content, name in ((b"".join(jsonl.lines_of(records)), "a.jsonl"), (zipped(files), "a.zip")):
        assert read(content, name).records == {record.id: record for record in records}
