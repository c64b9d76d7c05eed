"""Small exports of every source, written as their programs write them."""

import json
import zipfile
from io import BytesIO

from center.transfer.sources.detection import read_upload

MARCH_1, MARCH_2 = 1709251200, 1709337600
PNG = b"\x89PNG\r\n\x1a\n\0\xff"
HOME, TASKS, ROW = "a1" * 16, "b2" * 16, "c3" * 16

AGENTMEMORY = {
    "version": "0.9.29",
    "memories": [
        {
            "id": "mem_1",
            "title": "Storage",
            "content": "We chose SQLite in Zürich",
            "type": "architecture",
            "project": "gateway",
            "concepts": ["sqlite"],
            "files": ["db.py"],
            "relatedIds": ["mem_2"],
            "createdAt": "2024-03-01T00:00:00.339Z",
            "updatedAt": "2024-03-02T00:00:00.000Z",
            "isLatest": True,
        },
        {"id": "mem_2", "title": "Port", "content": "It listens on 5433", "isLatest": True},
        {"id": "mem_0", "title": "Port", "content": "It listens on 5432", "isLatest": False},
    ],
    "observations": {
        "s1": [{"id": "o1", "title": "Ran", "narrative": "Tests pass", "facts": ["12 tests"]}]
    },
    "summaries": [{"sessionId": "s1", "title": "Day", "keyDecisions": ["Ship"]}],
}
GRAPH = [
    {"type": "entity", "name": "Ada", "entityType": "person", "observations": ["Likes tea"]},
    {"type": "entity", "name": "Acme", "entityType": "company", "observations": []},
    {
        "type": "entity",
        "name": "Ada",
        "entityType": "poet",
        "observations": ["Likes tea", "上海"],
    },
    {"type": "relation", "from": "Ada", "to": "Acme", "relationType": "works at"},
    {"type": "relation", "from": "Bob", "to": "Ada", "relationType": "knows"},
    {"type": "relation", "from": "Bob", "to": "Eve", "relationType": "knows"},
]
MEM0 = {
    "results": [
        {
            "id": "0b9c6f0e-5d1a-4c57-9d53-0d6f3f1f7a11",
            "memory": "Is vegetarian",
            "user_id": "ada",
            "categories": ["food"],
            "metadata": {"tags": ["diet"], "since": 2019},
            "created_at": "2024-02-29T16:00:00.123456-08:00",
            "updated_at": None,
        }
    ]
}
OPENMEMORY = {
    "user": {"user_id": "ada"},
    "categories": [{"id": "c1", "name": "food"}],
    "memories": [
        {"id": "1", "content": "Likes figs", "state": "active", "category_ids": ["c1"]},
        {"id": "2", "content": "Sees a doctor", "state": "paused"},
        {"id": "3", "content": "Likes plums", "state": "deleted"},
    ],
}
MEMORY_SERVICE = {
    "export_metadata": {"total_memories": 1},
    "memories": [
        {
            "content": "Deploy on Tuesdays",
            "tags": ["ops", "habit"],
            "memory_type": "note",
            "metadata": {"project": "shop", "source": "laptop"},
            "created_at": MARCH_1 + 0.25,
            "updated_at": MARCH_2 + 0.5,
        }
    ],
}
OBSIDIAN = {
    "Trips/Kyoto.md": (
        "---\ntags: [travel, japan]\naliases:\n  - Kyōto\ncreated: 2024-03-01\n"
        "updated: 2024-03-02\nrating: 007\n---\n"
        "With [[ada#Bio|her]] in #autumn. ![[map.png]] [[Nowhere]] `#code [[Tea]]`\n"
    ),
    "People/Ada.md": "Loves [[Kyōto]] and [tea](../Tea.md).\n",
    "Tea.md": "---\ntitle: Green tea\ntype: note\npermalink: drinks/tea\n---\n- [is] Hot #drink\n",
    "2024-03-01.md": "- drank [[drinks/tea]]\n",
    "Files/map.png": PNG,
    ".obsidian/app.json": "{}",
    ".trash/Old.md": "Gone",
}
NOTION = {
    f"Home {HOME}.md": (
        f"# Home: start here\n\n[Tasks](Home%20{HOME}/Tasks%20{TASKS}.csv)\n\n"
        f"![](Home%20{HOME}/my%20map.png)"
    ),
    f"Home {HOME}/my map.png": PNG,
    f"Home {HOME}/Tasks {TASKS}.csv": '\ufeffName,Tags\nPack,"trip, soon"\n',
    f"Home {HOME}/Tasks {TASKS}/Pack {ROW}.md": (
        "# Pack\n\nCreated: March 1, 2024 12:00 AM\nLast Edited Time: March 2, 2024 12:00 AM\n"
        f"Tags: trip, soon\nParent: Home (../../Home%20{HOME}.md)\n\nSocks"
    ),
}
LIST = """\
```
## Work
- [2024-03-01] - Works at Acme
1. Uses Vim

**Home**
• [unknown] - Has a cat
[draft] Lives in Zürich
```
"""
FILES = {
    "agentmemory.json": json.dumps(AGENTMEMORY, indent=1),
    "memory.jsonl": "\n".join(json.dumps(line, ensure_ascii=False) for line in GRAPH),
    "mem0.json": json.dumps(MEM0, indent=1),
    "service.json": json.dumps(MEMORY_SERVICE, indent=1),
    "list.txt": LIST,
}


def as_bytes(content):
    return content if isinstance(content, bytes) else content.encode()


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := BytesIO(), "w") as archive:
        for name, content in files.items():
            entry = name if isinstance(name, zipfile.ZipInfo) else zipfile.ZipInfo(name)
            archive.writestr(entry, content, compression)
    return buffer.getvalue()


def write_folder(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(as_bytes(content))
    return folder


def read(content, name="export.json", format=None):
    """`content` is text, bytes, or a value to write as JSON."""
    content = content if isinstance(content, str | bytes) else json.dumps(content)
    return read_upload(as_bytes(content), name, format)


def by_title(reading):
    return {record.title or record.body: record for record in reading.records.values()}


def links_in(reading):
    """The titles that each title links to."""
    return {
        title: [reading.records[key].title for key in record.link_keys]
        for title, record in by_title(reading).items()
        if record.link_keys
    }


def reasons(remarks):
    return {remark.item: remark.why for remark in remarks}
