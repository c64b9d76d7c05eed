from dataclasses import dataclass

from center.vault.dates import Days


@dataclass(frozen=True)
class Filter:
    project: str = ""
    tags: tuple[str, ...] = ()
    since: int | None = None
    until: int | None = None
    category: str = ""
    about: Days | None = None
    current_at: int | None = None
    """Leave out what is outdated at that time."""
    or_projects: tuple[str, ...] = ()
    """These will do in place of `project`. An empty name stands for no project."""
