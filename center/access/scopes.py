"""The five scopes and the four roles."""

from enum import StrEnum

from center.access.rights import Right
from center.errors import Invalid


class Scope(StrEnum):
    READ = "read"
    WRITE = "write"
    READ_WRITE = "read_write"
    READ_WRITE_DELETE = "read_write_delete"
    ALLOW_ALL = "allow_all"

    @classmethod
    def parse(cls, text: str | None, legacy_write: bool = False) -> "Scope":
        if text is None:
            return cls.READ_WRITE if legacy_write else cls.READ
        name = _normal(text)
        try:
            return _ALIASES.get(name) or cls(name)
        except ValueError:
            raise Invalid("A scope is one of {choices}.", choices=", ".join(cls)) from None

    @property
    def rights(self) -> Right:
        return _RIGHTS[self] | Right.SECRETS

    @property
    def default_role(self) -> "Role":
        return next(role for role in Role if role.cap.covers(self))

    def covers(self, other: "Scope") -> bool:
        return other.rights in self.rights


class Role(StrEnum):
    """A member's or a grant's rank, from the lowest to the highest."""

    READER = "reader"
    EDITOR = "editor"
    ADMIN = "admin"
    OWNER = "owner"

    @classmethod
    def parse(cls, text: str) -> "Role":
        try:
            return cls(_normal(text))
        except ValueError:
            raise Invalid("A role is one of {choices}.", choices=", ".join(cls)) from None

    @property
    def rank(self) -> int:
        return list(Role).index(self)

    @property
    def cap(self) -> Scope:
        return (Scope.READ, Scope.READ_WRITE, Scope.READ_WRITE_DELETE, Scope.ALLOW_ALL)[self.rank]

    @property
    def manages_access(self) -> bool:
        return self in (Role.ADMIN, Role.OWNER)


def lower_role(one: Role, other: Role) -> Role:
    return one if one.rank <= other.rank else other


def _normal(text: str) -> str:
    return text.strip().lower().replace("-", "_")


_RIGHTS = {
    Scope.READ: Right.READ,
    Scope.WRITE: Right.WRITE,
    Scope.READ_WRITE: Right.READ | Right.WRITE,
    Scope.READ_WRITE_DELETE: Right.READ | Right.WRITE | Right.DELETE,
    Scope.ALLOW_ALL: Right.READ | Right.WRITE | Right.DELETE | Right.ALLOW_ALL,
}
_ALIASES = {
    "r": Scope.READ,
    "ro": Scope.READ,
    "w": Scope.WRITE,
    "rw": Scope.READ_WRITE,
    "read+write": Scope.READ_WRITE,
    "rwd": Scope.READ_WRITE_DELETE,
    "read+write+delete": Scope.READ_WRITE_DELETE,
    "all": Scope.ALLOW_ALL,
    "*": Scope.ALLOW_ALL,
}
