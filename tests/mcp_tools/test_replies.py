from typing import Annotated, Any, Literal

import msgspec
from jsonschema import Draft202012Validator
from msgspec import UNSET, Meta, UnsetType

from mcp_tools.vault import operations
from mcp_tools.vault.backend import CATALOGUE, TOOLS, description_of
from mcp_tools.vault.memory import tokens
from mcp_tools.vault.replies import output_schema

TEXT = {"type": "string"}


class Short(msgspec.Struct):
    id: str


class Long(Short):
    text: Annotated[str, Meta(max_length=5, description="Not for a reply.")]


def schema_of(**fields):
    return output_schema(msgspec.defstruct("Reply", fields.items()))


def test_only_what_is_always_sent_is_required():
    class Reply(msgspec.Struct):
        absent: int | UnsetType
        source: str = msgspec.field(default="", name="from")
        unset: int | UnsetType = UNSET

    class Sparse(msgspec.Struct, omit_defaults=True):
        id: str
        count: int = 0

    assert output_schema(Reply)["required"] == ["from"]
    assert output_schema(Sparse)["required"] == ["id"]


def test_each_kind_of_field_has_its_json_type():
    schema = schema_of(
        next=str | None,
        kind=Literal["a", "b"],
        tags=tuple[str, ...],
        counts=dict[str, int],
        free=Any | None,
    )
    assert schema["properties"] == {
        "next": {"type": ["string", "null"]},
        "kind": TEXT,
        "tags": {"type": "array", "items": TEXT},
        "counts": {"type": "object", "additionalProperties": {"type": "integer"}},
        "free": {},
    }


def test_a_choice_of_records_requires_what_they_share():
    assert schema_of(found=Long | Short)["properties"]["found"] == {
        "type": "object",
        "properties": {"id": TEXT, "text": TEXT},
        "required": ["id"],
    }


def test_a_record_is_spelt_out_once():
    first, second = schema_of(first=list[Long], second=list[Long])["properties"].values()
    assert first["items"]["required"] == ["id", "text"]
    assert second["items"] == {"type": "object", "description": "As in `first`."}


def test_every_tool_declares_an_open_object_with_no_references():
    for name in CATALOGUE:
        schema = description_of(name).output_schema
        Draft202012Validator.check_schema(schema)
        assert schema["type"] == "object" and schema["properties"], name
        text = msgspec.json.encode(schema).decode()
        for keyword in ('"$', '"anyOf"', '"oneOf"', '"additionalProperties":false'):
            assert keyword not in text, name


def test_a_reply_of_another_shape_does_not_pass():
    recall = Draft202012Validator(description_of("memory_recall").output_schema)
    assert recall.is_valid({"results": [], "truncated": False})
    for wrong in ({}, {"results": [{"id": "1"}], "truncated": False}):
        assert not recall.is_valid(wrong)
    read = Draft202012Validator(description_of("vault_read").output_schema)
    assert read.is_valid({"truncated": True, "notice": "Nothing fitted."})
    assert not read.is_valid({"body": 1})


def test_no_record_is_so_wide_that_a_cut_drops_a_required_field():
    def widest(schema):
        nested = [*schema.get("properties", {}).values()]
        nested += [schema[key] for key in ("items", "additionalProperties") if key in schema]
        return max([len(schema.get("properties", {})), *map(widest, nested)])

    for name in operations.OPERATION_TOOLS:
        for field in description_of(name).output_schema["properties"].values():
            assert widest(field) <= operations._FIELDS_OF_A_RECORD, name


def test_the_default_tools_schemas_stay_small():
    assert sum(tokens(description_of(name).output_schema) for name in TOOLS) < 3000
    described = map(description_of, TOOLS)
    assert sum(tokens([t.name, t.description, t.input_schema]) for t in described) < 2400
