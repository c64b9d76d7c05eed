"""The closed table of vault operations. What is not listed here cannot be run."""

from typing import Any

from center.search.operations import Search
from center.vault import assets
from center.vault.operation import Operation

_DECLARED: tuple[type[Operation[Any]], ...] = (
    assets.Read,
    assets.ReadMany,
    assets.Put,
    assets.Delete,
    Search,
)
OPERATIONS = {operation.op(): operation for operation in _DECLARED}
