from dataclasses import dataclass


@dataclass(frozen=True)
class Filter:
    project: str = ""
    tags: tuple[str, ...] = ()
    since: int | None = None
    until: int | None = None
