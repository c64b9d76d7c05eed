"""A fence limits a connection, a member or a grant to some of a vault's projects."""

from collections.abc import Iterable

import msgspec

from center.errors import Forbidden, Invalid
from center.projects.names import name_in, project_key

MAX_PROJECTS = 100
_MAX_NAME = 1024


class Fence(msgspec.Struct, frozen=True):
    """The projects that a caller reaches. Where a fence is optional, None is the whole vault."""

    projects: tuple[str, ...]
    general: bool = False
    """Whether it also reads the memories that belong to no project."""

    @classmethod
    def of(cls, names: Iterable[str], general: bool = False) -> "Fence":
        """Make a fence from the names, paths or git URLs that a person gave."""
        by_key: dict[str, str] = {}
        for name in (name_in(given.strip()) for given in names):
            if not (project_key(name) and name.isprintable() and len(name) <= _MAX_NAME):
                raise Invalid("{name!r} is not a project's name.", name=name[:80])
            by_key.setdefault(project_key(name), name)
        if not 1 <= len(by_key) <= MAX_PROJECTS:
            raise Invalid("Name at least one project, and at most {most}.", most=MAX_PROJECTS)
        return cls(tuple(by_key[key] for key in sorted(by_key)), general)

    def holds(self, project: str) -> bool:
        """Say whether this is one of its projects."""
        key = project_key(project)
        return bool(key) and key in map(project_key, self.projects)

    def admits(self, project: str) -> bool:
        """Say whether it reads what is in this project, or with "" what is in none."""
        return self.holds(project) if project else self.general

    def __and__(self, other: "Fence") -> "Fence":
        return Fence(tuple(filter(other.holds, self.projects)), self.general and other.general)

    def __str__(self) -> str:
        names = ", ".join(self.projects) or "no project"
        return f"{names} and the general memories" if self.general else names


def tightest(one: Fence | None, other: Fence | None) -> Fence | None:
    """Combine two fences into what both allow."""
    return one & other if one and other else one or other


def covers(outer: Fence | None, inner: Fence | None) -> bool:
    """Say whether `outer` allows all that `inner` does."""
    return outer is None or (inner is not None and inner & outer == inner)


def narrowed(held: Fence | None, wanted: Fence | None) -> Fence | None:
    """Give the wanted fence, or without one the held. Refuse one that reaches further."""
    if wanted and not covers(held, wanted):
        raise Forbidden("That reaches beyond {fence}, which is the limit here.", fence=str(held))
    return wanted or held


def asked_for(projects: Iterable[str] | None, general: bool | None) -> Fence | None:
    """Read the `projects` and `general` of a request."""
    if projects is None and general is not None:
        raise Invalid("`general` goes with `projects`.")
    return None if projects is None else Fence.of(projects, bool(general))


def to_column(fence: Fence | None) -> str | None:
    return msgspec.json.encode(fence).decode() if fence else None


def from_column(text: str | None) -> Fence | None:
    return None if text is None else msgspec.json.decode(text, type=Fence)
