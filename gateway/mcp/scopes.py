"""Converts between OAuth scopes and the Center's rights. No scope grants allow_all."""

from collections.abc import Collection

from center.access.rights import Right
from oauth import scopes

_RIGHTS = {
    scopes.READ: Right.READ,
    scopes.WRITE: Right.WRITE,
    scopes.DELETE: Right.DELETE,
    scopes.SECRETS: Right.SECRETS,
}


def rights_of(granted: Collection[str]) -> Right:
    return Right(sum(right.value for scope, right in _RIGHTS.items() if scope in granted))


def scopes_for(rights: Right) -> list[str]:
    return [scope for scope, right in _RIGHTS.items() if right in rights]
