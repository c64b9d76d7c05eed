"""Describes a tool's reply to a client, from the type that the tool returns.

msgspec's own schemas say what it would decode. They require fields that a reply leaves out, and
refuse a choice between two records.
"""

from dataclasses import dataclass, field
from functools import reduce
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)

import msgspec
from msgspec import UnsetType

from mcp_tools.vault.arguments import Schema

_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}


@dataclass(frozen=True)
class _Shape:
    types: tuple[str, ...] = ()
    """With none, it may be any JSON."""
    fields: dict[str, "_Shape"] = field(default_factory=dict)
    required: tuple[str, ...] = ()
    members: "_Shape | None" = None
    """Of a list, or the values of a mapping."""


def output_schema(*replies: object) -> Schema:
    """For an object with the fields of any of these types, and so requiring those of them all.

    A model may read it in every chat, so it has names and types alone, and no record twice. It
    forbids no other field: a client keeps a schema that it has listed, across our upgrades.
    """
    return _schema(reduce(_either, map(_shape, replies)), "", {})


def reply_type(declared: Any) -> object:
    """What the `run` of a tool or an operation returns."""
    return get_type_hints(declared.run)["return"]


def _shape(annotation: Any) -> _Shape:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _shape(arguments[0])
    if origin in (Union, UnionType):
        return reduce(_either, (_shape(each) for each in arguments if each is not UnsetType))
    if origin is Literal:
        return reduce(_either, (_shape(type(choice)) for choice in arguments))
    if origin in (list, tuple):
        kinds = (_shape(each) for each in arguments if each is not ...)
        return _Shape(("array",), members=reduce(_either, kinds))
    if origin is dict:
        return _Shape(("object",), members=_shape(arguments[1]))
    if is_typeddict(annotation):
        fields = {name: _shape(each) for name, each in get_type_hints(annotation).items()}
        required = tuple(name for name in fields if name in annotation.__required_keys__)
        return _Shape(("object",), fields, required)
    if isinstance(annotation, type) and issubclass(annotation, msgspec.Struct):
        return _record(annotation)
    return _Shape((_SCALARS[annotation],)) if annotation in _SCALARS else _Shape()


def _record(struct: type[msgspec.Struct]) -> _Shape:
    declared = msgspec.structs.fields(struct)
    always_sent = tuple(
        each.encode_name
        for each in declared
        if UnsetType not in get_args(each.type)
        and (each.required or not struct.__struct_config__.omit_defaults)
    )
    fields = {each.encode_name: _shape(each.type) for each in declared}
    return _Shape(("object",), fields, always_sent)


def _either(one: _Shape, other: _Shape) -> _Shape:
    if not (one.types and other.types):
        return _Shape()
    types = tuple(dict.fromkeys(one.types + other.types))
    records = [each for each in (one, other) if each.fields]
    members = [each.members for each in (one, other) if each.members]
    if records and members:
        return _Shape(types)
    shared = {
        name: _either(one.fields[name], other.fields[name])
        for name in one.fields.keys() & other.fields.keys()
    }
    fields = one.fields | other.fields | shared
    required = tuple(name for name in fields if all(name in each.required for each in records))
    return _Shape(types, fields, required, reduce(_either, members) if members else None)


def _schema(shape: _Shape, path: str, seen: dict[str, str]) -> Schema:
    """`seen` has the path of each record so far. Some clients drop a tool for a `$ref`."""
    if not shape.types:
        return {}
    schema: Schema = {"type": shape.types[0] if len(shape.types) == 1 else list(shape.types)}
    if shape.members and (members := _schema(shape.members, path, seen)):
        schema |= {"additionalProperties": members} if "object" in shape.types else {}
        schema |= {"items": members} if "array" in shape.types else {}
    elif "array" in shape.types:
        schema["items"] = {}
    if not shape.fields:
        return schema
    if (first := seen.setdefault(repr(shape.fields), path)) != path:
        return schema | {"description": f"As in `{first}`."}
    schema["properties"] = {
        name: _schema(each, f"{path}.{name}".lstrip("."), seen)
        for name, each in shape.fields.items()
    }
    return schema | ({"required": list(shape.required)} if shape.required else {})
