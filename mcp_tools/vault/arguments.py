"""How a declaration's fields are described to a client, and how its arguments are checked."""

import re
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
_LIST_AS_TEXT = re.compile(r"""\s*\[\s*["'\]]""")
_LEFT_OUT = ("pattern", "propertyNames", "prefixItems")
_BOUNDS = ("maxLength", "minLength", "maxItems", "minimum")


@cache
def input_schema(declared: type[msgspec.Struct]) -> Schema:
    """Flat, with one type for each property: some client drops a tool for anything richer."""
    (root,), components = msgspec.json.schema_components([declared], ref_template="{name}")
    schema = _flat(root, components)
    if tag := declared.__struct_config__.tag_field:
        del schema["properties"][tag]
        schema["required"] = [name for name in schema["required"] if name != tag]
    return schema


def without_bounds(schema: Schema) -> Schema:
    """Leave out the bounds that a model rarely meets, and would read in every chat."""
    kept = {key: value for key, value in schema.items() if key not in _BOUNDS}
    if "items" in kept:
        kept["items"] = without_bounds(kept["items"])
    if "properties" in kept:
        kept["properties"] = {name: without_bounds(p) for name, p in kept["properties"].items()}
    return kept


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
    """Models send null for "not given". Unless `strict`, so is an "" or a 0 that the field
    would refuse, and "5" passes for 5.
    """
    schema = input_schema(declared)
    properties = schema["properties"]
    given = {
        name: _as_meant(name, value, properties.get(name, {}))
        for name, value in arguments.items()
        if name in schema["required"]
        or not (value is None or (not strict and _is_filler(declared, name, value)))
    }
    try:
        return msgspec.convert(given, declared, strict=strict)
    except msgspec.ValidationError as error:
        known = ", ".join(properties) or "none"
        raise ToolError(f"{in_words(error)} The arguments are: {known}.") from None


def _is_filler(declared: type[msgspec.Struct], name: str, value: object) -> bool:
    if value not in ("", 0):
        return False
    for field in msgspec.structs.fields(declared):
        if field.encode_name == name:
            try:
                msgspec.convert(value, field.type, strict=False)
            except msgspec.ValidationError:
                # An empty string is also an empty list.
                return value != "" or "items" not in input_schema(declared)["properties"][name]
    return False


def _items(name: str, text: str) -> list[object]:
    if text.count(",") > MAX_PARTS:
        raise ToolError(f"A list is at most {MAX_PARTS:,} items.")
    if not _LIST_AS_TEXT.match(text):
        return list(text.split(","))
    try:
        return list(msgspec.json.decode(text, type=list[str]))
    except msgspec.DecodeError:
        raise ToolError(f'`{name}` is not a list of strings. Send one like ["a", "b"].') from None


def _as_meant(name: str, value: object, schema: Schema) -> object:
    """A list may come as JSON text or a comma-separated string, and free-form JSON as text."""
    if schema.get("type") == "array":
        items = _items(name, value) if isinstance(value, str) else value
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
