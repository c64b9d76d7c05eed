"""How a vault tool is declared, and how its arguments are described and checked."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar

import msgspec

from center.access.caller import Caller
from center.access.rights import Right
from center.vault.dispatcher import Dispatcher
from center.vault.operation import Operation, Result
from mcp_tools.backend import Arguments, ToolError


@dataclass(frozen=True)
class Assistant:
    """A caller as the memory tools see it: with ordinary content only, whatever else it holds."""

    dispatcher: Dispatcher
    caller: Caller

    async def run(self, operation: Operation[Result]) -> Result:
        ordinary = replace(self.caller, rights=self.caller.rights & ~Right.SECRETS)
        return await self.dispatcher.run(ordinary, operation)


class Tool(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Its fields are the arguments, and its docstring is what the model reads."""

    name: ClassVar[str]
    needs: ClassVar[Right]
    destructive: ClassVar[bool] = False

    @abstractmethod
    async def run(self, assistant: Assistant) -> msgspec.Struct: ...


@cache
def input_schema(arguments: type[msgspec.Struct]) -> dict[str, Any]:
    """Flat, with one type for each property: some client drops a tool for anything richer."""
    (root,), components = msgspec.json.schema_components([arguments], ref_template="{name}")

    def flat(schema: dict[str, Any]) -> dict[str, Any]:
        schema = dict(schema)
        if "$ref" in schema:
            referred = components[schema.pop("$ref")]
            schema |= {key: referred[key] for key in referred.keys() - {"title", "description"}}
        if "anyOf" in schema:
            options = [option for option in schema.pop("anyOf") if option.get("type") != "null"]
            return flat(options[0] | schema)
        if "enum" in schema:
            schema.setdefault("type", "string")
        if "items" in schema:
            schema["items"] = flat(schema["items"])
        if "properties" in schema:
            schema["properties"] = {name: flat(s) for name, s in schema["properties"].items()}
        if not schema.get("default"):
            schema.pop("default", None)
        schema.pop("pattern", None)
        return dict(sorted(schema.items()))

    return flat(root)


def checked(tool: type[Result], arguments: Arguments) -> Result:
    """Models send null for "not given", and comma-separated strings for lists."""
    properties = input_schema(tool)["properties"]  # type: ignore[arg-type]
    given = {name: value for name, value in arguments.items() if value is not None}
    for name, value in given.items():
        items = value.split(",") if isinstance(value, str) else value
        if isinstance(items, list) and properties.get(name, {}).get("type") == "array":
            trimmed = (item.strip() if isinstance(item, str) else item for item in items)
            given[name] = [item for item in trimmed if item != ""]
    try:
        return msgspec.convert(given, tool, strict=False)
    except msgspec.ValidationError as error:
        problem = str(error).replace("$.", "")[:300]
        raise ToolError(f"{problem}. The arguments are: {', '.join(properties)}.") from None
