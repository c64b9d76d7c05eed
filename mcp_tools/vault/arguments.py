"""How a declaration's fields are described to a client, and how its arguments are checked."""

from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

import msgspec

from center.json_limit import has_too_many_parts
from center.validation import in_words
from mcp_tools.backend import Arguments, ToolError

Declared = TypeVar("Declared", bound=msgspec.Struct)
Schema = dict[str, Any]

MAX_PARTS = 200_000
"""Of a request's JSON, and of a list or of JSON that it holds as text."""

_ANY_JSON = "Text, or a JSON object or array written as text."
_LEFT_OUT = ("pattern", "propertyNames", "prefixItems")


@cache
def input_schema(declared: type[msgspec.Struct]) -> Schema:
    """Flat, with one type for each property: some client drops a tool for anything richer."""
    (root,), components = msgspec.json.schema_components([declared], ref_template="{name}")
    schema = _flat(root, components)
    if tag := declared.__struct_config__.tag_field:
        del schema["properties"][tag]
        schema["required"] = [name for name in schema["required"] if name != tag]
    return schema


def _flat(schema: Schema, components: dict[str, Schema]) -> Schema:
    schema = {key: value for key, value in schema.items() if key not in _LEFT_OUT}
    if "$ref" in schema:
        referred = components[schema.pop("$ref")]
        schema |= {key: referred[key] for key in referred.keys() - {"title", "description"}}
    if "anyOf" in schema:
        options = [option for option in schema.pop("anyOf") if option.get("type") != "null"]
        return _flat(options[0] | schema, components)
    if "enum" in schema:
        schema["enum"] = [choice for choice in schema["enum"] if choice is not None]
        schema["type"] = "integer" if isinstance(schema["enum"][0], int) else "string"
    if "type" not in schema:
        described = f"{schema.get('description', '')} {_ANY_JSON}".lstrip()
        schema |= {"type": "string", "description": described}
    if schema["type"] == "array":
        schema["items"] = _flat(schema.get("items") or {}, components)
    if "properties" in schema:
        properties = schema["properties"].items()
        schema["properties"] = {name: _flat(each, components) for name, each in properties}
    if isinstance(values := schema.get("additionalProperties"), dict):
        has_one_type = "type" in values or "$ref" in values
        schema["additionalProperties"] = _flat(values, components) if has_one_type else True
    if not schema.get("default"):
        schema.pop("default", None)
    return dict(sorted(schema.items()))


def checked(declared: type[Declared], arguments: Arguments, *, strict: bool) -> Declared:
    """Models send null for "not given". Unless `strict`, "5" also passes for 5."""
    schema = input_schema(declared)
    properties = schema["properties"]
    given = {
        name: _as_meant(value, properties.get(name, {}))
        for name, value in arguments.items()
        if value is not None or name in schema["required"]
    }
    try:
        return msgspec.convert(given, declared, strict=strict)
    except msgspec.ValidationError as error:
        known = ", ".join(properties) or "none"
        raise ToolError(f"{in_words(error)} The arguments are: {known}.") from None


def _as_meant(value: object, schema: Schema) -> object:
    """A list may come as a comma-separated string, and free-form JSON as text."""
    if schema.get("type") == "array":
        if isinstance(value, str) and value.count(",") > MAX_PARTS:
            raise ToolError(f"A list is at most {MAX_PARTS:,} items.")
        items = value.split(",") if isinstance(value, str) else value
        if isinstance(items, list):
            trimmed = (item.strip() if isinstance(item, str) else item for item in items)
            return [item for item in trimmed if item != ""]
    is_free_form = schema.get("type") == "object" or _ANY_JSON in schema.get("description", "")
    if is_free_form and isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        if has_too_many_parts(value.encode(), MAX_PARTS):
            raise ToolError(f"JSON that is given as text has at most {MAX_PARTS:,} parts.")
        with suppress(msgspec.DecodeError, RecursionError):
            return msgspec.json.decode(value)
    return value
