"""Every operation and tool: the rights that it needs, and a request that succeeds.

The rights are written out here, never read from the declarations. A new operation needs a row.
"""

import secrets
from dataclasses import dataclass

from center import wire
from center.operations import OPERATIONS

SECRET = "MARKERSECRETQUOKKAQUOKKAQUOKKAQU"
"""Base32, so that it is also a seed."""


@dataclass(frozen=True)
class Made:
    """A member of the reply to that operation's sample, which is run first."""

    op: str
    member: str = "asset"
    copy: int = 0
    """Another number runs the sample again."""


@dataclass(frozen=True)
class Unique:
    prefix: str = ""


NOTE, REVISION, PERSONA = Made("put"), Made("put", "revision"), Made("persona_card")
TYPE, HOOK, URL = Made("type_create"), Made("hook_set"), "https://hooks.test/in"
ON_NOTE, ON_PERSONA, AT_REVISION = {"asset": NOTE}, {"asset": PERSONA}, {"revision": REVISION}
PAIR = {"older": NOTE, "newer": Made("put", copy=1)}
PROJECT = Made("project_alias", "project")

# r, w, d: read, write, delete. a: allow_all. s: more than ordinary content, which a Center bearer
# always reaches, and a connection only with memory:secrets.
SAMPLES = {
    "list": ("r", {"limit": 20}),
    "read": ("r", ON_NOTE),
    "read_many": ("r", {"assets": [NOTE]}),
    "search": ("r", {"query": "tea"}),
    "find": ("r", {"query": "tea"}),
    "retrieve": ("r", {"query": "tea"}),
    "facets": ("r", {}),
    "graph": ("r", ON_NOTE),
    "find_links": ("r", {"names": ["green tea"]}),
    "link_map": ("r", ON_NOTE),
    "put": ("w", {"content": {"body": "green tea"}}),
    "remember": ("w", {"content": {"body": Unique("green tea ")}}),
    "review": ("r", {}),
    "review_pair": ("r", PAIR),
    "settle": ("rw", PAIR | {"choice": "keep_both"}),
    "move_secrets": (
        "w",
        {"write": {"op": "put", "content": {"body": "tea"}}, "secrets": {"key": SECRET}},
    ),
    "delete": ("d", ON_NOTE),
    "history": ("r", ON_NOTE),
    "read_revision": ("r", ON_NOTE | AT_REVISION),
    "diff": ("r", ON_NOTE),
    "verify": ("rs", ON_NOTE),
    "archive_history": ("r", ON_NOTE),
    "archive_read": ("r", ON_NOTE | AT_REVISION),
    "archive_audit": ("rs", {"limit": 5}),
    "activity": ("rs", {}),
    "reapply": ("rw", ON_NOTE | AT_REVISION),
    "undo": ("rwd", {"since": 0}),  # Each caller names itself as the writer.
    "redo": ("rwd", {"undo": "unknown"}),  # Each caller gives an undo of its own.
    "undo_list": ("r", {}),
    "progress": ("r", {}),
    "edit_many": ("rw", {"assets": [NOTE], "add_tags": ["tea"]}),
    "delete_many": ("rd", {"assets": [NOTE]}),
    "restore_many": ("rw", {"assets": [Made("delete")]}),
    "take_back": ("rw", {"batch": Made("edit_many", "batch")}),
    "purge": ("a", ON_NOTE),
    "purge_many": ("a", {"assets": [Made("delete")]}),
    "put_text": ("rws", {"asset": Made("a file"), "text": "tea"}),
    "export": ("r", {"limit": 50}),
    "import": ("rw", {"records": [{"key": Unique(), "body": "green tea"}]}),
    "import_sources": ("r", {}),
    "project_list": ("r", {}),
    "project_alias": ("rws", {"project": Unique("tea "), "alias": Unique("cha ")}),
    "project_unalias": ("rws", {"alias": Made("project_alias", "name")}),
    "project_rename": ("rws", {"project": PROJECT, "to": Unique("chai ")}),
    "project_merge": ("rws", {"project": PROJECT, "into": Made("project_alias", "project", 1)}),
    "project_take_back": ("rws", {"change": Made("project_rename", "change")}),
    "type_list": ("r", {}),
    "type_show": ("r", {"type": TYPE}),
    "type_create": ("w", {"name": Unique(), "fields": [{"name": "leaf"}]}),
    "type_update": ("w", {"type": TYPE, "description": "tea"}),
    "type_delete": ("d", {"type": TYPE}),
    "card_create": ("w", {"type": TYPE, "values": {"leaf": "green"}}),
    "card_field": ("w", {"asset": Made("card_create"), "field": "leaf", "value": "black"}),
    "card_update": ("w", {"asset": Made("card_create"), "values": {"leaf": "white"}}),
    "card_fields": ("r", {"asset": Made("card_create")}),
    "brain_card": ("w", {"title": "tea", "abstract": "All of it", "links": [NOTE]}),
    "brain_resolve": ("r", {"asset": Made("brain_card")}),
    "workflow_template_card": ("w", {"title": "tea", "steps": ["boil"]}),
    "workflow_card": ("w", {"template": Made("workflow_template_card")}),
    "workflow_step": ("w", {"asset": Made("workflow_card"), "step": 1, "status": "done"}),
    "account_card": ("ws", {"title": "tea", "password": SECRET}),
    "env_card": ("ws", {"title": "tea", "variables": {"KEY": SECRET}}),
    "token_card": ("ws", {"title": "tea", "token": SECRET}),
    "login_card": ("ws", {"title": "tea", "password": SECRET, "otp": SECRET}),
    "otp_card": ("ws", {"title": "tea", "secret": SECRET}),
    "credential_set": ("ws", {"title": "tea", "secret": SECRET}),
    "credential_show": ("rs", {"asset": Made("credential_set")}),
    "credential_names": ("rs", {"assets": [Made("credential_set")]}),
    "credential_copy": ("rs", {"asset": Made("credential_set")}),
    "otp": ("rs", {"asset": Made("otp_card")}),
    "protect_secret": ("rws", ON_NOTE | {"secret": "green"}),
    "persona_card": ("w", {"title": "tea"}),
    "persona_world_get": ("r", ON_PERSONA),
    "persona_world_set": ("w", ON_PERSONA | {"world": {"tea": 1}}),
    "persona_archives": ("r", ON_PERSONA),
    "persona_archive": ("w", ON_PERSONA),
    "persona_things": ("r", ON_PERSONA),
    "persona_thing_set": ("w", ON_PERSONA | {"name": "cup", "properties": {}}),
    "persona_thing_delete": ("d", {"asset": Made("persona_thing_set"), "name": "cup"}),
    "persona_chat_sessions": ("r", ON_PERSONA),
    "persona_chat_read": ("r", ON_PERSONA),
    "persona_chat_append": ("w", ON_PERSONA | {"text": "tea?"}),
    "persona_chat_mark_read": ("w", ON_PERSONA),
    "hook_list": ("rs", {}),
    "hook_set": ("rws", {"event": "manual", "url": Made("webhook_allow", "url")}),
    "hook_delete": ("rws", {"hook": HOOK}),
    "hook_fire": ("rws", {"hook": HOOK}),
    "webhook_list": ("rs", {}),
    "webhook_allow": ("a", {"url": URL}),
    "webhook_disallow": ("a", {"url": Made("webhook_allow", "url")}),
}
NEEDED_BY_SAMPLES = {"a file": ("put", {"content": {"kind": "file", "title": "a.txt", "body": ""}})}
TOOL_SAMPLES = {
    "memory_save": ("w", {"content": Unique("green tea ")}),
    "memory_recall": ("r", {"query": "tea"}),
    "memory_smart_search": ("r", {"expandIds": [NOTE]}),
    "memory_context": ("r", {}),
    "memory_get": ("r", {"id": NOTE}),
    "memory_list": ("r", {}),
    "memory_history": ("r", {"id": NOTE}),
    "memory_update": ("rw", {"id": NOTE, "title": "tea"}),
    "memory_restore": ("rw", {"id": NOTE} | AT_REVISION),
    "memory_forget": ("d", {"id": NOTE}),
    "memory_review": ("rw", {}),
    "search": ("r", {"query": "tea"}),
    "fetch": ("r", {"id": NOTE}),
}
ROUTE_SAMPLES = {
    "GET /v1/memories": ("r", {}),
    "POST /v1/memories": ("w", {"body": "green tea"}),
    "GET /v1/memories/{id}": ("r", {"id": NOTE}),
    "PUT /v1/memories/{id}": ("w", {"id": NOTE, "title": "tea"}),
    "DELETE /v1/memories/{id}": ("d", {"id": NOTE}),
}


async def perform(user, op, fields):
    """At the dispatcher. Return the request's fields and the reply's."""
    result = await user.run(wire.convert(fields, OPERATIONS[op]))
    return fields | {name: getattr(result, name) for name in result.__struct_fields__}


async def filled(sample, make, made=None):
    """The request, once `await make(op, fields)` has made what it refers to."""
    made = {} if made is None else made
    if isinstance(sample, Made):
        key = f"{sample.op} {sample.copy}" if sample.copy else sample.op
        if key not in made:
            op, fields = NEEDED_BY_SAMPLES.get(sample.op) or (sample.op, SAMPLES[sample.op][1])
            made[key] = await make(op, await filled(fields, make, made))
        return made[key][sample.member]
    if isinstance(sample, dict):
        return {name: await filled(value, make, made) for name, value in sample.items()}
    if isinstance(sample, list):
        return [await filled(value, make, made) for value in sample]
    return sample.prefix + secrets.token_hex(4) if isinstance(sample, Unique) else sample
