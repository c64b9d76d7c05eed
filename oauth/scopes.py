from collections.abc import Iterable, Sequence

READ = "memory:read"
WRITE = "memory:write"
DELETE = "memory:delete"
SECRETS = "memory:secrets"
TRANSFER = "memory:transfer"
"""For `memories login`. No metadata lists it, since clients ask for all that is listed."""
BASIC = (READ, WRITE, DELETE)
_ALIASES = {"mcp:tools": (READ, WRITE)}


def within(names: Iterable[str], allowed: Sequence[str]) -> tuple[str, ...]:
    """Expand aliases and drop what is not allowed. The order is always that of `allowed`."""
    wanted = {scope for name in names for scope in _ALIASES.get(name, (name,))}
    return tuple(scope for scope in allowed if scope in wanted)


def offered(requested: str | None, supported: Sequence[str]) -> tuple[str, ...]:
    return within((requested or "").split(), supported) or BASIC
